"""Each event as a file, and all of them as a digest."""

import json
import subprocess

import av
import numpy as np
import pytest
from PIL import Image

from tests.support.recordings import (
    FPS,
    IGNORE_NUMBERS,
    VISITS,
    number_of,
    packets,
    picture,
    record,
    tone_time,
)
from tests.support.watching import PROGRAM, play

COPIED = {
    "h264.mp4": ({}, ".mp4"),
    "late.mp4": ({"late": 30}, ".mp4"),
    "h264.ts": ({}, ".mp4"),
    "open-gop.mkv": ({"x264-params": "open-gop=1"}, ".mp4"),
    "hevc.mp4": ({"codec": "libx265"}, ".mp4"),
    "alaw.mov": ({"sound": "pcm_alaw"}, ".mov"),
    "mjpeg.avi": ({"codec": "mjpeg", "qmax": "2", "sound": "pcm_s16le"}, ".mkv"),
    "b-frames.avi": ({"sound": "pcm_s16le"}, ".avi"),
    "vp9.webm": ({"codec": "libvpx-vp9", "sound": "libopus", "deadline": "realtime"}, ".mp4"),
    "raw.h264": ({"sound": None}, ".avi"),
}


def decoded(path):
    with av.open(path) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def shown(path):
    return [number_of(frame) for frame in play(path).pictures]


def check_spans(clips, pad=2, slack=20):
    assert len(clips) == len(VISITS)
    for clip, (start, end) in zip(clips, VISITS, strict=True):
        numbers, first, last = shown(clip), round((start - pad) * FPS), round((end + pad) * FPS)
        assert first - slack <= numbers[0] <= first
        assert numbers[: last - numbers[0]] == list(range(numbers[0], last))
        assert numbers[-1] <= last + 8


def sound_lag(clip):
    video = play(clip)
    return tone_time(clip) - video.times[shown(clip).index(round(VISITS[0][0] * FPS))]


@pytest.mark.parametrize("name", COPIED)
def test_a_clip_has_the_inputs_own_pictures_and_sound(name, cli, tmp_path):
    options, suffix = COPIED[name]
    source = record(tmp_path / name, **options)
    assert cli(name, "--clips", "clips", *IGNORE_NUMBERS).status == 0
    clips = sorted(tmp_path.glob("clips/*"))
    assert [clip.name for clip in clips] == [
        f"00h00m{s}s_{source.stem}{suffix}" for s in ("05", "15")
    ]
    check_spans(clips)
    numbers = shown(clips[0])
    assert np.array_equal(play(clips[0]).pictures, np.array(decoded(source))[numbers])
    if source.suffix not in (".ts", ".h264"):  # those frame their packets in another way
        assert set(packets(clips[0], "video")) <= set(packets(source, "video"))
    if options.get("sound", True) and suffix != ".avi":
        assert source.suffix == ".ts" or set(packets(clips[0], "audio")) <= set(
            packets(source, "audio")
        )
        assert abs(sound_lag(clips[0])) < 0.04


@pytest.mark.parametrize("pad", [0, 0.5, 4])
def test_clips_may_overlap_and_never_start_late(pad, cli, tmp_path):
    cli(record(tmp_path / "a.mp4"), "--clips", "clips", "--pad", pad, "--start", 1, *IGNORE_NUMBERS)
    check_spans(sorted(tmp_path.glob("clips/*")), pad)


def test_a_far_key_frame_does_not_make_a_long_clip(cli, tmp_path):
    options = {"g": "999", "sc_threshold": "0", "visits": [(70, 71)]}
    cli(
        record(tmp_path / "a.mp4", sound=None, seconds=74, **options),
        "--clips",
        "c",
        *IGNORE_NUMBERS,
    )
    assert [shown(clip) for clip in tmp_path.glob("c/*")] == [list(range(680, 730))]


def test_what_cannot_be_copied_is_encoded(cli, tmp_path):
    (tmp_path / "frames").mkdir()
    for index in range(200):
        Image.fromarray(picture(index)).save(tmp_path / f"frames/{index}.png")
    record(tmp_path / "a.gif", "gif", None), record(tmp_path / "a.avi", "rawvideo", None)
    for source in "frames", "a.gif", "a.avi":
        cli(source, "--fps", FPS, "--clips", f"{source}-clips/", *IGNORE_NUMBERS)
        check_spans(sorted(tmp_path.glob(f"{source}-clips/*.mp4")), slack=0)


@pytest.mark.parametrize(("name", "codec"), [("a.ts", "libx264"), ("a.nut", "rawvideo")])
def test_a_pipe_gives_clips_and_a_line_for_each_start_and_end(name, codec, tmp_path):
    command = [
        *PROGRAM,
        "-",
        "--clips",
        "clips",
        "--events",
        "-",
        "--segment",
        "7",
        *IGNORE_NUMBERS,
    ]
    data = record(tmp_path / name, codec).read_bytes()
    said = subprocess.run(command, input=data, cwd=tmp_path, capture_output=True, check=True).stdout
    check_spans(clips := sorted(tmp_path.glob("clips/*")))
    assert abs(sound_lag(clips[0])) < 0.04
    lines = [
        (x["type"], x["event"], x["start"], x["end"]) for x in map(json.loads, said.splitlines())
    ]
    assert lines == [
        ("start", 1, 5.3, None),
        ("end", 1, 5.3, 7.3),
        ("start", 2, 15, None),
        ("end", 2, 15, 16),
    ]


def test_earlier_clips_are_kept_from_harm_and_another_inputs_may_join_them(cli, tmp_path):
    for name in "a.mp4", "b.mp4":
        assert cli(record(tmp_path / name), "--clips", "clips", *IGNORE_NUMBERS).status == 0
    assert cli("a.mp4", "--clips", "clips", "--pad", 0).refused("--overwrite")
    assert cli("a.mp4", "--clips", "clips", "--overwrite", *IGNORE_NUMBERS).status == 0
    assert len(list((tmp_path / "clips").iterdir())) == 4


@pytest.mark.parametrize(
    ("options", "visits"),
    [([], VISITS), (["--min-event", 1.5], VISITS[:1]), (["--min-event", 9], ())],
)
def test_the_digest_shows_the_events_and_no_more(options, visits, cli, tmp_path):
    cli(record(tmp_path / "a.mp4"), "--digest", "d.mp4", *IGNORE_NUMBERS, *options)
    digest = play(tmp_path / "d.mp4")
    expected = [n for start, end in visits for n in range(round(start * FPS), round(end * FPS))]
    assert [number_of(frame[:, 40:-40]) for frame in digest.pictures] == (expected or [0])
    assert (digest.codec, digest.pixel_format) == ("h264", "yuv420p")
    assert digest.end == pytest.approx(len(expected) / FPS or 1)
