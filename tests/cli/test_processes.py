"""Pipes, signals and a full disk, on the real program."""

import io
import json
import os
import signal
import subprocess
import sys
from functools import partial
from subprocess import PIPE

import numpy as np
import pytest

from tests.support import awkward
from tests.support.watching import (
    PATIENCE,
    PROGRAM,
    ending,
    packets_so_far,
    play,
    running,
    wait_until,
)

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


@pytest.fixture(scope="module")
def stream(awkward_inputs):
    return (awkward_inputs / "transport.ts").read_bytes()


@pytest.fixture(scope="module")
def long_clip(stream, tmp_path_factory):
    """Far longer than any test waits for."""
    path = tmp_path_factory.mktemp("long") / "long.ts"
    path.write_bytes(stream * 1000)
    return path


def test_pipe_in_and_out_loses_no_frame(stream, tmp_path):
    command = [*PROGRAM, "-", "--mask", "-"]
    done = subprocess.run(
        command, input=stream * 3, capture_output=True, cwd=tmp_path, timeout=PATIENCE, check=True
    )
    video = play(io.BytesIO(done.stdout), "gray")
    assert video.times == pytest.approx(np.arange(144) / 24, abs=1e-3)
    assert video.pictures[100].any()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_playable_partial_outputs(number, long_clip, tmp_path):
    (tmp_path / "bg.mp4").write_text("an earlier output")
    outputs = ["--out", "bg.mp4", "fg.mp4", "--mask", "masks", "--report", "r.json"]
    heed = partial(signal.signal, number, signal.SIG_DFL)  # the tests may run under nohup
    with running(long_clip, *outputs, "--overwrite", cwd=tmp_path, preexec_fn=heed) as process:
        wait_until(lambda: list(tmp_path.glob(".*/000010.png")))
        process.send_signal(number)
        status, lines = ending(process)
    assert status == 128 + number
    assert "partial" in lines[-1]
    names = {"bg.mp4", "bg.partial.mp4", "fg.partial.mp4", "masks.partial", "r.partial.json"}
    assert {path.name for path in tmp_path.iterdir()} == names
    assert (tmp_path / "bg.mp4").read_text() == "an earlier output"
    frames = json.loads((tmp_path / "r.partial.json").read_text())["frames"]
    assert frames == len(list((tmp_path / "masks.partial").iterdir()))
    assert [len(play(path).times) for path in tmp_path.glob("*.partial.mp4")] == [frames] * 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_recording_from_a_silent_pipe_survives(number, stream, tmp_path):
    with running("-", "--out", "bg.mp4", "fg.mkv", cwd=tmp_path, stdin=PIPE) as process:
        process.stdin.write(stream * 5)
        process.stdin.flush()
        staged = [tmp_path / "bg.partial.mp4", tmp_path / "fg.partial.mkv"]
        wait_until(lambda: min(map(packets_so_far, staged)) >= 240 - 3 * awkward.FPS)
        process.send_signal(number)
        status, _ = ending(process)
    final = [tmp_path / "bg.mp4", tmp_path / "fg.mkv"]
    assert status == (0 if number == signal.SIGINT else -number)
    assert sorted(tmp_path.iterdir()) == (final if number == signal.SIGINT else staged)
    assert all(len(play(path).times) >= 240 - 3 * awkward.FPS for path in tmp_path.iterdir())


def test_a_closed_pipe_is_one_line(long_clip, tmp_path):
    with running(long_clip, "--out", "bg.mp4", "-", cwd=tmp_path, stdout=PIPE) as process:
        process.stdout.read(100)
        process.stdout.close()
        status, lines = ending(process)
    assert (status, len(lines)) == (1, 1)
    assert "pipe was closed" in lines[0]
    assert not list(tmp_path.iterdir())


def test_a_signal_ends_a_run_whose_pipe_nobody_reads(long_clip, tmp_path):
    outputs = ["--out", "bg", "fg.mp4", "--preview", "-", "--crf", "1"]
    with running(long_clip, *outputs, cwd=tmp_path, stdout=PIPE) as process:
        wait_until(lambda: list(tmp_path.glob(".*/000100.png")))
        process.terminate()
        assert ending(process)[0] == 128 + signal.SIGTERM
    assert len(play(tmp_path / "fg.partial.mp4").times) > 100


@pytest.mark.parametrize("output", ["d.mp4", "d.npy", "d.tif"])
def test_a_write_that_the_system_refuses_is_one_line(output, long_clip, tmp_path):
    import resource

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    options = ["--denoised", output, "--crf", "1", "--scale", "3"]
    with running(long_clip, *options, cwd=tmp_path, preexec_fn=limit_file_size) as process:
        status, lines = ending(process)
    assert (status, lines) == (1, [f"vidrpca: cannot write {output}: File too large"])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("quiet", [False, True])
def test_a_terminal_gets_a_progress_bar(quiet, plain_clip, tmp_path):
    import termios

    ours, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    command = [*PROGRAM, plain_clip, *["--quiet"] * quiet]
    subprocess.run(command, stderr=terminal, cwd=tmp_path, timeout=PATIENCE, check=True)
    os.write(terminal, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(ours, 4096)
    os.close(ours)
    os.close(terminal)
    assert shown == b"end" if quiet else b"/48 [" in shown


def test_a_signal_ends_the_wait_for_a_first_frame(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    with running("fifo", cwd=tmp_path) as process, (tmp_path / "fifo").open("wb"):
        process.terminate()
        status, lines = ending(process)
    assert (status, len(lines)) == (128 + signal.SIGTERM, 1)
    assert [path.name for path in tmp_path.iterdir()] == ["fifo"]


def test_under_nohup_a_hangup_is_ignored(stream, tmp_path):
    def nohup():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    with running("-", "--mask", "m.mkv", cwd=tmp_path, stdin=PIPE, preexec_fn=nohup) as process:
        for count in 1, 2:
            process.stdin.write(stream * 5)
            process.stdin.flush()
            wait_until(lambda: packets_so_far(tmp_path / "m.partial.mkv") > 240 * count - 100)  # noqa: B023
            process.send_signal(signal.SIGHUP)
        process.stdin.close()
        assert ending(process)[0] == 0
    assert len(play(tmp_path / "m.mkv").times) == 480


@pytest.mark.parametrize("existing", [False, True])
def test_of_two_runs_into_one_folder_only_the_later_succeeds(existing, long_clip, tmp_path):
    if existing:
        (tmp_path / "masks").mkdir()
    with running(long_clip, "--mask", "masks", cwd=tmp_path) as first:
        wait_until(lambda: list(tmp_path.rglob("000010.png")))
        with running(long_clip, "--mask", "masks", "--end", 4, cwd=tmp_path) as second:
            assert ending(second)[0] == 0
        assert ending(first) == (1, ["vidrpca: masks: another run is writing it"])
    names = sorted(path.name for path in tmp_path.rglob("*"))
    assert names == [*(f"{index:06}.png" for index in range(96)), "masks"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the limit")
@pytest.mark.parametrize("megabytes", [150, 300, 700, 1100, 1500])
def test_running_out_of_memory_is_one_line(megabytes, long_clip, tmp_path):
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))

    with running(long_clip, "--scale", 64, cwd=tmp_path, preexec_fn=limit) as process:
        status, lines = ending(process)
    assert (status, len(lines), "memory" in lines[0]) == (1, 1, True), lines
    assert not list(tmp_path.iterdir())
