"""The batch command as a user runs it."""

import json
import os
import pty
import random
import shutil
import signal
import subprocess
import sys
import termios
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

from tests.support.processes import contents, finished_clips, wait_for
from tests.support.scenes import Scene, Walker, write_video
from vidrpca.batch import dispatch
from vidrpca.batch.plan import MARK, Batch
from vidrpca.batch.search import find_clips
from vidrpca.workers import local

CRASH_ON_POISON = """
import os, sys
def crash(event, arguments):
    if event == "open" and str(arguments[0]).endswith("poison.mp4"):
        os.kill(os.getpid(), 9)
sys.addaudithook(crash)
"""


def redone(desk, *arguments):
    """The clips that a run splits."""
    before = finished_clips(desk.folder / "out")
    desk.run("in", "--out", "out", *arguments)
    return sorted(name for name, _ in finished_clips(desk.folder / "out").items() - before.items())


def test_outputs_mirror_the_tree_and_match_the_single_command(desk, scenes):
    kinds = {"a/cam.mp4": "busy", "a/cam.avi": "late", "b/cam.mp4": "idle"}
    for name, kind in kinds.items():
        desk.add(name, kind)
    desk.run("in", "--out", "in/out", "--write", "mask,report", "--format", "npy")
    rows = desk.rows("in/out")
    assert rows.keys() == kinds.keys()
    for name, kind in kinds.items():
        events = scenes[kind].events()
        assert (rows[name]["status"], rows[name]["duration"]) == ("ok", "6.0")
        assert int(rows[name]["events"]) == len(events)
        share = sum(end - start for start, end in events) / 6
        assert float(rows[name]["activity"]) == pytest.approx(share, abs=0.1)
    single = [sys.executable, "-m", "vidrpca", "in/a/cam.avi", "--mask", "alone.npy"]
    subprocess.run(single, cwd=desk.folder, check=True)
    mask = np.load(desk.folder / "in/out/a/cam.avi/mask.npy")
    assert mask.any()
    assert np.array_equal(mask, np.load(desk.folder / "alone.npy"))
    assert "3 clips, 2 with activity: 3 already done" in desk.run(
        "in", "--out", "in/out", "--events-only"
    )


@pytest.mark.parametrize("options", [[], ["--continuous"]])
def test_bad_clips_are_listed_and_the_rest_go_on(desk, options):
    for name in ("1.mp4", "2-poison.mp4", "6.mp4"):
        desk.add(name)
    desk.add("3.mp4").write_bytes(b"")
    (desk.folder / "in/4.mp4").symlink_to("nowhere")
    os.mkfifo(desk.folder / "in/5.mp4")
    (desk.folder / "sitecustomize.py").write_text(CRASH_ON_POISON)
    env = os.environ | {"PYTHONPATH": str(desk.folder)}
    said = desk.run("in", "--out", "out", "--events-only", "--quiet", *options, status=1, env=env)
    rows = desk.rows()
    causes = {"2-poison.mp4": "worker died", "3.mp4": "empty", "4.mp4": "No such", "5.mp4": "pipes"}
    for name, cause in causes.items():
        assert rows[name]["status"] == "failed"
        assert cause in rows[name]["error"]
        assert f"failed: {name}: {rows[name]['error']}" in said
    assert finished_clips(desk.folder / "out").keys() == {"1.mp4", "6.mp4"}


def test_a_damaged_clip_is_split_and_marked(desk, scenes):
    path = scenes["busy"].write(desk.add("cam.mkv"))
    os.truncate(path, path.stat().st_size * 2 // 3)
    assert "warning: cam.mkv" in desk.run("in", "--out", "out", "--events-only", "--quiet")
    assert desk.rows()["cam.mkv"]["status"] == "damaged"
    assert "truncated" in desk.rows()["cam.mkv"]["error"]


def test_only_what_is_missing_or_changed_is_redone(desk):
    out = desk.folder / "out"
    for name in "abcdef":
        desk.add(f"{name}.mp4")
    assert len(redone(desk)) == 6
    assert redone(desk, "--jobs", "1") == []
    desk.add("a.mp4", "idle")
    (out / "b.mp4/foreground.mp4").unlink()
    os.truncate(out / "c.mp4/background.mp4", 100)
    (out / "d.mp4/record.json").write_text("{")
    record = json.loads((out / "e.mp4/record.json").read_text())
    (out / "e.mp4/record.json").write_text(json.dumps(record | {"format_version": 99}))
    desk.add("g.mp4")
    assert redone(desk) == [f"{name}.mp4" for name in "abcdeg"]
    assert desk.rows()["a.mp4"]["events"] == "0"
    assert len(redone(desk, "--events-only", "--sensitivity", "2")) == 7


def test_a_changed_region_image_counts_as_a_changed_setting(desk):
    desk.add("a.mp4")
    for rows in (b"\xff\0", b"\0\xff"):
        (desk.folder / "roi.pgm").write_bytes(b"P5 1 2 255\n" + rows)
        assert redone(desk, "--events-only", "--roi", "roi.pgm") == ["a.mp4"]


def test_nothing_of_anyone_elses_is_replaced(desk):
    desk.add("a/cam.mp4"), desk.add("b/cam.mp4", "idle")
    out = desk.folder / "out"
    out.mkdir()
    (out / "index.html").write_text("mine")
    assert "index.html exists" in desk.run("in/a", "--out", "out", status=1)
    assert (out / "index.html").read_text() == "mine"
    desk.run("in/a", "--out", "out", "--overwrite", "--events-only")
    before = contents(out / "cam.mp4")
    assert "holds the results of" in desk.run("in/b", "--out", "out", status=1)
    assert contents(out / "cam.mp4") == before
    (out / MARK).write_text('{"format_version": 2}')
    assert "format" in desk.run("in/a", "--out", "out", status=1)


@pytest.mark.parametrize(
    ("options", "status"),
    [(["--roi", "gone.png"], 1), (["--write", "sound"], 2), (["--out", "in"], 1)],
)
def test_a_mistake_gets_one_line_before_the_work(desk, options, status):
    desk.add("a.mp4")
    assert desk.run("in", "--out", "out", *options, status=status).count("\n") == 1
    assert not (desk.folder / "out").exists()


def test_killed_again_and_again_it_ends_as_if_undisturbed(desk):
    for number in range(24):
        desk.add(f"{number}.mp4", ("busy", "late", "idle")[number % 3])
    desk.run("in", "--out", "calm", "--jobs", "2")
    out, rng, finished = desk.folder / "out", random.Random(0), {}
    for number in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL, signal.SIGTERM, signal.SIGKILL):
        batch = desk.start("in", "--out", "out", "--jobs", "2")
        wait_for(lambda: len(finished_clips(out)) > len(finished))  # noqa: B023
        time.sleep(rng.uniform(0, 0.05))
        batch.send_signal(number)
        said = batch.communicate(timeout=60)[1]  # the pipe closes when the last worker has gone
        assert batch.returncode == (-number if number == signal.SIGKILL else 128 + number)
        if number != signal.SIGKILL:
            assert "run the same command again" in said
            assert {row["status"] for row in desk.rows().values()} == {"ok", "pending"}
        assert finished.items() <= finished_clips(out).items()
        finished = finished_clips(out)
    desk.run("in", "--out", "out", "--jobs", "2")
    assert finished.items() <= finished_clips(out).items()
    assert contents(out) == contents(desk.folder / "calm")


def test_a_worker_lives_on_and_a_killed_one_is_replaced(desk):
    for number in range(8):
        desk.add(f"{number}.mp4")
    batch, workers = desk.start("in", "--out", "out", "--jobs", "1"), []
    for count in (1, 3):
        wait_for(lambda: len(finished_clips(desk.folder / "out")) >= count)  # noqa: B023
        workers += psutil.Process(batch.pid).children()
    assert workers == [workers[0]] * 2
    workers[0].kill()
    assert "8 split" in batch.communicate(timeout=120)[1]
    assert batch.returncode == 0


def test_continuous_keeps_someone_who_stands_through_a_whole_clip(desk):
    scene = Scene((160, 90), 10, 18, [Walker(time=11, stay=20, pace=2, near=True)])
    pictures = list(scene.pictures())
    write_video(desk.add("9.mp4"), pictures[:120], scene.fps)
    write_video(desk.add("10.mp4"), pictures[120:], scene.fps)
    Scene((96, 54), 10, 2).write(desk.add("11.mp4"))  # the camera was set to another size
    desk.run("in", "--out", "apart", "--events-only")
    assert float(desk.rows("apart")["10.mp4"]["activity"]) == 0
    assert len(redone(desk, "--continuous")) == 3
    assert float(desk.rows()["10.mp4"]["activity"]) > 0.9
    whole = contents(desk.folder / "out")
    shutil.rmtree(desk.folder / "out/10.mp4")
    assert redone(desk, "--continuous") == ["10.mp4"]
    assert contents(desk.folder / "out") == whole
    os.utime(desk.folder / "in/10.mp4")
    assert redone(desk, "--continuous") == ["10.mp4", "11.mp4"]


def test_continuous_goes_on_from_its_stored_model_and_reads_no_finished_clip(desk):
    scene = Scene((160, 90), 10, 24, [Walker(time=11, stay=20, pace=2, near=True)])
    pictures, options = (
        list(scene.pictures()),
        ("--continuous", "--write", "background,mask,tracks"),
    )
    for number in range(4):
        write_video(desk.add(f"{number}.mp4"), pictures[60 * number :][:60], scene.fps)
    desk.run("in", "--out", "unbroken", *options)
    last = (desk.folder / "in/3.mp4").rename(desk.folder / "later.mp4")
    desk.run("in", "--out", "out", *options)
    for name in "0.mp4", "1.mp4":
        status = (path := desk.folder / "in" / name).stat()
        path.write_bytes(bytes(status.st_size))
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    last.rename(desk.folder / "in/3.mp4")
    desk.run("in", "--out", "out", *options)
    assert float(desk.rows()["3.mp4"]["activity"]) > 0.9
    assert contents(desk.folder / "out/3.mp4") == contents(desk.folder / "unbroken/3.mp4")
    assert sorted(path.parent.name for path in desk.folder.glob("out/*/model.zip")) == [
        "2.mp4",
        "3.mp4",
    ]


def test_one_bar_covers_the_batch_on_a_terminal(desk):
    desk.add("a.mp4"), desk.add("b.mp4")
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    batch, shown = desk.start("in", "--out", "out", stderr=theirs), b""
    os.close(theirs)
    with suppress(OSError):  # how Linux says that the other end has closed
        while chunk := os.read(ours, 4096):
            shown += chunk
    os.close(ours)
    assert batch.wait() == 0
    assert b"/2 clips" in shown


@pytest.mark.parametrize(("gigabytes", "jobs"), [(0.1, 1), (1.3, 3), (100, 4)])
def test_jobs_default_to_what_cores_and_memory_allow(desk, monkeypatch, gigabytes, jobs):
    for number in range(6):
        desk.add(f"{number}.mp4")
    monkeypatch.setattr(dispatch, "available_cores", lambda: 4)
    monkeypatch.setattr(local, "available_memory", lambda: gigabytes * 1e9)
    sequences = [[clip] for clip in find_clips([str(desk.folder)], Path("out")).clips]
    assert dispatch.default_jobs(Batch(Path("out")), sequences) == jobs


def test_a_clips_warnings_reach_the_messages_and_the_summary(desk):
    pictures = list(Scene((160, 90), 10, 3).pictures())
    write_video(desk.add("cut.mp4"), [*pictures, *(p[::-1].copy() for p in pictures)], 10)
    assert "warning: cut.mp4: a new background" in desk.run("in", "--out", "out", "--quiet")
    assert "1 with warnings: 1 already done" in desk.run("in", "--out", "out")
    row = desk.rows()["cut.mp4"]
    assert (row["status"], row["error"], "a new background" in row["warnings"]) == ("ok", "", True)
