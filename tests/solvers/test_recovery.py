"""What the papers prove, on planted problems."""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from tests.support.planted import noise, planted, relative_error, with_outlier_columns
from vidrpca.solvers import outlier_pursuit, pcp, solve, sqrt_pcp, stable_pcp


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize("shape", [(100, 100), (300, 300), (400, 120), (120, 400)])
def test_pcp_recovers_a_planted_matrix(device, random, shape):
    low_rank, sparse = planted(shape, 5, random)
    result = pcp(low_rank + sparse, tol=1e-8, device=device)
    assert result.rank == 5
    assert relative_error(result.low_rank, low_rank) < 1e-6


def test_pcp_fills_in_missing_entries(device, random):
    low_rank, sparse = planted((120, 120), 3, random, share=0.05)
    seen = random.random(low_rank.shape) < 0.7
    matrix = np.where(seen, low_rank + sparse, np.nan)
    result = pcp(matrix, observed=seen, tol=1e-8, device=device)
    assert relative_error(result.low_rank, low_rank) < 1e-6


@pytest.mark.parametrize("kind", ["Gaussian", "uniform", "Poisson 3"])
def test_sqrt_pcp_error_is_linear_in_the_noise(device, random, kind):
    low_rank, sparse = planted((100, 100), 3, random)
    unit = noise(kind, 1, low_rank.shape, random)
    results = [sqrt_pcp(low_rank + sparse + s * unit, device=device) for s in (0.001, 0.002)]
    small, large = (relative_error(result.low_rank, low_rank) for result in results)
    assert large / small == pytest.approx(2, rel=0.1)


def test_sqrt_pcp_solves_constrained_stable_pcp_at_its_own_noise(device, random):
    matrix = sum(planted((80, 50), 3, random)) + random.normal(0, 0.005, (80, 50))
    root = sqrt_pcp(matrix, tol=1e-9, device=device)
    stable = stable_pcp(matrix, delta=np.linalg.norm(root.noise), tol=1e-9, device=device)
    assert relative_error(stable.low_rank, root.low_rank) < 1e-3
    assert np.linalg.norm(stable.noise) <= np.linalg.norm(root.noise) * (1 + 1e-12)
    assert 0.5 < (stable.sparse == 0).mean() < 0.95


@pytest.mark.parametrize("method", ["sqrt-pcp", "stable-pcp", "pcp", "outlier-pursuit"])
@pytest.mark.parametrize("scale", [1e-8, 1e8, 1e-200, 1e200])
def test_scaling_the_matrix_scales_the_answer(device, random, method, scale):
    matrix = sum(planted((60, 30), 2, random)) + random.normal(0, 0.005, (60, 30))
    plain, scaled = (solve(method, m, device=device) for m in (matrix, scale * matrix))
    assert relative_error(scaled.low_rank / scale, plain.low_rank) < 1e-5


@pytest.mark.parametrize("level", ["sigma", "delta"])
def test_stable_pcp_without_noise_is_pcp(random, level):
    matrix = sum(planted((40, 30), 2, random))
    np.testing.assert_array_equal(stable_pcp(matrix, **{level: 0}).low_rank, pcp(matrix).low_rank)


@pytest.mark.parametrize("shape", [(200, 200), (3000, 40)])
@pytest.mark.parametrize("sigma", [0.0005, 0.003, 0.03])
def test_the_noise_level_is_estimated(random, shape, sigma):
    matrix = sum(planted(shape, 3, random)) + 5 + random.normal(0, sigma, shape)
    assert stable_pcp(matrix, tol=0.1).weights["sigma"] == pytest.approx(sigma, rel=0.25)


@pytest.mark.parametrize("shape", [(200, 200), (600, 100), (100, 300)])
@pytest.mark.parametrize("share", [0, 0.1, 0.5])
def test_outlier_pursuit_finds_the_outliers_and_the_subspace(device, random, shape, share):
    matrix, basis, outliers = with_outlier_columns(shape, 5, share, random)
    result = outlier_pursuit(matrix.astype(np.float32), device=device)
    np.testing.assert_array_equal(result.outliers, outliers)
    assert result.rank == 5
    np.testing.assert_allclose(result.basis @ result.basis.T, basis @ basis.T, atol=1e-5)
    distances = np.linalg.norm(matrix - basis @ (basis.T @ matrix), axis=0)
    np.testing.assert_allclose(result.scores, distances, atol=1e-3)


def test_outlier_pursuit_finds_outliers_among_noisy_columns(device, random):
    matrix, _, outliers = with_outlier_columns((200, 100), 3, 0.2, random)
    result = outlier_pursuit(matrix + random.normal(0, 0.1, matrix.shape), device=device)
    np.testing.assert_array_equal(result.outliers, outliers)


def test_one_column_is_no_outlier(device):
    result = outlier_pursuit(np.arange(9.0)[:, None], device=device)
    assert result.outliers.size == 0
    np.testing.assert_allclose(result.sparse, 0, atol=1e-3)


def test_diagnostics_of_a_flat_matrix_with_one_spike():
    matrix = np.ones((50, 20))
    matrix[3, 4] = 30
    flat = outlier_pursuit(matrix, tol=1e-9).diagnostics()
    assert flat.left_incoherence == pytest.approx(1, rel=0.2)
    assert flat.ambiguity == pytest.approx(1)
    assert pcp(np.eye(1, 40).reshape(8, 5), lam=2).diagnostics()[:2] == pytest.approx((8, 5))
    assert pcp(np.zeros((4, 3))).diagnostics() == (0, 0, 0)


def test_the_answer_does_not_depend_on_the_number_of_threads(random):
    matrix = sum(planted((40_000, 20), 2, random)).astype(np.float32)
    with threadpool_limits(1):
        alone = sqrt_pcp(matrix)
    with threadpool_limits(3):
        np.testing.assert_array_equal(sqrt_pcp(matrix).low_rank, alone.low_rank)
