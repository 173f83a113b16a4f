"""Batches on a real Dask scheduler with two workers."""

import os
import re
import socket

import psutil
import pytest

from tests.support.processes import contents, dask_cluster, finished_clips, wait_for

pytest.importorskip("distributed")


def test_a_killed_worker_then_a_stopped_batch_then_a_lost_scheduler(desk):
    for number in range(11):
        desk.add(f"{number}.mp4", ("busy", "late", "idle")[number % 3])
    desk.add(os.fsdecode(b"caf\xe9.mp4"))
    desk.add("empty.mp4").write_bytes(b"")
    desk.run("in", "--out", "calm", "--threads", "1", status=1)
    out = desk.folder / "out"
    with dask_cluster(desk.folder) as cluster:
        batch = desk.start("in", "--out", "out", "--scheduler", cluster.address)
        wait_for(lambda: len(finished_clips(out)) >= 3 or batch.poll())
        cluster.workers[0].kill()
        finished = finished_clips(out)
        said = batch.communicate(timeout=180)[1]
        assert "12 split, 1 failed" in said
        assert len(finished) < 12
        assert finished.items() <= finished_clips(out).items()
        assert contents(out) == contents(desk.folder / "calm")

        batch = desk.start("in", "--out", "left", "--continuous", "--scheduler", cluster.address)
        wait_for(lambda: finished_clips(desk.folder / "left"))
        batch.terminate()
        assert "interrupted" in batch.communicate(timeout=60)[1]
        wait_for(lambda: not psutil.Process(cluster.workers[1].pid).children(), 60)
        assert len(finished_clips(desk.folder / "left")) < 12

        batch = desk.start("in", "--out", "lost", "--scheduler", cluster.address)
        wait_for(lambda: finished_clips(desk.folder / "lost"))
        cluster.scheduler.kill()
        said = batch.communicate(timeout=60)[1]
    assert batch.returncode == 1
    assert said.endswith("the connection to the scheduler was lost\n")
    assert "Traceback" not in said
    assert "pending" in {row["status"] for row in desk.rows("lost").values()}


def test_an_absent_scheduler_gets_one_line(desk, monkeypatch, capsys):
    from vidrpca.cli.main import main
    from vidrpca.workers import cluster

    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    arguments = ["batch", str(desk.add("a.mp4")), "--out", str(desk.folder / "out")]
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = "tcp://{}:{}".format(*deaf.getsockname())
        assert main([*arguments, "--scheduler", address]) == 1
    assert desk.rows()["a.mp4"]["status"] == "pending"
    assert capsys.readouterr().err == f"vidrpca: {address}: no Dask scheduler answers there\n"


BROKEN = "raise ImportError('libnumba is missing')"
BLIND = """
import sys
def hide(event, arguments):
    if event == "open" and str(arguments[0]).endswith(".mp4"):
        raise FileNotFoundError(2, "No such file or directory")
sys.addaudithook(hide)
"""


@pytest.mark.parametrize(
    ("module", "code", "said_of_it"),
    [("numba", BROKEN, "is left out: its install is broken"), ("sitecustomize", BLIND, "No such")],
    ids=["broken install", "no mount"],
)
def test_a_bad_worker_is_named_and_costs_no_clip(desk, module, code, said_of_it):
    for number in range(8):
        desk.add(f"{number}.mp4")
    (desk.folder / "bad").mkdir()
    (desk.folder / f"bad/{module}.py").write_text(code)
    with dask_cluster(
        desk.folder, first_worker={"PYTHONPATH": str(desk.folder / "bad")}
    ) as cluster:
        said = desk.run("in", "--out", "out", "--events-only", "--scheduler", cluster.address)
    assert "8 split" in said
    assert re.search(rf"worker tcp://127.0.0.1:\d+ .*{said_of_it}", said), said
