"""√PCP's error against its weight μ = c·√n₂. The default is c = 1/√2."""

import numpy as np

from scripts.papers import presentation
from tests.support.planted import noise, planted
from vidrpca.solvers import sqrt_pcp

FACTORS = (0.5, 0.6, 0.65, 0.5**0.5, 0.75, 0.8, 0.9, 1.0)
CASES = ((200, 10, 0.005), (200, 10, 0.01), (200, 20, 0.01), (400, 40, 0.01))


def errors(side: int, rank: int, sigma: float) -> list[float]:
    """‖(L − L₀, S − S₀)‖_F at each c, over the least of them."""
    random = np.random.default_rng(0)
    low_rank, sparse = planted((side, side), rank, random)
    matrix = (low_rank + sparse + noise("Gaussian", sigma, sparse.shape, random)).astype(np.float32)
    found, result = [], None
    for factor in FACTORS:
        result = sqrt_pcp(matrix, mu=factor * side**0.5, warm_start=result)
        found.append(np.linalg.norm([result.low_rank - low_rank, result.sparse - sparse]))
    return [float(error / min(found)) for error in found]


def main() -> None:
    args = presentation.arguments(__doc__)
    figure, (axis,) = presentation.panels(1)
    lines = []
    for case in CASES:
        name, found = "n = {}, rank {}, σ = {}".format(*case), errors(*case)
        lines.append([name, *(f"{error:.2f}" for error in found)])
        axis.plot(FACTORS, found, marker=".", label=name)
    axis.axvline(0.5**0.5, color="grey", linestyle=":")
    axis.set(xlabel="c", ylabel="error of (L, S), over the least")
    axis.legend(fontsize="small")
    presentation.table(["Problem", *(f"c = {factor:.2f}" for factor in FACTORS)], lines)
    presentation.save(figure, args.plots, "mu")


if __name__ == "__main__":
    main()
