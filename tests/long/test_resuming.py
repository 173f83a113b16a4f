"""A ten-minute recording, in parts of the real length: killed, interrupted and on a cluster."""

import json
import os
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from tests.support.processes import contents, dask_cluster, wait_for
from tests.support.scenes import Car, Scene, Walker

PARKED = Car(time=200, at=0.7, stay=330, leftward=True, look=5)
SCENE = Scene((160, 90), 5, 604, [Walker(time=40), PARKED, Walker(time=301), Walker(time=580)])
OUTPUTS = "--out", "bg.mp4", "fg.mp4", "--events", "e.json", "--tracks", "t.csv"


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    return SCENE.write(tmp_path_factory.mktemp("night") / "night.mp4")


def start(folder, *arguments):
    folder.mkdir(exist_ok=True)
    command = [sys.executable, "-m", "vidrpca", *map(str, arguments)]
    return subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True)


def run(folder, *arguments):
    process = start(folder, *arguments)
    said = process.communicate(timeout=300)[1]
    assert process.returncode == 0, said
    return said


def pieces(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob(".*.parts/*/?-?.json")}


def stopped(folder, night, count, number=signal.SIGKILL):
    """After `count` pieces. Gives what the run said."""
    process = start(folder, night, *OUTPUTS, "--threads", 1)
    wait_for(lambda: len(pieces(folder)) >= count)
    workers = psutil.Process(process.pid).children()
    process.send_signal(number)
    said = process.communicate(timeout=60)[1]
    wait_for(lambda: not any(w.is_running() and w.status() != "zombie" for w in workers))
    return said


@pytest.fixture(scope="module")
def unbroken(night):
    run(night.parent / "unbroken", night, *OUTPUTS, "--threads", 4)
    return night.parent / "unbroken"


def test_a_car_that_parked_in_one_part_is_absorbed_on_time_in_the_next(unbroken):
    events = json.loads((unbroken / "e.json").read_text())["events"]
    found = [time for event in events for time in (event["start"], event["end"])]
    assert found == pytest.approx([time for span in SCENE.events() for time in span], abs=6)


@pytest.mark.parametrize("has_model", [True, False])
def test_a_killed_run_carries_on_to_the_same_bytes(has_model, night, unbroken, tmp_path):
    stopped(tmp_path, night, 4)
    finished = pieces(tmp_path)
    for model in () if has_model else tmp_path.glob(".*.parts/*/*.zip"):
        model.write_bytes(model.read_bytes()[:1000])
    again = start(tmp_path, night, *OUTPUTS, "--threads", 1)
    wait_for(lambda: len(pieces(tmp_path)) > len(finished))
    assert (finished.items() <= pieces(tmp_path).items()) == has_model
    assert "carrying on" in again.communicate(timeout=300)[1]
    assert contents(tmp_path) == contents(unbroken)


def test_ctrl_c_keeps_partial_outputs_and_says_how_to_carry_on(night, tmp_path):
    said = stopped(tmp_path, night, 2, signal.SIGINT)
    assert "bg.partial.mp4" in said
    assert "the same command" in said
    assert len(pieces(tmp_path)) >= 2


@pytest.mark.parametrize("change", ["input", "setting"])
def test_pieces_of_another_input_or_setting_are_not_used(change, night, tmp_path):
    own = shutil.copy(night, tmp_path)
    stopped(tmp_path, own, 1)
    if change == "input":
        os.utime(own, (0, 0))
    said = run(tmp_path, own, *OUTPUTS, *["--sensitivity", 1.1] * (change == "setting"))
    assert "carrying on" not in said
    assert not list(tmp_path.glob(".*"))


def test_a_cluster_gives_the_same_bytes_for_a_file_and_for_a_batch(night, unbroken, tmp_path):
    pytest.importorskip("distributed")
    batch = "batch", night, "--out", "."
    run(tmp_path / "batch", *batch)
    with dask_cluster(tmp_path) as cluster:
        run(tmp_path / "file", night, *OUTPUTS, "--scheduler", cluster.address)
        assert "in 2 parts" in run(tmp_path / "spread", *batch, "--scheduler", cluster.address)
    assert contents(tmp_path / "file") == contents(unbroken)
    results = contents(tmp_path / "batch")
    assert contents(tmp_path / "spread") == results
    assert results["night.mp4/background.mp4"] == contents(unbroken)["bg.mp4"]
    assert len([name for name in results if "thumbnails/" in name]) == len(SCENE.events())
