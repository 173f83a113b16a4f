"""A repeated picture costs no encoding, and the stream decodes as if it had never been there."""

import io
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import awkward
from vidrpca.core import options
from vidrpca.core.frames import Frame
from vidrpca.media.formats import PictureFormat
from vidrpca.media.write.encoding import VideoWriter
from vidrpca.media.write.track import Track

SCENE = awkward.make_scene()[2]
STEP = Fraction(1, 25)


def encoded(pictures, muxer, streaming=False):
    height, width = pictures[0].shape[:2]
    format, file = PictureFormat(width, height, "rgb"), io.BytesIO()
    writer = VideoWriter(file, muxer, Track(format, 1 / STEP, STEP, streaming=streaming))
    for index, picture in enumerate(pictures):
        writer.write((picture,), Frame((), format.layout, index, 0, (index / 25, 1 / 25)))
    writer.close()
    return io.BytesIO(file.getvalue())


def decoded(file):
    with av.open(file, "r") as container:
        container.streams.video[0].codec_context.options = {"err_detect": "explode+compliant"}
        frames = list(container.decode(video=0))
    assert not any(frame.is_corrupt for frame in frames)
    return np.array([frame.to_ndarray(format="rgb24") for frame in frames])


@settings(max_examples=30)
@given(
    repeats=st.lists(st.integers(1, 20), min_size=1, max_size=12),
    muxer=st.sampled_from(["mp4", "matroska", "mpegts", "avi"]),
    width=st.sampled_from([96, 95, 18]),
    streaming=st.booleans(),
)
def test_repeats_change_no_decoded_pixel(repeats, muxer, width, streaming):
    pictures = [picture[:, :width] for picture in SCENE[: len(repeats)]]
    repeated = [picture for picture, n in zip(pictures, repeats, strict=True) for _ in range(n)]
    expected = np.repeat(decoded(encoded(pictures, "mp4", streaming)), repeats, axis=0)
    assert np.array_equal(decoded(encoded(repeated, muxer, streaming)), expected)


def test_frame_numbers_run_on_and_restart_at_key_frames():
    pictures = [SCENE[index // 7] for index in range(300)]
    with av.open(encoded(pictures, "mp4"), "r") as container:
        packets = [packet for packet in container.demux(video=0) if packet.size]
    assert [index for index, packet in enumerate(packets) if packet.is_keyframe] == [0, 250]
    for index, packet in enumerate(packets):
        if not packet.is_keyframe:
            slice_header = f"{int.from_bytes(bytes(packet)[5:7]):016b}"
            assert int(slice_header[7:11], 2) == index % 250 % 16
    assert len({packet.size for packet in packets[1:7] + packets[8:14]}) == 1


@settings(max_examples=20)
@given(
    repeats=st.lists(st.integers(1, 9), min_size=1, max_size=6),
    muxer=st.sampled_from(["matroska", "avi"]),
    threads=st.integers(1, 4),
)
def test_repeated_masks_keep_their_pixels_and_their_times(repeats, muxer, threads):
    masks = [(picture[..., 0] > 200) * np.uint8(255) for picture in SCENE[: len(repeats)]]
    masks = [mask for mask, n in zip(masks, repeats, strict=True) for _ in range(n)]
    format, file = PictureFormat(96, 64, "grey"), io.BytesIO()
    writer = VideoWriter(file, muxer, Track(format, 1 / STEP, STEP, lossless=True, threads=threads))
    for index, mask in enumerate(masks):
        writer.write((mask,), Frame((), format.layout, index, 0, (index / 25, 1 / 25)))
    writer.close()
    with av.open(io.BytesIO(file.getvalue()), "r") as container:
        frames = list(container.decode(video=0))
    assert np.array_equal([frame.to_ndarray() for frame in frames], masks)
    assert [frame.time for frame in frames] == pytest.approx(np.arange(len(masks)) / 25)
    assert all(frame.key_frame for frame in frames)


def test_a_frame_that_cannot_be_renumbered_becomes_a_key_frame(monkeypatch):
    scene_cuts = ":scenecut=40:min-keyint=100"  # I frames that are no key frames
    monkeypatch.setattr(options, "X264_PARAMS", options.X264_PARAMS + scene_cuts)
    other = (
        np.random.default_rng(0)
        .integers(0, 255, (16, 24, 1), "u1")
        .repeat(4, 0)
        .repeat(4, 1)
        .repeat(3, 2)
    )
    pictures = [SCENE[0]] * 20 + [other] * 5 + [SCENE[1]] * 5
    file = encoded(pictures, "mp4")
    assert np.abs(decoded(file) - np.array(pictures, int)).mean(axis=(1, 2, 3)).max() < 6
    file.seek(0)
    with av.open(file, "r") as container:
        assert sum(frame.key_frame for frame in container.decode(video=0)) > 1
