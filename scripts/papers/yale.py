"""Errors of L and S on Yale B01 to B03 under added noise, beside the √PCP paper's."""

from collections.abc import Iterable

import numpy as np

from scripts.papers import presentation
from tests.support.planted import relative_error, yale
from vidrpca.core.frames import Array
from vidrpca.solvers import sqrt_pcp, stable_pcp

SIGMAS = (10, 20, 30, 40)
ROWS = ("√PCP, L", "√PCP, S", "StablePCP, L")
PAPER = {
    1: {
        "√PCP, L": (0.0481, 0.0863, 0.1250, 0.1613),
        "√PCP, S": (0.3823, 0.6117, 0.8421, 1.0692),
        "StablePCP, L": (0.0461, 0.0838, 0.1225, 0.1591),
    },
    2: {"√PCP, L": (0.0477, 0.0873, 0.1228, 0.1545)},
    3: {"√PCP, L": (0.0458, 0.0780, 0.1133, 0.1469)},
}
REFERENCE = {
    "√PCP, L": (0.0520, 0.0961, 0.1364, 0.1730),
    "√PCP, S": (0.3651, 0.6511, 0.9172, 1.1756),
    "StablePCP, L": (0.0491, 0.0930, 0.1337, 0.1703),
}
"""B01 by a separate plain NumPy solver, with the same L₀ and S₀ as here."""


def with_noise(matrix: Array, sigma: float) -> Array:
    """Gaussian noise, not clipped."""
    return matrix + sigma * np.random.default_rng(0).standard_normal(matrix.shape, np.float32)


def errors(matrix: Array, sigmas: Iterable[float] = SIGMAS) -> dict[str, list[float]]:
    """Relative errors at each σ, from the √PCP solution without added noise."""
    clean = sqrt_pcp(matrix)
    true_low_rank, true_sparse = clean.low_rank, clean.sparse
    found: dict[str, list[float]] = {row: [] for row in ROWS}
    for sigma in sigmas:
        noisy = with_noise(matrix, sigma)
        root, stable = sqrt_pcp(noisy), stable_pcp(noisy, sigma=sigma)
        found["√PCP, L"].append(relative_error(root.low_rank, true_low_rank))
        found["√PCP, S"].append(relative_error(root.sparse, true_sparse))
        found["StablePCP, L"].append(relative_error(stable.low_rank, true_low_rank))
    return found


def listed(values: Iterable[float]) -> str:
    return " ".join(f"{value:.4f}" for value in values)


def main() -> None:
    args = presentation.arguments(__doc__, data=True)
    figure, axes = presentation.panels(len(PAPER))
    lines = []
    for (subject, published), axis in zip(PAPER.items(), axes, strict=True):
        for row, found in errors(yale(args.data, subject), (0, *SIGMAS)).items():
            cells = [f"{value:.4f}" for value in found]
            for i, value in enumerate(published.get(row, ()), 1):
                cells[i] += f" ({value:.4f})"
            lines.append([f"B{subject:02}", row, *cells])
            if row.endswith("L"):
                axis.plot((0, *SIGMAS), found, marker=".", label=row)
        axis.plot(SIGMAS, published["√PCP, L"], "kx", label="√PCP, L, as published")
        axis.set(title=f"Yale B{subject:02}", xlabel="σ", ylabel="relative error")
    axes[0].legend()
    presentation.table(["Subject", "Error", *(f"σ = {sigma}" for sigma in (0, *SIGMAS))], lines)
    presentation.save(figure, args.plots, "faces")


if __name__ == "__main__":
    main()
