"""The solvers and the exact command on a GPU, each figure beside its target. Needs CuPy."""

import json
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

import cupy
import numpy as np

from scripts.baselines import paper_admm
from scripts.benchmarks.common import inputs
from scripts.benchmarks.common.figures import at_least, at_most, holds, show
from scripts.benchmarks.common.measure import VIDRPCA, run, seconds
from tests.support import duality
from tests.support.planted import luma
from vidrpca.core.frames import Array
from vidrpca.solvers import TOL, models, solve, sqrt_pcp
from vidrpca.solvers.engine import Engine
from vidrpca.solvers.problem import pose
from vidrpca.solvers.start import start
from vidrpca.solvers.workspace import Workspace

CLIP = "video/plaza_1080p.mp4"
PASSES = {"shrink": 2, "relax and reflect": 5, "Gram matrix": 1}
"""How many matrices each step of an iteration reads or writes, at the least."""


def timed(call: Callable[[], object]) -> float:
    """Seconds until the GPU has finished."""
    device = cupy.cuda.Device()
    device.synchronize()
    return seconds(lambda: (call(), device.synchronize()))


def median_time(call: Callable[[], object], repeats: int) -> float:
    return statistics.median(timed(call) for _ in range(repeats))


def plain_admm(matrix: Array, target: float, most: int) -> int:
    """The √PCP paper's ADMM in CuPy and float32, until its objective is at most `target`."""
    d = cupy.asarray(matrix)
    lam, mu = len(d) ** -0.5, (d.shape[1] / 2) ** 0.5
    for count, (low_rank, _, sparse, _, values) in enumerate(paper_admm.iterates(d), 1):
        if count % 10 == 0:
            rest = cupy.linalg.norm(d - low_rank - sparse)
            value = values.sum() + lam * abs(sparse).sum(dtype=float) + mu * rest
            if value <= target or count >= most:
                break
    low_rank.get(), sparse.get()
    return count


def speed(matrix: Array, most: int) -> None:
    sqrt_pcp(matrix[:5000], device="cuda")  # compiles the kernels
    first = timed(lambda: sqrt_pcp(matrix, device="cuda"))
    ours = median_time(lambda: sqrt_pcp(matrix, device="cuda"), 5)
    result = sqrt_pcp(matrix, device="cuda")
    detail = f"{result.iterations} iterations; the first call took {first:.2f} s"
    at_most("√PCP on 64 frames of 1080p luma, with transfers", ours, 0.5, " s", detail)
    resident = cupy.asarray(matrix)
    show("the same from and to CuPy", f"{median_time(lambda: sqrt_pcp(resident), 5):.2f} s")
    counts = []
    target = result.objective * (1 - result.gap) / (1 - TOL)
    theirs = timed(lambda: counts.append(plain_admm(matrix, max(target, result.objective), most)))
    ending = "stopped short of the gap" if counts[0] >= most else "to the same gap"
    detail = f"{theirs:.1f} s, {counts[0]} iterations, {ending}"
    at_least("against the paper's ADMM in CuPy, with a full SVD", theirs / ours, 20, detail=detail)


def traffic(matrix: Array) -> None:
    with pose(matrix, None, TOL, "cuda") as problem:
        data = problem.data
        model = models.SqrtPcp(len(matrix) ** -0.5, (matrix.shape[1] / 2) ** 0.5)
        spare = cupy.empty_like(data)
        copies = median_time(lambda: [cupy.copyto(spare, data) for _ in range(20)], 5)
        copy = 2 * data.nbytes / copies
        state, rho, _ = start(problem, data, model, None)
        engine = Engine(Workspace(problem.storage, data, None, state), model, rho, False)
        engine.run(TOL, 20, lambda *_: False)
        step = median_time(lambda: engine.step(TOL), 25)
    moved = sum(PASSES.values()) * data.nbytes / step
    detail = f"{1e3 * step:.2f} ms, {moved / 1e12:.2f} of {20 * copy / 1e12:.2f} TB/s"
    at_least("an iteration's traffic, against a copy's", 100 * moved / (20 * copy), 50, "%", detail)


def gaps(matrix: Array) -> None:
    delta = {"delta": 2 * matrix.size**0.5}
    names = "sqrt-pcp", "stable-pcp", "stable-pcp", "pcp", "outlier-pursuit"
    for method, options in zip(names, ({}, {}, delta, {}, {}), strict=True):
        result = solve(method, matrix, device="cuda", **options)
        gap = duality.gap(method, matrix, result)
        name = f"{method}{', constrained' * bool(options)}: gap on the CPU in float64 ≤ {TOL:g}"
        holds(name, gap <= TOL, f"{gap:.2e}, {result.iterations} iterations")


def command(video: Path, *options: str) -> tuple[float, dict[str, float]]:
    """Frames a second, and the seconds of each stage."""
    with tempfile.TemporaryDirectory() as folder:
        bg, fg, report = (Path(folder) / name for name in ("bg.mp4", "fg.mp4", "run.json"))
        line = [*VIDRPCA, video, "--out", bg, fg, "--report", report, "--overwrite", *options]
        run([*line, "--end", "1"])  # compiles the kernels
        wall = run(line).seconds
        stages = json.loads(report.read_text())["seconds"]
    return inputs.frame_count(video) / wall, stages


def commands(video: Path) -> None:
    def listed(stages: dict[str, float]) -> str:
        return ", ".join(f"{name} {value:.1f} s" for name, value in stages.items())

    rate, stages = command(video, "--exact", "--device", "cuda")
    at_least("--exact --device cuda at 1080p, whole command", rate, 60, " fps", listed(stages))
    rate, stages = command(video)
    show("the default path on this machine's CPU", f"{rate:.0f} fps", "", listed(stages))


def main() -> None:
    sections = ["speed", "traffic", "gaps", "commands"]
    parser = inputs.section_parser(__doc__)
    parser.add_argument("--rows", nargs="+", choices=sections, default=sections)
    args = parser.parse_args()
    print(cupy.cuda.runtime.getDeviceProperties(0)["name"].decode())
    matrix = luma(args.data / CLIP, 0, 64)
    matrix = np.ascontiguousarray(matrix[::20]) if args.quick else matrix
    work = {
        "speed": lambda: speed(matrix, 20 if args.quick else 150),
        "traffic": lambda: traffic(matrix),
        "gaps": lambda: gaps(matrix),
        "commands": lambda: commands(args.data / CLIP),
    }
    for name in args.rows:
        work[name]()
        cupy.get_default_memory_pool().free_all_blocks()


if __name__ == "__main__":
    main()
