"""√PCP on a matrix on disk and on a Dask cluster, against the same solve in memory. Needs Linux.

The matrix is 64 frames of 1080p luma, with later stretches of the clip stacked under them. The
`disk` row needs 24 GB of memory for its comparison, and 20 GB of disk.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

import dask.array
import numpy as np
from distributed import Client

from scripts.benchmarks.common import inputs
from scripts.benchmarks.common.figures import at_least, at_most, holds
from scripts.benchmarks.common.measure import run
from tests.support.planted import luma
from vidrpca.solvers import TOL, Progress, sqrt_pcp

CLIP, FRAMES = "video/plaza_1080p.mp4", 64
HEAP = 10**9
_SOLVE = """
import json, resource, sys, time, numpy as np, vidrpca
heap = int(sys.argv[2])
if heap:
    resource.setrlimit(resource.RLIMIT_DATA, (heap, heap))
D = np.load(sys.argv[1], mmap_mode="r" if heap else None)
vidrpca.sqrt_pcp(D[:5000])
started = time.perf_counter()
result = vidrpca.sqrt_pcp(D)
print(json.dumps([time.perf_counter() - started, result.gap, result.iterations]))
"""


def write_matrix(video: Path, path: Path, gigabytes: float) -> None:
    rows, top, first = int(gigabytes * 1e9 / 4 / FRAMES), 0, 0
    matrix = np.lib.format.open_memmap(path, "w+", np.float32, (rows, FRAMES))
    while top < rows:
        part = luma(video, first, FRAMES)[: rows - top]
        matrix[top : top + len(part)] = part
        top, first = top + len(part), first + FRAMES
    matrix.flush()


def disk(path: Path) -> None:
    (mapped, gap, iterations), (loaded, *_) = (
        json.loads(run([sys.executable, "-c", _SOLVE, path, str(heap)]).stdout)
        for heap in (HEAP, 0)
    )
    name = f"a {path.stat().st_size / 1e9:.2g} GB memmap with 1 GB of heap"
    holds(f"{name}: gap ≤ {TOL:g}", gap <= TOL, f"{gap:.1e}, {iterations} iterations")
    at_most(
        "  against the time in memory", mapped / loaded, 2, detail=f"{mapped:.0f} s; {loaded:.0f} s"
    )


def on_cluster(path: Path, workers: int, kill_at: int = 0) -> tuple[float, float]:
    """The seconds and the objective."""
    with Client(n_workers=workers, threads_per_worker=1, dashboard_address=None) as client:

        def kill(step: Progress) -> None:
            if step.iteration == kill_at:
                os.kill(min(client.run(os.getpid).values()), 9)

        matrix = _chunks(path, np.load(path, mmap_mode="r").shape)
        sqrt_pcp(matrix[:5000], tol=0.01)  # loads the kernels
        started = time.perf_counter()
        result = sqrt_pcp(matrix, callback=kill if kill_at else None)
        return time.perf_counter() - started, result.objective


def _chunks(path: Path, shape: tuple[int, ...]) -> dask.array.Array:
    """The workers read the file themselves."""

    def read(rows: np.ndarray) -> np.ndarray:
        return np.load(path, mmap_mode="r")[rows[0, 0] : rows[-1, 0] + 1].copy()

    rows = dask.array.arange(shape[0], chunks=1 << 17)[:, None]
    return rows.map_blocks(read, chunks=(rows.chunks[0], shape[1]), meta=np.empty((0, 0), "f"))


def cluster(path: Path) -> None:
    local = sqrt_pcp(np.load(path)).objective
    (one, _), (two, objective), (_, survived) = (
        on_cluster(path, *run) for run in [(1,), (2,), (2, 10)]
    )
    at_least("two Dask workers against one", one / two, 1.6, detail=f"{two:.1f} s; {one:.1f} s")
    for name, value in ("on two workers", objective), ("with a worker killed", survived):
        apart = abs(value / local - 1)
        holds(f"  {name}, the objective in memory to {TOL:g}", apart <= TOL, f"{apart:.0e}")


def main() -> None:
    sections = {"disk": (disk, 4.0), "cluster": (cluster, 0.5)}
    parser = inputs.section_parser(__doc__)
    parser.add_argument("--rows", nargs="+", choices=sections, default=list(sections))
    args = parser.parse_args()
    for section, gigabytes in map(sections.__getitem__, args.rows):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "D.npy"
            write_matrix(args.data / CLIP, path, 0.02 if args.quick else gigabytes)
            section(path)


if __name__ == "__main__":
    main()
