"""Convex robust PCA with certificates: matrices in, decompositions out."""

from vidrpca.solvers.devices.choice import open_device
from vidrpca.solvers.methods import (
    MAX_ITERATIONS,
    TOL,
    outlier_pursuit,
    pcp,
    solve,
    sqrt_pcp,
    stable_pcp,
    warn_unless_converged,
)
from vidrpca.solvers.result import ConvergenceWarning, Decomposition, WarmStart
from vidrpca.solvers.watching import Progress

__all__ = [
    "MAX_ITERATIONS",
    "TOL",
    "ConvergenceWarning",
    "Decomposition",
    "Progress",
    "WarmStart",
    "open_device",
    "outlier_pursuit",
    "pcp",
    "solve",
    "sqrt_pcp",
    "stable_pcp",
    "warn_unless_converged",
]
