"""What a released version stored is still read."""

import json
import os

import pytest

RECORD_OF_FORMAT_1 = """{"format_version": 1, "source": "/clips/a.mp4",
"stamp": "887471 1798761600000000000", "key": "KEY",
"result": {"start": 0.0, "duration": 0.4, "events": [[0.0, 0.4]], "timeline": [0.0198, 0.0193],
"damaged": false, "warnings": [], "files": {"events.csv": 77, "thumbnail.jpg": 15580}}}"""
EXACT = "--continuous --exact --scale 0.1 --window 8 --crf 30 --roi 0,0;600,0;0,300"
LIVE = "--absorb 1m --method pcp --foreground sparse --live --delay 0.2 --fps 10"
KEYS = {
    "": ["67df8f49b86650973d7708561b6cf261"],
    EXACT: ["13287ed10519df8b3bc3746644b81595", "8ca56ff01eb4b4b6c753c98330699aef"],
    LIVE: ["726a1c4093f1c355a754b21a1cc73876"],
}
"""As 0.1.0 (the first) and 0.1.1 wrote them, for these options and a clip or two."""
COMMAND = ["in", "--out", "out", "--events-only", "--end", "0.4"]


def restore(desk, keys):
    for name, key in zip(["a.mp4", "b.mp4"], keys, strict=False):
        clip, results = desk.add(name), desk.folder / "out" / name
        clip.write_bytes(bytes(887471))  # it fails if it is split again
        os.utime(clip, (1798761600, 1798761600))
        results.mkdir(parents=True)
        (results.parent / ".vidrpca-batch.json").write_text('{"format_version": 1}')
        (results / "record.json").write_text(RECORD_OF_FORMAT_1.replace("KEY", key))
        (results / "events.csv").write_bytes(bytes(77))
        (results / "thumbnail.jpg").write_bytes(bytes(15580))


@pytest.mark.parametrize("options", KEYS)
def test_a_batch_of_format_1_is_carried_on(options, desk):
    restore(desk, KEYS[options])
    assert f"{len(KEYS[options])} already done" in desk.run(*COMMAND, *options.split())
    assert list(desk.rows()["a.mp4"].values()) == ["a.mp4", "ok", "0.4", "1.0", "1", *[""] * 4]


@pytest.mark.parametrize(
    ("options", "change"),
    [("", "--stream 0"), ("", "--sensitivity 2"), (EXACT, "--foreground objects")],
)
def test_it_is_redone_under_other_settings(options, change, desk):
    restore(desk, KEYS[options])
    assert "already done" not in desk.run(*COMMAND, *options.split(), *change.split(), status=1)


def test_a_record_of_format_2_is_carried_on_and_its_keys_stay_as_they_are(desk):
    restore(desk, ["a23851ffbb797aafbc9545cf4b1634e4"])
    clip, path = desk.folder / "in/a.mp4", desk.folder / "out/a.mp4/record.json"
    os.truncate(clip, 1_000_000)
    os.utime(clip, (1798761600, 1798761600))
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 2}))
    assert "1 with activity: 1 already done" in desk.run(*COMMAND, "--sensitivity", 2)
    assert '"events":[{"start":0.0,"end":0.4}]' in (desk.folder / "out/index.html").read_text()
