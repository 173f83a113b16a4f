"""The solvers' speed, accuracy and memory, each beside its peer and target.

Peers get float64 and their own defaults. The `paper` row takes minutes, nearly all of them the
paper's ADMM. The peers are the extra `vidrpca[peers]`.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any

import numpy as np

from scripts.baselines import paper_admm
from scripts.benchmarks.common import inputs
from scripts.benchmarks.common.figures import at_least, at_most, holds, show
from scripts.benchmarks.common.measure import run
from scripts.papers import yale as paper_faces
from tests.support import duality
from tests.support.planted import luma, planted, relative_error, with_outlier_columns, yale
from vidrpca.core.frames import Array
from vidrpca.solvers import outlier_pursuit, pcp, sqrt_pcp

# Prints the growth of the peak resident memory over a solve, in matrices.
_MEMORY = """
import resource, sys, numpy as np
from vidrpca.solvers import solve
method, rows, columns, rank = sys.argv[1], *map(int, sys.argv[2:])
def made(rows, columns):
    random = np.random.default_rng(0)
    d = random.random((rows, rank), "f") @ random.random((rank, columns), "f")
    d.ravel()[random.integers(d.size, size=d.size // 50)] = 0
    return d
solve(method, made(3000, 300), tol=0.1)
d = made(rows, columns)
before = int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()
solve(method, d, tol=0.01, max_iterations=40)
print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 - before) / d.nbytes)
"""


def timed(call: Callable[[], Any], repeats: int = 1) -> tuple[Any, float]:
    """The call's result, and its median time."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - started)
    return result, statistics.median(times)


def pcp_objective(matrix: Array, low_rank: Array) -> float:
    weights = {"lam": max(matrix.shape) ** -0.5}
    return duality.objective("pcp", weights, matrix, low_rank, matrix - low_rank, np.True_)


def pyrpca(matrix: Array) -> Array:
    from pyrpca import rpca_pcp_ialm

    return rpca_pcp_ialm(matrix, max(matrix.shape) ** -0.5, verbose=False)[0]


def rpca(matrix: Array) -> Array:
    from rpca import RobustPCA

    rank = max(min(matrix.shape) // 20, 9) + 1  # it must be told; one more for its centring
    with redirect_stdout(None):
        fitted = RobustPCA(n_components=rank, verbose=False).fit(matrix)
    return fitted.low_rank_ + fitted.mean_


def skpcp(matrix: Array) -> Array:
    from skpcp import PCP

    return PCP().fit(matrix).low_rank_


def sporco(matrix: Array) -> Array:
    from sporco.admm.rpca import RobustPCA

    return RobustPCA(matrix).solve()[0]


def tensorly(matrix: Array) -> Array:
    from tensorly.decomposition import robust_pca

    # It counts the nuclear norm once for each of the two unfoldings.
    return robust_pca(matrix, reg_E=2 * max(matrix.shape) ** -0.5, verbose=0)[0]


def paper(args: argparse.Namespace) -> None:
    matrix = paper_faces.with_noise(yale(args.data, 1), 20)
    double = matrix.astype(float)
    ours, single_time = timed(lambda: sqrt_pcp(matrix), 5)
    _, double_time = timed(lambda: sqrt_pcp(double), 5)
    most = 20 if args.quick else 5000
    (low_rank, sparse, count), theirs = timed(lambda: paper_admm.sqrt_pcp(double, most))
    detail = f"{single_time:.3f} s, {ours.iterations} iterations; {theirs:.1f} s, {count}"
    at_least("√PCP on Yale B01, σ = 20, against the paper", theirs / single_time, 1000, "×", detail)
    at_least("the same with ours in float64", theirs / double_time, 1000, "×")
    found = paper_admm.objective(matrix, ours.low_rank, ours.sparse)
    excess = found / paper_admm.objective(matrix, low_rank, sparse) - 1
    holds("objective at most 1e-4 above the paper's ADMM", excess <= 1e-4, f"{excess:+.1e}")


def against_pyrpca(name: str, matrix: Array, repeats: int, target: float) -> None:
    """Both get float64."""
    double = matrix.astype(float)
    ours, our_time = timed(lambda: pcp(double), repeats)
    low_rank, theirs = timed(lambda: pyrpca(double))
    excess = pcp_objective(matrix, low_rank) / ours.objective - 1
    detail = (
        f"{our_time:.2f} s, {ours.iterations} iterations; "
        f"{theirs:.1f} s, objective {excess:+.1e} from ours"
    )
    at_least(f"PCP on {name}, against pyrpca", theirs / our_time, target, detail=detail)


def pcp_faces(args: argparse.Namespace) -> None:
    against_pyrpca("Yale B01", yale(args.data, 1), 5, 15)


def pcp_video(args: argparse.Namespace) -> None:
    matrix = luma(args.data / "labelled/highway.mp4", 600, 20 if args.quick else 200)
    against_pyrpca("200 frames at 320×240", matrix, 1, 12)


def pcp_noisy(args: argparse.Namespace) -> None:
    side, random = 100 if args.quick else 400, np.random.default_rng(0)
    clean = sum(planted((side, side), side // 20, random))
    for sigma in 1e-4, 1e-3, 1e-2:
        matrix = clean + random.normal(0, sigma, clean.shape)
        against_pyrpca(f"a planted {side}×{side} with noise of {sigma:g}", matrix, 3, 2)


def pcp_square(args: argparse.Namespace) -> None:
    side = 300 if args.quick else 1000
    true, sparse = planted((side, side), side // 20, np.random.default_rng(0))
    matrix = true + sparse
    low_rank, theirs = timed(lambda: pyrpca(matrix))
    their_error = relative_error(low_rank, true)
    for tol in 1e-5, 1e-6, 1e-7, 1e-8, 1e-9:  # the loosest that is as exact as pyrpca
        ours, our_time = timed(lambda tol=tol: pcp(matrix, tol=tol), 3)
        if (error := relative_error(ours.low_rank, true)) <= their_error:
            break
    detail = f"{our_time:.2f} s, error {error:.1e}, {tol=:g}; {theirs:.1f} s, {their_error:.1e}"
    at_least("PCP on 1000×1000, rank 50, against pyrpca", theirs / our_time, 5, detail=detail)


def recovery(args: argparse.Namespace) -> None:
    random, sides = np.random.default_rng(0), (200,) if args.quick else (200, 1000)
    errors = []
    for shape in [(side, side) for side in sides] + [(500, 500), (2000, 200), (200, 2000)]:
        true, sparse = planted(shape, min(shape) // 20, random)
        errors.append(relative_error(pcp(true + sparse, tol=1e-8).low_rank, true))
    holds("planted PCP at tol=1e-8: error of L ≤ 1e-6", max(errors) <= 1e-6, f"{max(errors):.1e}")
    for side in sides:
        exact = []
        for share in 0.1, 0.2, 0.3, 0.4, 0.5:
            matrix, _, outliers = with_outlier_columns((side, side), side // 20, share, random)
            result = outlier_pursuit(matrix)
            exact.append(result.rank == side // 20 and np.array_equal(result.outliers, outliers))
        holds(f"Outlier Pursuit exact at n = {side}, 10% to 50% outliers", all(exact))


def errors(args: argparse.Namespace) -> None:
    for row, found in paper_faces.errors(yale(args.data, 1)).items():
        worst = max(abs(a / b - 1) for a, b in zip(found, paper_faces.REFERENCE[row], strict=True))
        detail = "; the paper: ".join(map(paper_faces.listed, (found, paper_faces.PAPER[1][row])))
        at_most(f"Yale B01, {row}: from the reference errors", 100 * worst, 2, "%", detail)


def memory(args: argparse.Namespace) -> None:
    shapes = [(200_000, 64, 3)] + [(64, 200_000, 3), (2000, 2000, 20)] * (not args.quick)
    for shape in shapes:
        for method in "sqrt-pcp", "stable-pcp", "pcp", "outlier-pursuit":
            matrices = float(run([sys.executable, "-c", _MEMORY, method, *map(str, shape)]).stdout)
            at_most(f"memory beyond D, {method}, {shape[0]}×{shape[1]} float32", matrices, 6)


def peers(args: argparse.Namespace) -> None:
    side = 100 if args.quick else 400
    true, sparse = planted((side, side), side // 20, np.random.default_rng(0))
    matrix = yale(args.data, 1).astype(float)[:: 20 if args.quick else 1]
    best = pcp(matrix, tol=1e-6).objective

    def vidrpca(matrix: Array) -> Array:
        return pcp(matrix).low_rank

    for peer in vidrpca, pyrpca, rpca, skpcp, sporco, tensorly:
        peer(true[:50, :50] + sparse[:50, :50])  # imports
        low_rank, took = timed(lambda peer=peer: peer(matrix))
        detail = f"objective {pcp_objective(matrix, low_rank) / best - 1:.1e} above the optimum"
        show(f"{peer.__name__} on Yale B01", f"{took:.2f} s", "", detail)
        low_rank, took = timed(lambda peer=peer: peer(true + sparse))
        detail = f"error of L {relative_error(low_rank, true):.1e}"
        show(f"{peer.__name__} on a planted {side}×{side}", f"{took:.2f} s", "", detail)


def main() -> None:
    sections = paper, pcp_faces, pcp_video, pcp_noisy, pcp_square, recovery, errors, memory, peers
    rows = {section.__name__.replace("_", "-"): section for section in sections}
    parser = inputs.section_parser(__doc__)
    parser.add_argument("--rows", nargs="+", choices=rows, default=list(rows))
    args = parser.parse_args()
    for dtype in np.float32, np.float64:  # loads the kernels
        sqrt_pcp(np.random.default_rng(0).random((50, 20), dtype))
    for name in args.rows:
        rows[name](args)


if __name__ == "__main__":
    main()
