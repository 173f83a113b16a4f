"""Convex robust PCA with certificates: matrices in, decompositions out."""

from vidrpca.solvers.api import outlier_pursuit, pcp, solve, sqrt_pcp, stable_pcp
from vidrpca.solvers.result import ConvergenceWarning, Decomposition, WarmStart

__all__ = [
    "ConvergenceWarning",
    "Decomposition",
    "WarmStart",
    "outlier_pursuit",
    "pcp",
    "solve",
    "sqrt_pcp",
    "stable_pcp",
]
