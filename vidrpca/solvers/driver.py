"""From a posed problem and a model to a result."""

from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from vidrpca.solvers.certificate import Certificate
from vidrpca.solvers.engine import Engine
from vidrpca.solvers.models import Model
from vidrpca.solvers.outliers import find_outliers
from vidrpca.solvers.problem import Problem, reachable_gap
from vidrpca.solvers.result import Decomposition, WarmStart
from vidrpca.solvers.start import start
from vidrpca.solvers.steps import Iterate
from vidrpca.solvers.storage.choice import of_kind
from vidrpca.solvers.watching import Callback, Watcher
from vidrpca.solvers.workspace import Block, Workspace

_MOST_ROUGH_ITERATIONS = 300  # in case float32 cannot hold what matters of D


class Course(NamedTuple):
    """The arguments of a solve that are not its problem's or its model's."""

    tol: float
    max_iterations: int
    warm_start: Decomposition | WarmStart | None
    callback: Callback | None
    progress: bool


def decompose(
    problem: Problem, model: Model, weights: dict[str, float], course: Course
) -> Decomposition:
    if course.max_iterations < 1:
        raise ValueError(f"max_iterations must be at least 1, not {course.max_iterations}")
    with closing(Watcher(course.callback, course.progress, course.tol, problem.unit)) as watcher:
        engine, proof = _solved(problem, model, course, watcher)
        watcher.report(engine.iterations, proof)
    work, storage = engine.work, problem.storage
    _split(work, engine.iterate, model.noise_bound(), proof, problem.unit)
    values = storage.loaded(engine.shrinkage.values[::-1] * problem.unit)
    vectors = storage.loaded(engine.shrinkage.right[:, ::-1])
    arrays = {"singular_values": values, "right_vectors": vectors}
    if problem.transposed or not model.entrywise:
        long_vectors = storage.times(work.dual, vectors / values)
        if problem.transposed:
            arrays["right_vectors"] = storage.array(long_vectors)
        if not model.entrywise:
            arrays |= find_outliers(problem, vectors, long_vectors)
    parts = {"low_rank": work.dual, "sparse": work.sparse, "noise": work.state}
    for name, matrix in (parts | {"dual": work.best_dual}).items():
        arrays[name] = problem.turned(storage.array(matrix))
    delivered: dict[str, Any] = {
        name: of_kind(array, problem.given, storage.device) for name, array in arrays.items()
    }
    return Decomposition(
        objective=proof.primal * problem.unit,
        gap=proof.gap,
        converged=proof.gap <= course.tol,
        stopped=engine.stopped,
        iterations=engine.iterations,
        rank=len(values),
        weights=weights,
        rho=engine.rho / problem.unit,
        **delivered,
    )


def _solved(
    problem: Problem, model: Model, course: Course, watcher: Watcher
) -> tuple[Engine, Certificate]:
    """A float64 problem is iterated in float32, which is twice as fast, as far as that reaches."""
    storage, data, warm = problem.storage, problem.data, course.warm_start
    if isinstance(warm, Decomposition):
        warm = warm.carried(np.arange(warm.low_rank.shape[1]))
    rough_tol = max(course.tol, reachable_gap(data.shape[1]))
    rough = data.dtype == np.float64 and (warm is None or rough_tol == course.tol)
    if rough:
        data = storage.made(np.positive, data.shape[1], np.float32, data)
    state, rho, is_warm = start(problem, data, model, warm)
    engine = Engine(Workspace(storage, data, problem.observed, state), model, rho, is_warm)
    del data, state  # the workspace frees them as it goes
    if rough:
        engine.run(rough_tol, min(course.max_iterations, _MOST_ROUGH_ITERATIONS), watcher)
        engine.promote(problem.data)
    return engine, engine.run(course.tol, int(course.max_iterations), watcher)


def _split(
    work: Workspace, iterate: Iterate, noise_bound: float, proof: Certificate, unit: float
) -> None:
    """Leave S in `sparse`, Z in `state`, L in `dual` and Y in `best_dual`, in D's units."""
    work.sparse = work.reflection
    split = partial(_split_block, iterate, noise_bound, proof.dual_scale, unit)
    work.sweep(split, "sparse", "dual", "best_dual", *["state"] * bool(noise_bound))
    if not noise_bound:  # untouched zeros take no memory
        work.state = None
        work.state = work.storage.zeros(work.data.shape, work.data.dtype)


def _split_block(
    iterate: Iterate, noise_bound: float, dual_scale: float, unit: float, block: Block
) -> None:
    xp, dual = block.device.xp, block.best_dual
    low_rank = iterate.low_rank(block, block.dual)
    parts = [low_rank, sparse := xp.subtract(block.data, low_rank, out=block.sparse)]
    if block.observed is not None:
        sparse *= block.observed
    if noise_bound:
        parts.append(noise := xp.clip(sparse, -noise_bound, noise_bound, out=block.state))
        sparse -= noise
    dual *= dual_scale
    if unit != 1:
        for part in parts:
            part *= unit
