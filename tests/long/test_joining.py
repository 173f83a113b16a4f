"""Whatever is joined from parts is what one pass gives. The parts are made short for this."""

import csv
import json
from pathlib import Path

import av
import numpy as np
import pytest

from tests.support import recordings
from tests.support.scenes import Patrol, Scene
from tests.support.scores import Tally, grey_frames
from vidrpca.jobs.parts import cuts

VISITS = ((8.5, 11.0), (19.0, 21.5), (29.8, 32.0), (50.0, 51.0))
"""The first three are in view at borders: of pieces, and at 20 s, of parts."""
STEADY = {"sc_threshold": "0"}
RECORDINGS = {
    "b-frames.mp4": STEADY,
    "open-groups.mkv": STEADY | {"x264-params": "open-gop=1"},
    "late.ts": STEADY | {"late": 100},
    "raw.h264": STEADY | {"sound": None},
    "counted.avi": {"codec": "mpeg4", "sound": None, "qmax": "3", "bf": "2"},
}


@pytest.fixture(autouse=True)
def short_parts(monkeypatch):
    for name, seconds in ("SHORTEST_PART", 20), ("PIECE", 11), ("SETTLING", 10):
        monkeypatch.setattr(cuts, name, seconds)


@pytest.fixture
def both(cli):
    """Runs a command into the folders `parts` and `one`, for which {} stands."""

    def run(clip, *options):
        for folder, way in ("parts", ()), ("one", ("--one-pass",)):
            Path(folder).mkdir()
            named = [str(option).format(folder) for option in ("--report", "{}/r.json", *options)]
            outcome = cli(clip, "--absorb", 10, *recordings.IGNORE_NUMBERS, *named, *way)
            assert outcome.status == 0, outcome.stderr
            assert not list(Path(folder).glob(".*"))
        reports = [json.loads(Path(f, "r.json").read_text()) for f in ("parts", "one")]
        assert reports[0]["parts"] > reports[1]["parts"] == 0
        return reports

    return run


def recorded(name="b-frames.mp4"):
    return recordings.record(Path(name), seconds=81, visits=VISITS, **RECORDINGS[name])


def same(name):
    return Path("parts", name).read_bytes() == Path("one", name).read_bytes()


def spans(folder):
    return [line.split(",")[:4] for line in Path(folder, "e.csv").read_text().split()]


def pictures(path):
    with av.open(path) as container:
        return {frame.time: frame.to_ndarray(format="gray") for frame in container.decode(video=0)}


def assert_alike(name):
    ours, wanted = pictures(f"parts/{name}"), pictures(f"one/{name}")
    assert list(ours) == list(wanted)
    errors = [np.abs(ours[time].astype(int) - wanted[time])[24:].mean() for time in wanted]
    assert max(errors) < 4


@pytest.mark.parametrize("name", RECORDINGS)
def test_no_border_shows_in_events_clips_tracks_or_videos(name, both):
    tables = "--events", "{}/e.csv", "--tracks", "{}/t.csv", "--clips", "{}/clips"
    ours, wanted = both(recorded(name), *tables, "--out", "{}/b.mp4", "{}/f.mkv")
    for key in "frames", "duration", "warnings", "lost_frames":
        assert ours[key] == wanted[key]
    assert spans("parts") == spans("one")
    clips = [f"clips/{path.name}" for path in Path("one/clips").iterdir()]
    assert len(clips) == len(VISITS)
    assert all(map(same, clips))
    tracks = [
        [(row["frame"], row["id"]) for row in csv.DictReader(Path(f, "t.csv").read_text().split())]
        for f in ("parts", "one")
    ]
    assert tracks[0] == tracks[1]
    assert_alike("b.mp4")
    assert_alike("f.mkv")


@pytest.mark.parametrize(
    "options",
    [
        ("--preset", "veryfast", "--denoised", "{}/a.mp4", "--preview", "{}/b.ts"),
        ("--prores", "--denoised", "{}/a.mov", "--cutout", "{}/b.mov"),
        ("--start", 4.55, "--end", 70.25, "--denoised", "{}/a.avi", "--preview", "{}/b.webm"),
        ("--fps", 12, "--scale", 0.5, "--denoised", "{}/a.mkv", "--digest", "{}/b.mp4"),
    ],
)
def test_every_kind_of_video_is_joined(options, both):
    both(recorded(), *options)
    for path in Path("one").glob("[ab].*"):
        assert_alike(path.name)


def test_sound_masks_and_outlines_are_joined(both):
    both(recorded(), "--erased", "{}/e.mp4", "--mask", "{}/m.mkv", "--tracks", "{}/t.json")
    assert recordings.packets("parts/e.mp4", "audio") == recordings.packets("one/e.mp4", "audio")
    tally, masks = Tally(), list(grey_frames(Path("parts/m.mkv")))
    for pair in zip(grey_frames(Path("one/m.mkv")), masks, strict=True):
        tally.add(*pair)
    assert tally.f > 0.99
    annotations = json.loads(Path("parts/t.json").read_text())["annotations"]
    assert len(annotations) > 50
    for found in annotations:
        runs = found["segmentation"]["counts"]
        drawn = np.repeat(np.arange(len(runs)) % 2, runs).reshape(masks[0].T.shape).T
        assert np.array_equal(drawn, masks[found["image_id"] - 1] > 0)


@pytest.mark.parametrize("lost", [range(300, 312), range(380, 530)])
def test_damage_is_counted_even_if_a_whole_piece_is_lost(lost, both):
    data = bytearray(recorded().read_bytes())
    with av.open("b-frames.mp4") as container:
        for number, packet in enumerate(container.demux(video=0)):
            if number in lost:
                data[packet.pos + 4 : packet.pos + packet.size] = bytes(packet.size - 4)
    Path("damaged.mp4").write_bytes(data)
    ours, wanted = both("damaged.mp4", "--denoised", "{}/d.mp4")
    assert ours["frames"] == len(pictures("parts/d.mp4"))
    assert ours["lost_frames"] == pytest.approx(810 - ours["frames"], abs=2)
    assert ours["frames"] == pytest.approx(wanted["frames"], abs=20)
    assert "damaged" in ours["warnings"][0]


def test_a_patrolling_camera_raises_no_event_at_a_border(cli):
    patrol = Scene(fps=10, seconds=64, actors=[], effects=[Patrol(seconds=8, dwell=2)], seed=4)
    cli(patrol.write("patrol.mp4"), "--absorb", 20, "--events", "e.csv", "--report", "r.json")
    assert json.loads(Path("r.json").read_text())["parts"] == 2
    assert len(Path("e.csv").read_text().split()) == 1
