"""What a released version stored is still read."""

import os

RECORD_OF_0_1_0 = """{"format_version": 1, "source": "/clips/a.mp4",
"stamp": "887471 1798761600000000000", "key": "67df8f49b86650973d7708561b6cf261",
"result": {"start": 0.0, "duration": 0.4, "events": [[0.0, 0.4]], "timeline": [0.0198, 0.0193],
"damaged": false, "warnings": [], "files": {"events.csv": 77, "thumbnail.jpg": 15580}}}"""


def test_a_batch_of_the_first_release_is_carried_on(desk):
    clip, results = desk.add("a.mp4"), desk.folder / "out" / "a.mp4"
    clip.write_bytes(bytes(887471))  # it would fail if it were split again
    os.utime(clip, (1798761600, 1798761600))
    results.mkdir(parents=True)
    (results.parent / ".vidrpca-batch.json").write_text('{"format_version": 1}')
    (results / "record.json").write_text(RECORD_OF_0_1_0)
    (results / "events.csv").write_bytes(bytes(77))
    (results / "thumbnail.jpg").write_bytes(bytes(15580))
    assert "1 already done" in desk.run("in", "--out", "out", "--events-only", "--end", "0.4")
    assert list(desk.rows()["a.mp4"].values()) == ["a.mp4", "ok", "0.4", "1.0", "1", ""]
