"""Kinds of video files beyond the awkward inputs, the look ahead, and damage."""

import io
import math
import random
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import awkward, recordings
from tests.support.awkward import spoil
from vidrpca.core.errors import VidrpcaError
from vidrpca.media.formats import to_picture
from vidrpca.media.read.opening import open_source
from vidrpca.media.read.video.containers import open_stream

BACKGROUND, _, SCENE = awkward.make_scene()


def write(path, pictures, codec, pix_fmt, options=None, prepare=lambda stream: None):
    with av.open(str(path), "w") as container:
        height, width = pictures[0].shape[:2]
        stream = container.add_stream(codec, 25, options or {}, width=width, height=height)
        stream.codec_context.pix_fmt = pix_fmt
        prepare(stream)
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(picture))))
        container.mux(stream.encode())
    return path


def read(path, **options):
    with open_source(path, **options) as source:
        frames = list(source)
    return frames, [to_picture(f.planes, source.format).astype(float) for f in frames], source.log


@pytest.fixture(scope="module")
def seekable_clips(tmp_path_factory):
    """Six seconds each, in containers that are sought in different ways."""
    folder, pictures = tmp_path_factory.mktemp("seek"), SCENE * 3
    rng = np.random.default_rng(0)
    pictures = [picture // 2 + np.uint8(rng.integers(120)) for picture in pictures]
    clips = {
        f"a.{muxer}": awkward.encode(pictures, muxer) for muxer in ("mp4", "matroska", "mpegts")
    }
    clips["open-gop.mp4"] = awkward.encode(pictures, codec="libx265")
    clips["raw.h264"] = awkward.encode(pictures, "h264", b_frames=0)
    clips["joined.ts"] = awkward.encode(pictures[:72], "mpegts") * 2
    for name, data in clips.items():
        (folder / name).write_bytes(data)
    write(folder / "one-key.mp4", pictures, "libx264", "yuv420p", {"sc_threshold": "0"})
    return [(path, read(path)[0]) for path in sorted(folder.iterdir())]


@settings(max_examples=60)
@given(clip=st.integers(0, 6), first=st.integers(0, 143), length=st.integers(1, 60))
def test_an_excerpt_is_a_slice_of_the_whole(seekable_clips, clip, first, length):
    path, whole = seekable_clips[clip]
    wanted = whole[first : first + length]
    frames, _, log = read(path, start=wanted[0].time, end=wanted[-1].time + 0.01)
    assert [(f.index, f.time) for f in frames] == [(f.index, f.time) for f in wanted]
    assert all(
        np.array_equal(a.planes[0], b.planes[0]) for a, b in zip(frames, wanted, strict=True)
    )
    assert not log.warnings(25)


@settings(max_examples=60)
@given(
    clip=st.integers(0, 6),
    starts=st.lists(st.floats(0, 4), min_size=1, max_size=3),
    seconds=st.floats(1, 10),
    count=st.integers(2, 40),
)
def test_sampling_ahead_gives_true_frames_over_its_span(
    seekable_clips, clip, starts, seconds, count
):
    path, whole = seekable_clips[clip]
    by_time = {round(frame.time, 3): frame for frame in whole}
    with open_source(path) as source:
        for start in starts:
            frames = source.sample_ahead(start, seconds, count)
            times, end = [frame.time for frame in frames], min(start + seconds, whole[-1].time)
            assert min(count, 20) / 3 <= len(frames) <= count
            assert times == sorted(set(times))
            assert start <= times[0] <= times[-1] < start + seconds
            assert count < 8 or times[-1] - times[0] >= (end - start) / 3
            for frame in frames:
                assert np.array_equal(frame.planes[0], by_time[round(frame.time, 3)].planes[0])
        assert len(list(source)) == len(whole)


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt"),
    [
        ("a.mov", "prores_ks", "yuv422p10le"),
        ("a.mov", "qtrle", "argb"),
        ("a.avi", "mpeg4", "yuv420p"),
        ("a.avi", "libx264", "yuv420p"),
        ("a.avi", "rawvideo", "yuyv422"),
        ("a.avi", "rawvideo", "bgr24"),
        ("a.mpg", "mpeg2video", "yuv420p"),
        ("a.flv", "libx264", "yuv420p"),
        ("a.wmv", "wmv2", "yuv420p"),
        ("a.y4m", "rawvideo", "yuv411p"),
        ("a.nut", "rawvideo", "nv12"),
        ("a.mkv", "ffv1", "yuva420p"),
        ("a.mkv", "ffv1", "yuv440p"),
        ("a.mkv", "ffv1", "yuv444p16le"),
        ("a.mjpeg", "mjpeg", "yuvj420p"),
    ],
)
def test_other_codecs_and_pixel_formats(name, codec, pix_fmt, tmp_path):
    frames, pictures, log = read(write(tmp_path / name, SCENE, codec, pix_fmt, {"qmax": "4"}))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(48) / 25, abs=2e-3)
    assert np.abs(pictures[30] - SCENE[30]).mean() < 5
    assert not log.warnings(25)


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_mirrored_and_turned_4_2_2(degrees, tmp_path):
    stored = np.rot90(SCENE[0][:, ::-1], -degrees // 90)
    path = write(
        tmp_path / "a.mp4",
        [stored],
        "libx264",
        "yuv422p",
        {"crf": "10"},
        lambda stream: stream.set_display_rotation(degrees, hflip=True),
    )
    assert np.abs(read(path)[1][0] - SCENE[0]).mean() < 3


def test_a_turned_picture_with_wide_pixels(tmp_path):
    (tmp_path / "a.mp4").write_bytes(awkward.encode(SCENE[:2], rotation=90, squeeze=Fraction(4, 3)))
    assert np.abs(read(tmp_path / "a.mp4")[1][0] - SCENE[0]).mean() < 4


def test_interlacing_is_removed_frame_for_frame(tmp_path):
    woven = [picture.copy() for picture in SCENE[:40:8]]
    for picture, later in zip(woven, SCENE[4::8], strict=False):
        picture[1::2] = later[1::2]
    options = {"x264-params": "tff=1", "crf": "8"}
    frames, pictures, log = read(write(tmp_path / "a.mp4", woven, "libx264", "yuv420p", options))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(5) / 25)

    def combing(picture):
        return (np.abs(np.diff(picture[..., 0].astype(float), axis=0)) > 80).sum()

    assert combing(pictures[2]) < combing(woven[2]) / 3
    assert "interlaced" in log.notes[0]


@pytest.mark.parametrize("muxer", ["matroska", "mpegts"])
def test_a_hole_in_the_middle_is_measured(muxer, tmp_path):
    rng = np.random.default_rng(0)
    noisy = [
        picture // 2 + rng.integers(60, size=picture.shape, dtype=np.uint8) for picture in SCENE
    ]
    data = awkward.encode(noisy, muxer, b_frames=0)
    spans = awkward.packet_spans(data)
    start, end = spans[15][0] + 376, spans[21][0] + 376
    (tmp_path / "a").write_bytes(data[:start] + bytes(end - start) + data[end:])
    frames, _, log = read(tmp_path / "a")
    assert frames[-1].time == pytest.approx(47 / 24, abs=1e-3)
    assert log.lost_frames == 48 - len(frames) > 0


def test_a_truncated_avi_is_measured(awkward_inputs, tmp_path):
    data = (awkward_inputs / "mjpeg_full_range.avi").read_bytes()
    (tmp_path / "a.avi").write_bytes(data[: awkward.packet_spans(data)[30][0] - 8])
    frames, _, log = read(tmp_path / "a.avi")
    assert (len(frames), log.lost_frames, log.truncated) == (30, 18, True)


@pytest.mark.filterwarnings("ignore:::PIL.TiffImagePlugin")
@settings(max_examples=150)
@given(
    name=st.sampled_from(
        ["plain.mp4", "vp9.webm", "transport.ts", "animated.gif", "thermal_16bit.tif"]
    ),
    seed=st.integers(0, 2**32),
)
def test_a_spoilt_file_is_read_in_order_or_refused(awkward_inputs, tmp_path_factory, name, seed):
    path = tmp_path_factory.getbasetemp() / "spoilt"
    path.write_bytes(spoil((awkward_inputs / name).read_bytes(), random.Random(seed)))
    try:
        frames, pictures, _ = read(path)
    except VidrpcaError as error:
        assert str(path) in str(error)
    else:
        assert (np.diff([frame.time for frame in frames]) > 0).all()
        assert len({picture.shape for picture in pictures}) == 1


def test_a_container_cannot_open_what_a_playlist_lists(plain_clip, monkeypatch):
    monkeypatch.chdir(plain_clip.parent)
    playlist = b"ffconcat version 1.0\nfile plain.mp4\n"
    with av.open(io.BytesIO(playlist)) as unguarded:
        assert unguarded.streams.video
    with pytest.raises((av.FFmpegError, OSError)):
        open_stream(io.BytesIO(playlist))


@pytest.mark.parametrize("name", ["file:other.mp4", "concat:other.mp4", "pipe:0", "f%d.mp4"])
def test_a_name_is_only_a_name(name, awkward_inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.mp4").write_bytes((awkward_inputs / "plain.mp4").read_bytes())
    (tmp_path / name).write_bytes((awkward_inputs / "two_frames.mp4").read_bytes())
    assert len(read(name)[0]) == 2


@pytest.mark.parametrize("threads", [1, 2, 8])
def test_every_whole_frame_before_a_torn_end_is_kept(tmp_path, threads):
    large = [picture.repeat(10, 0).repeat(10, 1) for picture in SCENE[:24]]
    whole = write(tmp_path / "whole.mp4", large, "libx264", "yuv420p")
    index_first = {"movflags": "faststart"}
    with (
        av.open(str(whole)) as source,
        av.open(str(tmp_path / "a.mp4"), "w", options=index_first) as copy,
    ):
        stream = copy.add_stream_from_template(source.streams.video[0])
        for packet in filter(lambda packet: packet.size, source.demux()):
            packet.stream = stream
            copy.mux(packet)
    data = (tmp_path / "a.mp4").read_bytes()
    (tmp_path / "a.mp4").write_bytes(data[: awkward.packet_spans(data)[20][0] + 8])
    frames, _, log = read(tmp_path / "a.mp4", threads=threads)
    assert (len(frames), log.truncated) == (20, True)


def test_tags_in_another_encoding_do_no_harm(tmp_path):
    def tag(stream):
        stream.metadata["title"] = stream.container.metadata["title"] = "CAFE"

    path = write(tmp_path / "a.mkv", SCENE[:3], "ffv1", "yuv420p", prepare=tag)
    path.write_bytes(path.read_bytes().replace(b"CAFE", "CAFÉ".encode("latin-1")))
    assert len(read(path)[0]) == 3


@pytest.mark.parametrize("start", [1.9, 3.75, 5.5, 17.0])
def test_an_excerpt_of_an_avi_with_b_frames_has_every_frame_under_its_own_number(start, tmp_path):
    clip = recordings.record(tmp_path / "b.avi", "mpeg4", sound=None, qmax="3", bf="2")
    with open_source(clip, start=start) as source:
        numbers = [
            (frame.index, recordings.number_of(to_picture(frame.planes, source.format)))
            for frame in source
        ]
        assert not source.warnings()
    assert numbers == [(n, n) for n in range(math.ceil(10 * start), 200)]
