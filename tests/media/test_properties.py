"""Rules that hold for any input."""

from fractions import Fraction
from itertools import pairwise

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vidrpca.core.errors import VidrpcaError
from vidrpca.media.addresses import redact
from vidrpca.media.formats import ColourTags, PictureFormat, to_picture
from vidrpca.media.planes import plane_views
from vidrpca.media.read.live.live_source import CATCH_UP_SECONDS, MAX_LAG, LagGuard
from vidrpca.media.read.video.timeline import LONGEST_GAP, Timeline
from vidrpca.outputs.protection import Protection
from vidrpca.outputs.staging import StagedFile


@given(st.lists(st.none() | st.integers(-(2**62), 2**62) | st.integers(0, 500), min_size=1))
def test_times_start_at_zero_and_rise_whatever_the_timestamps(timestamps):
    timeline = Timeline(Fraction(1, 1000), Fraction(1001, 30))
    times = [timeline.seconds(timeline.place(timestamp)) for timestamp in timestamps]
    assert times[0] == 0
    assert all(0 < later - earlier <= LONGEST_GAP + 1e-6 for earlier, later in pairwise(times))


@given(st.lists(st.integers(-(10**6), 10**6), min_size=1, unique=True).map(sorted))
def test_sane_timestamps_are_kept(timestamps):
    timeline = Timeline(Fraction(1, 1000), Fraction(40))
    assert [timeline.place(t) for t in timestamps] == [t - timestamps[0] for t in timestamps]


@given(
    form=st.sampled_from(
        [
            "rtsp://me:{}@camera:554/live",
            "RTSP://me:{}@[::1]/live",
            "http://camera/video?user=me&pwd={}",
            "rtsp://camera/user=me&password={}&channel=1",
            "no such option: rtsp://me:{}@camera",
        ]
    ),
    middle=st.text("@/:?# %&=\n", max_size=4),
)
def test_no_part_of_a_password_is_shown(form, middle):
    assert "Q" not in redact(form.format(f"Q{middle}Q"))


@given(
    colour=st.tuples(*[st.integers(0, 255)] * 3),
    matrix=st.sampled_from([(1, "ITU709"), (6, "ITU601"), (9, "BT2020")]),
    full_range=st.booleans(),
    bits=st.sampled_from([8, 10]),
)
def test_colours_survive_ffmpegs_conversion_and_ours_back(colour, matrix, full_range, bits):
    format = PictureFormat(9, 7, "yuv", bits, "420", ColourTags(matrix[0], full_range=full_range))
    picture = np.full((7, 9, 3), colour, np.uint8)
    converted = av.VideoFrame.from_ndarray(picture).reformat(
        format=format.pixel_format, dst_colorspace=matrix[1], dst_color_range=1 + full_range
    )
    assert np.abs(to_picture(plane_views(converted), format) - picture.astype(int)).max() <= 3


def test_a_stall_is_caught_up_but_an_overload_drops_frames():
    guard, late = LagGuard(), 2 * MAX_LAG
    assert not any(guard.should_drop(now - late, now) for now in (0, CATCH_UP_SECONDS))
    assert guard.should_drop(CATCH_UP_SECONDS, CATCH_UP_SECONDS + late)
    assert not guard.should_drop(10, 10)
    assert not guard.should_drop(11 - late, 11)


def test_of_two_runs_on_one_output_only_the_later_is_kept(tmp_path):
    first, second = (StagedFile(tmp_path / "a.mp4", Protection(overwrite=True)) for _ in range(2))
    for staged, text in (first, b"first"), (second, b"second"):
        staged.file.write(text)
        staged.seal()
    with pytest.raises(VidrpcaError, match="another run"):
        first.commit()
    first.discard()
    assert second.commit().read_bytes() == b"second"
