"""Inputs that could be misread in silence, and those that cannot be read at all."""

import io
import json
import struct
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
import tifffile
from PIL import Image

import vidrpca
from tests.support import awkward
from tests.support.watching import error, play
from vidrpca.media.read.opening import open_source

BACKGROUND, MASKS, SCENE = awkward.make_scene()
VISIT = [BACKGROUND] * 20 + SCENE[10:20] + [BACKGROUND] * 18


def write(path, *tracks, codec="libx264", rate=24, step=1, form="yuv420p", range=0):
    """Each frame starts `step` frames of the stated rate after the last."""
    with av.open(str(path), "w") as container:
        streams = [container.add_stream(codec, rate) for _ in tracks]
        for stream, pictures in zip(streams, tracks, strict=True):
            encoder = stream.codec_context
            encoder.height, encoder.width = pictures[0].shape[:2]
            encoder.pix_fmt, encoder.color_range, encoder.max_b_frames = form, range, 0
        for stream, pictures in zip(streams, tracks, strict=True):
            for index, picture in enumerate(pictures):
                frame = av.VideoFrame.from_ndarray(picture, "rgb24" if picture.ndim == 3 else form)
                frame.pts, frame.time_base = index * step, Fraction(1, rate)
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
    return path


def dav(pictures, fps):
    """H.264 in the framing of Dahua's recorders."""
    data = awkward.encode(pictures, "h264", b_frames=0)
    for index, (start, size) in enumerate(spans(data)):
        is_key = index % awkward.GOP == 0
        extra = bytes([0x80, 0, 12, 8, 0x81, 0, 2, fps]) * is_key
        length = 32 + len(extra) + size
        date, milliseconds = 24 << 26 | 6 << 22 | 5 << 17 | index // fps, index * 1000 // fps
        kind = 0xFD if is_key else 0xFC
        yield b"DHAV" + struct.pack(
            "<B3xIIIHBx", kind, index, length, date, milliseconds, len(extra)
        )
        yield extra + data[start : start + size] + b"dhav" + struct.pack("<I", length)


def spans(data):
    with av.open(io.BytesIO(data)) as container:
        return [(packet.pos, packet.size) for packet in container.demux() if packet.size]


def analyse(cli, path, *options):
    outputs = ["--events", "e.json", "--report", "r.json", "--overwrite"]
    assert cli(path, *outputs, *options).status == 0
    events, report = (json.loads(Path(name).read_text()) for name in ("e.json", "r.json"))
    return [(event["start"], event["end"]) for event in events["events"]], report


@pytest.mark.parametrize("name", ["a.mp4", "a.dav", "a.mkv", "a.avi", "a.flv", "a.ts"])
def test_time_comes_from_timestamps_whatever_the_header_states(name, cli, tmp_path):
    if name == "a.dav":
        (tmp_path / name).write_bytes(b"".join(dav(VISIT, 5)))
    else:
        write(tmp_path / name, VISIT, rate=100, step=20)
    events, report = analyse(cli, name)
    assert events == [(4, 6)]
    assert report["fps"] == pytest.approx(5, rel=0.03)
    assert report["duration"] == pytest.approx(9.41 if name == "a.mp4" else 9.6, abs=0.01)
    assert not report["warnings"]
    [event] = json.loads(Path("e.json").read_text())["events"]
    assert event["start_time"] == ("2024-06-05T00:00:04.000" if name == "a.dav" else None)


@pytest.mark.parametrize("fps", [1, 25, 1000])
def test_one_masked_frame_is_an_event(fps, cli, tmp_path):
    np.save(tmp_path / "a.npy", [BACKGROUND] * 30 + [SCENE[20]] + [BACKGROUND] * 17)
    assert analyse(cli, "a.npy", "--fps", fps)[0] == [(30 / fps, 31 / fps)]


def test_a_second_track_is_named_and_can_be_chosen(cli, tmp_path):
    write(tmp_path / "a.mp4", [BACKGROUND] * 48, VISIT)
    events, report = analyse(cli, "a.mp4", "--start", 0.1)
    assert not events
    assert "not stream 1" in report["warnings"][0]
    events, report = analyse(cli, "a.mp4", "--stream", 1)
    assert (len(events), report["warnings"]) == (1, [])
    assert cli("a.mp4", "--stream", 2).refused("streams 0 to 1")
    assert cli("a.mp4", "--channel", 1).refused("no channels")


@pytest.mark.parametrize("scale", [1, 0.5])
@pytest.mark.parametrize("colour", [0, 8, 11], ids=["grey", "rggb", "bggr"])
def test_a_deep_mosaic_keeps_its_values(colour, scale, tmp_path):
    counts = np.array(SCENE)[..., 1].astype("<u2") * 4
    header = b"LUCAM-RECORDER" + struct.pack("<7i136x", 0, colour, 0, 96, 64, 16, 48)
    (tmp_path / "a.ser").write_bytes(header + counts.tobytes())
    result = list(vidrpca.separate(tmp_path / "a.ser", scale=scale))[30]
    assert result.background.mean() == pytest.approx(4 * BACKGROUND[..., 1].mean(), rel=0.02)
    assert result.boxes


def test_floating_point_video_is_not_clipped(tmp_path):
    kelvins = list(np.array(SCENE, np.float32)[..., 1] / 10 + 280)
    path = write(tmp_path / "a.mov", kelvins, codec="exr", form="grayf32le")
    assert np.array_equal([result.frame for result in vidrpca.separate(path)], kelvins)


@pytest.mark.parametrize(("form", "unit"), [("gray", 1), ("gray10le", 4)])
@pytest.mark.parametrize("scale", [1, 0.5])
def test_limited_range_grey_keeps_its_levels(form, unit, scale, cli, tmp_path):
    coded = np.tile(np.repeat([45, 191], 32) * unit, (32, 1)).astype("u1" if unit == 1 else "u2")
    write(tmp_path / "a.mkv", [coded] * 5, codec="ffv1", form=form, range=1)
    assert cli("a.mkv", "--out", "bg.mp4", "fg.mp4", "--scale", scale, "--quiet") == (0, "")
    assert error(play(tmp_path / "bg.mp4").pictures[2, 4, [4, -4], 1], [34, 204]) <= 1


@pytest.mark.parametrize("name", ["a.mkv", "a.ts", "a.tif", "images"])
def test_an_input_that_grows_gets_a_warning(name, tmp_path):
    path = tmp_path / name

    def add():
        if name == "images":
            path.mkdir(exist_ok=True)
            Image.fromarray(BACKGROUND).save(path / f"{len(list(path.iterdir()))}.png")
        elif name == "a.tif":
            tifffile.imwrite(path, BACKGROUND, append=True, metadata=None)
        else:
            with path.open("ab") as file:
                file.write(awkward.encode(SCENE, "mpegts" if name == "a.ts" else "matroska"))

    add()
    with open_source(path) as source:
        list(source)
        assert not source.warnings()
        add()
        assert "still being written" in source.warnings()[-1]


def unfinished_matroska(path):
    with (
        path.open("wb") as file,
        av.open(file, "w", "matroska", container_options={"live": "1"}) as out,
    ):
        stream = out.add_stream("ffv1", 24, width=96, height=64)
        for picture in SCENE:
            out.mux(stream.encode(av.VideoFrame.from_ndarray(picture)))
    return path


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who writes to a file")
def test_a_recorder_that_is_between_two_writes_is_noticed(cli, tmp_path):
    path = unfinished_matroska(tmp_path / "a.mkv")
    assert not analyse(cli, path)[1]["warnings"]
    with path.open("ab") as file, subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=file):
        assert "still being written" in analyse(cli, path)[1]["warnings"][0]
        assert not analyse(cli, path, "--end", 1)[1]["warnings"]


def test_matroska_without_a_duration_that_breaks_off_is_truncated(cli, tmp_path):
    path = unfinished_matroska(tmp_path / "a.mkv")
    path.write_bytes(path.read_bytes()[:-2000])
    assert analyse(cli, path)[1]["truncated"]


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("images/f%04d.png", "folder, images"),
        ("images/*.png", "folder, images"),
        ("clips/*.mp4", "vidrpca batch"),
        ("clips", "vidrpca batch"),
        ("raw", ".dng"),
        ("a.npz", "export it"),
        ("a.nd2", "export it"),
        ("a.h5", "export it"),
        ("locked.mp4", "encrypted"),
        ("jpeg2000.tif", "JPEG2000"),
    ],
)
def test_an_intact_input_that_cannot_be_read_is_not_called_damaged(name, advice, cli, tmp_path):
    for file in "images/f0001.png", "clips/a.mp4", "raw/a.dng":
        (tmp_path / file).parent.mkdir()
        (tmp_path / file).touch()
    np.savez(tmp_path / "a.npz", SCENE)
    (tmp_path / "a.nd2").write_bytes(b"\xda\xce\xbe\x0a" + np.random.default_rng(0).bytes(5000))
    (tmp_path / "a.h5").write_bytes(b"\x89HDF\r\n\x1a\n" + bytes(5000))
    tifffile.imwrite(tmp_path / "jpeg2000.tif", BACKGROUND)
    with tifffile.TiffFile(tmp_path / "jpeg2000.tif", mode="r+") as tiff:
        tiff.pages.first.tags["Compression"].overwrite(tifffile.COMPRESSION.JPEG2000)
    lock = {
        "encryption_scheme": "cenc-aes-ctr",
        "encryption_key": "1" * 32,
        "encryption_kid": "2" * 32,
    }
    with av.open(str(tmp_path / "locked.mp4"), "w", container_options=lock) as out:
        stream = out.add_stream("libx264", 24, width=96, height=64)
        for picture in [*map(av.VideoFrame.from_ndarray, SCENE), None]:
            out.mux(stream.encode(picture))
    outcome = cli(name)
    assert outcome.refused(advice), outcome
    assert "damaged" not in outcome.stderr
