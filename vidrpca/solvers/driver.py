"""From a posed problem and a model to a result."""

from dataclasses import replace
from typing import Any

import numpy as np

from vidrpca.solvers.certificate import Certificate
from vidrpca.solvers.devices.choice import open_device
from vidrpca.solvers.devices.protocol import on_gpu
from vidrpca.solvers.engine import Engine
from vidrpca.solvers.models import Model
from vidrpca.solvers.outliers import with_outliers
from vidrpca.solvers.problem import Problem
from vidrpca.solvers.result import Decomposition, WarmStart
from vidrpca.solvers.start import start
from vidrpca.solvers.workspace import Workspace


def decompose(
    problem: Problem,
    model: Model,
    weights: dict[str, float],
    tol: float,
    max_iterations: int,
    warm_start: Decomposition | WarmStart | None,
) -> Decomposition:
    """Run the engine, in four matrices that become the four parts of the result."""
    if max_iterations < 1:
        raise ValueError(f"max_iterations must be at least 1, not {max_iterations}")
    if isinstance(warm_start, Decomposition):
        warm_start = warm_start.carried(np.arange(warm_start.low_rank.shape[1]))
    device, data = problem.device, problem.data
    with device.sweeping(data.shape) as sweep:
        matrices = (device.xp.empty_like(data) for _ in range(4))
        work = Workspace(device, sweep, data, problem.observed, *matrices)
        engine = Engine(work, model, *start(work, problem, model, warm_start))
        proof = engine.run(tol, int(max_iterations))
        _split_residual(work, model.noise_bound(), proof, problem.unit)
    values = engine.shrinkage.values[::-1] * problem.unit
    right = engine.shrinkage.right[:, ::-1]
    if problem.transposed:
        right = work.dual @ (right / values).astype(data.dtype)
    result = Decomposition(
        low_rank=problem.turned(work.dual),
        sparse=problem.turned(work.scratch),
        noise=problem.turned(work.state),
        dual=problem.turned(work.best_dual),
        objective=proof.primal * problem.unit,
        gap=proof.gap,
        converged=proof.gap <= tol,
        iterations=engine.iterations,
        rank=len(values),
        singular_values=values,
        right_vectors=right,
        weights=weights,
        rho=engine.rho / problem.unit,
    )
    return _delivered(result if model.entrywise else with_outliers(result, problem), problem)


def _delivered(result: Decomposition, problem: Problem) -> Decomposition:
    """The result with its arrays where D was."""
    if problem.from_gpu == on_gpu(problem.data):
        return result
    move = open_device("cuda").adopt if problem.from_gpu else problem.device.to_host
    arrays: dict[str, Any] = {k: move(v) for k, v in vars(result).items() if getattr(v, "ndim", 0)}
    return replace(result, **arrays)


def _split_residual(work: Workspace, noise_bound: float, proof: Certificate, unit: float) -> None:
    """Leave S in `scratch`, Z in `state`, L in `dual` and Y in `best_dual`, in D's units."""

    def split(rows: slice) -> int:
        sparse, noise = work.scratch[rows], work.state[rows]
        low_rank = work.device.xp.subtract(work.data[rows], sparse, out=work.dual[rows])
        if work.observed is not None:
            sparse *= work.observed[rows]
        if noise_bound:
            work.device.xp.clip(sparse, -noise_bound, noise_bound, out=noise)
            sparse -= noise
        work.best_dual[rows] *= proof.dual_scale
        if unit != 1:
            for part in sparse, noise, low_rank:
                part *= unit
        return 0

    if not noise_bound:  # untouched zeros take no memory
        work.state = work.device.xp.zeros(work.data.shape, work.data.dtype)
    work.sweep(split)
