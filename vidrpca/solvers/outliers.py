"""Reading Outlier Pursuit's answer: the subspace, and the columns that lie outside it."""

from dataclasses import replace

import numpy as np

from vidrpca.solvers.problem import Problem
from vidrpca.solvers.result import Decomposition


def with_outliers(result: Decomposition, problem: Problem, tol: float) -> Decomposition:
    xp = problem.device.xp
    data = problem.turned(problem.data)
    basis = result.low_rank @ (result.right_vectors / result.singular_values).astype(data.dtype)
    scores = xp.linalg.norm(data - basis @ (basis.T @ data), axis=0) * problem.unit
    return replace(
        result, basis=basis, scores=scores, outliers=np.flatnonzero(scores > 3 * np.median(scores))
    )
