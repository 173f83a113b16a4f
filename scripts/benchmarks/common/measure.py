"""Times whole processes and single calls."""

import compileall
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import vidrpca
from vidrpca.core.options import X264_CRF, X264_PARAMS, X264_PRESET

Command = list[str | Path]

VIDRPCA: Command = [sys.executable, "-m", "vidrpca"]
OUR_ENCODING = ("--preset", X264_PRESET, "--crf", f"{X264_CRF:g}", "--x264-params", X264_PARAMS)

# Linux starts a child's peak memory from its parent's, so a tiny process does the launching.
_LAUNCHER = """
import os, sys, time
if sys.argv[1]:
    allowed = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, [allowed[int(place)] for place in sys.argv[1].split()])
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
print(f"\\n{time.perf_counter() - started} {usage.ru_maxrss}")
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Run(NamedTuple):
    seconds: float
    gigabytes: float
    """The peak resident memory of the largest process."""
    stdout: str
    stderr: str


def run(command: Command, cores: Sequence[int] = (), env: dict[str, str] | None = None) -> Run:
    """Run a command, on these of our cores if any are named. A failure ends the benchmark."""
    launch = [sys.executable, "-S", "-c", _LAUNCHER, " ".join(map(str, cores)), *command]
    done = subprocess.run(launch, capture_output=True, text=True, env=os.environ | (env or {}))
    if done.returncode:
        sys.exit(f"failed: {' '.join(map(str, command))}\n{done.stderr}")
    *printed, seconds, kibibytes = done.stdout.rsplit(maxsplit=2)
    return Run(float(seconds), int(kibibytes) * 1024 / 1e9, "".join(printed), done.stderr)


def medians(repeats: int, *runs: Callable[[], Run]) -> list[Run]:
    """The median of each. They take turns, so that a slow minute of the machine's hits all."""
    rounds = [[once() for once in runs] for _ in range(repeats)]
    return [sorted(times)[repeats // 2] for times in zip(*rounds, strict=True)]


def median_run(command: Command, repeats: int) -> Run:
    return medians(repeats, partial(run, command))[0]


def seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def precompile() -> None:
    """Write the package's bytecode, as installing it does, even where Python is told not to."""
    compileall.compile_dir(Path(vidrpca.__file__).parent, quiet=1)


def baseline(name: str, *arguments: str | Path) -> Command:
    return [sys.executable, "-m", f"scripts.baselines.{name}", *arguments]
