"""Where Outlier Pursuit is exact, over the rank and the share of outliers, at n = 200."""

import numpy as np

from scripts.papers import presentation
from tests.support.planted import with_outlier_columns
from vidrpca.solvers import outlier_pursuit

SIDE = 200
RANKS = (2, 5, 10, 15, 20, 25, 30, 40)
SHARES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)
TRIALS = 3


def is_exact(rank: int, share: float, trial: int) -> bool:
    """Whether the rank, the subspace and the set of outliers are all found."""
    random = np.random.default_rng(trial)
    matrix, basis, outliers = with_outlier_columns((SIDE, SIDE), rank, share, random)
    result = outlier_pursuit(matrix)
    return (
        result.rank == rank
        and np.array_equal(result.outliers, outliers)
        and np.allclose(result.basis @ result.basis.T, basis @ basis.T, rtol=0, atol=1e-6)
    )


def main() -> None:
    args = presentation.arguments(__doc__)
    counts = [
        [sum(is_exact(rank, share, trial) for trial in range(TRIALS)) for share in SHARES]
        for rank in RANKS
    ]
    shares = [f"{share:.0%}" for share in SHARES]
    presentation.table(["Rank", *shares], ([r, *row] for r, row in zip(RANKS, counts, strict=True)))
    figure, (axis,) = presentation.panels(1)
    axis.imshow(counts, cmap="gray", origin="lower", vmin=0, vmax=TRIALS, aspect="auto")
    axis.set_xticks(range(len(SHARES)), shares)
    axis.set_yticks(range(len(RANKS)), map(str, RANKS))
    axis.set(xlabel="share of outliers", ylabel="rank", title="Exact in every trial: white")
    presentation.save(figure, args.plots, "outliers")


if __name__ == "__main__":
    main()
