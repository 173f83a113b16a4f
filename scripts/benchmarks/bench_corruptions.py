"""Run the command on seeded truncations and corruptions of small clips, capping time and memory.

    python -m scripts.benchmarks.bench_corruptions [--count 500] [--seed 0]

Each run is forked from a process that has the kernels loaded, so start-up is paid once.
"""

import argparse
import os
import random
import resource
import signal
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from scripts.benchmarks.common.figures import holds, show
from tests.support import awkward
from tests.support.awkward import spoil
from vidrpca.cli.main import main as vidrpca

SECONDS, BYTES = 30, 4 << 30
CLIPS = (
    *("plain.mp4", "truncated.mp4", "vfr.mp4", "rotate_90.mp4", "audio_first.mp4", "hevc.mp4"),
    *("hevc_10bit.mp4", "matroska.mkv", "grey.mkv", "vp9.webm", "transport.ts", "raw.h264"),
    *("resolution_change.ts", "mjpeg_full_range.avi", "animated.gif", "thermal_16bit.tif"),
    "array.npy",
)
GOOD = ("read whole", "read with a warning", "refused in one line")


def run_capped(clip: Path, folder: Path) -> tuple[str, str]:
    """The outcome, and what was printed."""
    log, outputs = folder / "stderr", [folder / "bg.mp4", folder / "fg.mp4"]
    for output in outputs:
        output.unlink(missing_ok=True)
    if not (child := os.fork()):
        os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
        resource.setrlimit(resource.RLIMIT_AS, (BYTES, BYTES))
        signal.alarm(SECONDS)
        os._exit(vidrpca([str(clip), "--quiet", "--out", *map(str, outputs)]))
    status, text = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), log.read_text()
    lines = text.splitlines()
    if status < 0:
        return "hang" if status == -signal.SIGALRM else "crash", text
    if any(not line.startswith("vidrpca: ") for line in lines) or "VIDRPCA_DEBUG" in text:
        return "traceback or unexpected error", text
    if [output.exists() for output in outputs] != [status == 0] * 2:
        return "outputs at odds with the exit status", text
    if status:
        return GOOD[2] if len(lines) == 1 and str(clip) in text else "unclear refusal", text
    return GOOD[bool(lines)], text


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="not needed: the clips are made here")
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args(argv)
    outcomes: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        awkward.write_cases(folder)
        np.save(folder / "inputs/array.npy", awkward.make_scene()[2])
        for clip in CLIPS:  # loads the kernels
            vidrpca(
                [str(folder / "inputs" / clip), "-q", "--overwrite", "--preview", f"{name}/a.mp4"]
            )
        for seed in range(args.seed, args.seed + args.count):
            clip = CLIPS[seed % len(CLIPS)]
            spoilt = folder / f"spoilt-{clip}"
            spoilt.write_bytes(spoil((folder / "inputs" / clip).read_bytes(), random.Random(seed)))
            outcome, text = run_capped(spoilt, folder)
            outcomes[outcome] += 1
            if outcome not in GOOD:
                print(f"seed {seed}, {clip}: {outcome}: {text.strip()[-300:]}", flush=True)
    for outcome, times in outcomes.most_common():
        show(outcome, str(times))
    clean = set(outcomes) <= set(GOOD)
    holds(f"{args.count} corruptions: no hang, crash or traceback", clean)
    return int(not clean)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
