"""√PCP beside StablePCP on planted matrices: error against σ and against n, for five noises."""

import numpy as np

from scripts.papers import presentation
from tests.support.planted import NOISES, noise, planted
from vidrpca.solvers import sqrt_pcp, stable_pcp

SIGMAS = (0.0, 0.003, 0.006, 0.009, 0.012, 0.015)
SIDES = (200, 400, 600, 800, 1000)


def errors(kind: str, side: int, rank: int, sigma: float, trials: int) -> list[float]:
    """The root mean square over the trials of ‖L − L₀‖_F: by √PCP, and by StablePCP given σ."""
    squares = []
    for trial in range(trials):
        random = np.random.default_rng(trial)
        low_rank, sparse = planted((side, side), rank, random)
        matrix = (low_rank + sparse + noise(kind, sigma, sparse.shape, random)).astype(np.float32)
        results = sqrt_pcp(matrix), stable_pcp(matrix, sigma=sigma)
        squares.append([((result.low_rank - low_rank) ** 2).sum() for result in results])
    return np.sqrt(np.mean(squares, axis=0)).tolist()


def main() -> None:
    args = presentation.arguments(__doc__)
    figure, axes = presentation.panels(2)
    sweeps = (
        ("σ", SIGMAS, "n = 200, rank 10", lambda kind, sigma: errors(kind, 200, 10, sigma, 3)),
        ("n", SIDES, "σ = 0.01, rank 0.1n", lambda kind, n: errors(kind, n, n // 10, 0.01, 1)),
    )
    for (name, values, title, measure), axis in zip(sweeps, axes, strict=True):
        lines = []
        for i, kind in enumerate(NOISES):
            found = [measure(kind, value) for value in values]
            lines.append([kind, *(f"{root:.2f} / {stable:.2f}" for root, stable in found)])
            axis.plot(values, [pair[0] for pair in found], f"C{i}.-", label=kind)
            axis.plot(values, [pair[1] for pair in found], f"C{i}:")
        presentation.table(["Noise", *(f"{name} = {value:g}" for value in values)], lines)
        axis.set(title=title, xlabel=name, ylabel="error of L: √PCP (solid), StablePCP")
    axes[0].legend()
    axes[0].set_xticks(SIGMAS[::2])
    presentation.save(figure, args.plots, "simulations")


if __name__ == "__main__":
    main()
