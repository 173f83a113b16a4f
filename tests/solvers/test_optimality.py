"""Every model reaches the optimum, by its own certificate and by another solver."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import duality
from tests.support.planted import planted
from vidrpca.solvers import ConvergenceWarning


def noisy(shape, seed=0, rank=2):
    random = np.random.default_rng(seed)
    return sum(planted(shape, rank, random)) + random.normal(0, 0.01, shape)


def assert_certified(model, matrix, observed=None, tol=1e-4, **options):
    options |= {} if observed is None else {"observed": observed}
    result = model(matrix, tol=tol, **options)
    assert result.converged
    assert -1e-12 <= duality.gap(model.method, matrix, result, observed) <= result.gap + 1e-12
    assert result.gap <= tol
    seen = np.ones(matrix.shape, bool) if observed is None else observed
    parts = result.low_rank + result.sparse + result.noise
    scale = np.abs(matrix[seen].astype(float)).max()
    np.testing.assert_allclose(parts[seen], matrix[seen], rtol=0, atol=1e-6 * scale)
    return result


def cvxpy_optimum(method, weights, matrix, seen):
    cp = pytest.importorskip("cvxpy")
    low_rank, sparse = cp.Variable(matrix.shape), cp.Variable(matrix.shape)
    noise = cp.multiply(seen, np.where(seen, matrix, 0) - low_rank - sparse)
    sizes = cp.norm(sparse, axis=0) if method == "outlier-pursuit" else cp.abs(sparse)
    cost, limits = cp.normNuc(low_rank) + weights["lam"] * cp.sum(sizes), []
    if method == "sqrt-pcp":
        cost += weights["mu"] * cp.norm(noise, "fro")
    elif "mu" in weights:
        cost += weights["mu"] / 2 * cp.sum_squares(noise)
    else:
        limits = [cp.norm(noise, "fro") <= weights["delta"] if "delta" in weights else noise == 0]
    return cp.Problem(cp.Minimize(cost), limits).solve(solver=cp.CLARABEL)


@pytest.mark.parametrize("shape", [(14, 8), (7, 12)])
def test_objective_equals_cvxpy(model, shape):
    matrix = noisy(shape)
    result = assert_certified(model, matrix, tol=1e-7)
    optimum = cvxpy_optimum(model.method, result.weights, matrix, np.ones(shape, bool))
    assert result.objective == pytest.approx(optimum, rel=1e-6)


@pytest.mark.parametrize("shape", [(14, 8), (7, 12)])
def test_objective_equals_cvxpy_with_missing_entries(entrywise, shape):
    matrix, seen = noisy(shape), np.random.default_rng(1).random(shape) < 0.8
    matrix[~seen] = np.nan
    result = assert_certified(entrywise, matrix, seen, tol=1e-7)
    assert not result.sparse[~seen].any() and not result.dual[~seen].any()
    optimum = cvxpy_optimum(entrywise.method, result.weights, matrix, seen)
    assert result.objective == pytest.approx(optimum, rel=1e-6)


AWKWARD = {
    "one entry": lambda: np.array([[3.0]]),
    "one row": lambda: noisy((1, 30)),
    "one column": lambda: noisy((30, 1)),
    "zero": lambda: np.zeros((9, 5)),
    "constant": lambda: np.full((40, 6), 7.0, np.float32),
    "large and constant": lambda: np.ones((300, 300), np.float32),
    "tall and constant": lambda: np.full((60_000, 2), 0.1, np.float32),
    "one spike": lambda: np.eye(1, 60_000, 31).reshape(-1, 6),
    "identity": lambda: np.eye(12),
    "exactly low-rank": lambda: planted((60, 20), 3, np.random.default_rng(0))[0],
    "uint8": lambda: (128 + 400 * noisy((50, 20))).astype(np.uint8),
    "int64": lambda: (100 * noisy((20, 20))).astype(np.int64),
    "bool": lambda: noisy((20, 30)) > 0,
    "float16": lambda: noisy((20, 10)).astype(np.float16),
    "big-endian": lambda: noisy((20, 10)).astype(">f4"),
    "Fortran order": lambda: np.asfortranarray(noisy((30, 10))),
    "strided": lambda: noisy((60, 30))[::-2, ::3],
    "large offset": lambda: (1000 + noisy((400, 30))).astype(np.float32),
    "many blocks": lambda: noisy((30_000, 20)).astype(np.float32),
    "many columns": lambda: noisy((300, 280), rank=5).astype(np.float32),
    "many columns of full rank": lambda: noisy((270, 260), rank=200).astype(np.float32),
    "very wide": lambda: noisy((10, 20_000)).astype(np.float32),
}


@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_matrices_are_solved_and_left_unchanged(model, kind):
    matrix = AWKWARD[kind]()
    matrix.flags.writeable = kind != "exactly low-rank"
    before = matrix.copy()
    result = assert_certified(model, matrix)
    np.testing.assert_array_equal(matrix, before)
    assert result.rank == len(result.singular_values)
    rebuilt = result.low_rank @ result.right_vectors
    lengths = np.linalg.norm(rebuilt.astype(float), axis=0)
    np.testing.assert_allclose(lengths, result.singular_values, atol=1e-4 * result.objective)


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    shape=st.tuples(st.integers(1, 30), st.integers(1, 30)),
    seed=st.integers(0, 1000),
    offset=st.sampled_from([0, 1, 100]),
    exponent=st.integers(-20, 20),
    dtype=st.sampled_from([np.float32, np.float64]),
    share=st.sampled_from([1, 1, 0.6]),
)
def test_any_matrix_is_certified(model, shape, seed, offset, exponent, dtype, share):
    unit = 10.0**exponent
    matrix = ((noisy(shape, seed) + offset) * unit).astype(dtype)
    seen = np.random.default_rng(seed).random(shape) < share
    masked = model.method != "outlier-pursuit" and seen.any() and share < 1
    levels = {k: v * unit for k, v in model.keywords.items() if k in ("sigma", "delta")}
    assert_certified(model, matrix, seen if masked else None, **levels)


@pytest.mark.parametrize("shape", [(40, 30), (300, 280)])
def test_running_out_of_iterations_warns_with_a_true_gap(model, shape):
    matrix = noisy(shape)
    with pytest.warns(ConvergenceWarning) as caught:
        result = model(matrix, max_iterations=2, tol=1e-8)
    assert not result.converged and result.iterations == 2
    assert f"{result.gap:.2e}" in str(caught[0].message)
    assert duality.gap(model.method, matrix, result) == pytest.approx(result.gap, rel=1e-6)


def test_a_tight_tolerance_moves_float32_to_float64(model):
    matrix = noisy((40, 30)).astype(np.float32)
    assert model(matrix).low_rank.dtype == np.float32
    assert assert_certified(model, matrix, tol=1e-8).low_rank.dtype == np.float64


@pytest.mark.parametrize("shape", [(300, 40), (40, 300)])
def test_a_warm_start_at_the_answer_is_quicker(model, shape):
    matrix = noisy(shape)
    cold = model(matrix, tol=1e-6)
    warm = assert_certified(model, matrix, tol=1e-5, warm_start=cold)
    assert warm.iterations <= 3 < cold.iterations


def test_carried_columns_may_move_repeat_and_be_new(model):
    matrix = noisy((300, 50))
    earlier = model(matrix[:, :40])
    kept = [*range(39, 9, -1), 12]
    later = matrix[:, [*kept, *range(40, 50)]]
    assert_certified(model, later, warm_start=earlier.carried(kept + [-1] * 10))


@pytest.mark.parametrize("scale", [1e-30, 0, 1e30])
def test_a_warm_start_from_unrelated_data_does_no_harm(model, scale):
    unrelated = model((scale * noisy((60, 20), seed=1)).astype(np.float32))
    assert_certified(model, noisy((60, 20)).astype(np.float32), warm_start=unrelated)
