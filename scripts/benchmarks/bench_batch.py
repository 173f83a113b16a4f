"""Speed and safety of `vidrpca batch`, on rendered clips.

The `speed` row takes minutes, most of them the loop of single commands.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from scripts.benchmarks.common import inputs
from scripts.benchmarks.common.figures import at_least, at_most, holds, show
from scripts.benchmarks.common.measure import VIDRPCA, Command, run
from tests.support.processes import contents, dask_cluster, finished_clips, wait_for
from vidrpca.batch import records
from vidrpca.batch.plan import Batch
from vidrpca.batch.search import find_clips
from vidrpca.core.job import VideoJob

DISTINCT_CLIPS = 10
KILLS = 5


def recorder(work: Path, folder: Path, count: int, size: tuple[int, int], frames: int) -> Path:
    """A folder of links to a few different clips."""
    folder.mkdir()
    for number in range(count):
        clip = inputs.rendered(work, size, frames, seed=number % DISTINCT_CLIPS)
        (folder / f"{number}.mp4").symlink_to(clip.absolute())
    return folder


def batch(folder: Path, out: Path, *options: str) -> Command:
    return [*VIDRPCA, "batch", folder, "--out", out, "--quiet", *options]


def speed(args: argparse.Namespace, scratch: Path) -> None:
    count = 2 if args.quick else args.clips
    folder = recorder(args.work, scratch / "in", count, (640, 360), 250)
    clips = sorted(folder.iterdir(), key=lambda clip: int(clip.stem))
    float32s = [
        [*VIDRPCA, c, "--overwrite", "--out", scratch / "b.mp4", scratch / "f.mp4"] for c in clips
    ]
    run(float32s[0])  # caches the kernels
    loop = sum(run(single).seconds for single in float32s)
    ours = run(batch(folder, scratch / "out")).seconds
    figure = f"{count} ten-second 360p clips, against the command in a loop"
    at_least(figure, loop / ours, 1.5, detail=f"{ours:.1f} s against {loop:.1f} s")
    events = run(batch(folder, scratch / "events", "--events-only")).seconds
    show("  with --events-only", f"{loop / events:.2f}×", detail=f"{events:.1f} s")
    distinct = clips[:DISTINCT_CLIPS]
    run([*VIDRPCA, "batch", *distinct, "--out", scratch / "masks", "--write", "mask"])
    same = [_same_masks(clip, scratch / "masks" / clip.name, scratch) for clip in distinct]
    holds("  the same masks", all(same), f"on the {len(same)} different clips")


def _same_masks(clip: Path, results: Path, scratch: Path) -> bool:
    run([*VIDRPCA, clip, "--overwrite", "--mask", scratch / "mask.mkv"])
    ours, single = (inputs.decoded(folder / "mask.mkv", "gray") for folder in (results, scratch))
    return [mask.tobytes() for mask in ours] == [mask.tobytes() for mask in single]


def kills(args: argparse.Namespace, scratch: Path) -> None:
    folder, rng = recorder(args.work, scratch / "in", 40, (320, 180), 100), random.Random(0)
    calm = run(batch(folder, scratch / "calm", "--threads", "1")).seconds
    out, finished, kept, killed = scratch / "out", {}, True, 0
    for _ in range(KILLS):
        process = subprocess.Popen(batch(folder, out, "--threads", "1"))
        time.sleep(rng.uniform(0.05, 0.3) * calm)
        process.kill()
        killed += process.wait() < 0
        kept &= finished.items() <= (finished := finished_clips(out)).items()
    run(batch(folder, out, "--threads", "1"))
    _undisturbed(f"Killed at {killed} random moments", out, finished, kept)
    with dask_cluster(scratch) as cluster:
        out = scratch / "dask"
        process = subprocess.Popen(batch(folder, out, "--scheduler", cluster.address))
        wait_for(lambda: len(finished_clips(out)) >= 15)
        cluster.workers[0].kill()
        finished = finished_clips(out)
        process.wait()
    _undisturbed("A Dask worker killed", out, finished, True)


def _undisturbed(what: str, out: Path, finished: dict[str, tuple[int, int]], kept: bool) -> None:
    calm = contents(out.with_name("calm"))
    holds(f"{what}: the same outputs", contents(out) == calm, f"{len(calm)} files, byte for byte")
    kept &= finished.items() <= finished_clips(out).items()
    holds("  finished clips not redone", kept, f"{len(finished)} were finished at the last kill")


def rerun(args: argparse.Namespace, scratch: Path) -> None:
    """One clip is really split. Its results are then filed under every other clip's name."""
    count, out = 50 if args.quick else 5000, scratch / "out"
    folder = recorder(args.work, scratch / "in", count, (320, 180), 100)
    run(batch(folder / "0.mp4", out))
    plan = Batch(out, VideoJob(""))
    (first,), *others = records.keyed(plan, [[c] for c in find_clips([str(folder)], out).clips])
    result = records.finished(plan, first)
    assert result
    for (clip,) in others:
        shutil.copytree(out / first.name, out / clip.name, copy_function=os.link)
        records.save(plan, clip, result)
    before = finished_clips(out)
    at_most(f"A second run over {count} finished clips", run(batch(folder, out)).seconds, 10, " s")
    page = f"its page is {(out / 'index.html').stat().st_size / 1e6:.1f} MB"
    holds("  none redone", before == finished_clips(out), page)


ROWS = {row.__name__: row for row in (speed, kills, rerun)}


def main(argv: list[str]) -> None:
    parser = inputs.section_parser(__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--clips", type=int, default=100, help="for the speed row (default 100)")
    args = parser.parse_args(argv)
    for row in args.rows:
        with tempfile.TemporaryDirectory() as scratch:
            ROWS[row](args, Path(scratch))


if __name__ == "__main__":
    main(sys.argv[1:])
