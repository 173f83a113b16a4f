"""Skimming gives the events of a full run, from a small share of the frames."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

import vidrpca
from tests.support import recordings, scenes
from tests.support.scenes import Car, Scene, Walker
from tests.support.watching import play

VISITS = ((21.3, 23.3), (45.9, 46.2))
STEADY = {"sc_threshold": "0"}
RECORDINGS = {
    "b-frames.mp4": STEADY,
    "open-groups.mkv": STEADY | {"x264-params": "open-gop=1"},
    "late.ts": STEADY | {"late": 100},
    "hevc.mp4": {"codec": "libx265", "x265-params": "log-level=none:scenecut=0"},
    "raw.h264": STEADY | {"sound": None},
    "all-key-frames.avi": {"codec": "mjpeg", "sound": None, "qmax": "3"},
}


def run(cli, clip, *options):
    outcome = cli(clip, "--events", "e.json", "--report", "r.json", "--overwrite", *options)
    assert outcome.status == 0, outcome.stderr
    events, report = (json.loads(Path(name).read_text()) for name in ("e.json", "r.json"))
    spans = [(e["first_frame"], e["last_frame"], e["start"], e["end"]) for e in events["events"]]
    return spans, report


@pytest.mark.parametrize("name", RECORDINGS)
def test_events_are_those_of_a_full_run(name, cli):
    visits = VISITS if name != "all-key-frames.avi" else VISITS[:1]
    clip = recordings.record(Path(name), seconds=70, visits=visits, **RECORDINGS[name])
    wanted, whole = run(cli, clip, *recordings.IGNORE_NUMBERS)
    found, report = run(cli, clip, "--skim", *recordings.IGNORE_NUMBERS)
    assert found == wanted
    assert len(found) == len(visits)
    assert report["skipped_frames"] > 300
    assert (report["frames"], report["lost_frames"]) == (whole["frames"], 0)
    assert report["longest_skip"] == (0.4 if "all-key" in name else pytest.approx(1.9, abs=0.4))
    assert f"not looked at is {report['longest_skip']} s" in report["warnings"][-1]


def test_clips_are_the_same_bytes_on_any_number_of_threads(cli):
    clip = recordings.record(Path("in.mp4"), seconds=60, visits=VISITS, **STEADY)
    for folder, options in ("a", ()), ("b", ("--skim",)), ("c", ("--skim", "--threads", 1)):
        assert cli(clip, "--clips", folder, *options, *recordings.IGNORE_NUMBERS).status == 0
    a, b, c = ([p.read_bytes() for p in sorted(Path(folder).iterdir())] for folder in "abc")
    assert a == b == c
    assert len(a) == 2


def test_every_frame_keeps_its_number_and_time(tmp_path):
    clip = recordings.record(
        tmp_path / "in.mkv", seconds=60, visits=VISITS, **RECORDINGS["open-groups.mkv"]
    )
    with pytest.warns(UserWarning, match="skimmed over"):
        results = list(
            vidrpca.separate(clip, skim=True, start=7, ignore=recordings.IGNORE_NUMBERS[1])
        )
    assert len(results) < 350
    for result in results:
        assert recordings.number_of(result.frame) == result.index == round(10 * result.time)


def test_far_key_frames_are_decoded_through(cli):
    clip = recordings.record(Path("in.mp4"), seconds=60, visits=[(33, 34)], g="100", **STEADY)
    found, report = run(cli, clip, "--skim", *recordings.IGNORE_NUMBERS)
    assert [span[:2] for span in found] == [(330, 339)]
    assert "nothing was skimmed over" in report["warnings"][-1]


@pytest.mark.parametrize("options", [(), ("--min-event", 1)])
def test_a_parked_car_is_one_event_and_dusk_is_none(options, cli):
    actors = [Car(time=30, stay=40), Walker(time=120, pace=2)]
    scene = Scene(fps=10, seconds=200, actors=actors, effects=[scenes.Dusk(0, 200)])
    clip = replace(scene, size=(256, 144)).write("street.mp4")
    (wanted, _), (found, report) = (run(cli, clip, *options, *more) for more in ((), ["--skim"]))
    assert len(found) == len(wanted) == 2
    for ours, theirs in zip(found, wanted, strict=True):
        assert ours[:2] == pytest.approx(theirs[:2], abs=1)
    assert report["skipped_frames"] > 1200


def test_pictures_are_refused(cli, plain_clip):
    assert cli(plain_clip, "--skim").refused("no background output")
    assert cli(plain_clip, "--skim", "--exact", "--events", "e.csv").refused("every frame")
    assert cli("batch", plain_clip, "--out", "out", "--skim", "--write", "mask").refused("no mask")


def test_a_batch_skims(cli):
    recordings.record(Path("in.mp4"), seconds=60, visits=VISITS, **STEADY)
    outcome = cli("batch", "in.mp4", "--out", "out", "--skim", *recordings.IGNORE_NUMBERS)
    assert "skimmed over" in outcome.stderr
    first, _ = sorted(Path("out/in.mp4/clips").iterdir())
    numbers = list(map(recordings.number_of, play(first).pictures))
    assert set(numbers) >= set(range(193, 253))
