"""Default weights, bad arguments and devices."""

import sys

import numpy as np
import pytest

from vidrpca.core.errors import VidrpcaError
from vidrpca.solvers import outlier_pursuit, pcp, solve, sqrt_pcp, stable_pcp

MATRIX = np.random.default_rng(0).random((16, 4))


@pytest.mark.parametrize("matrix", [MATRIX, MATRIX.T])
def test_default_weights_are_the_papers(matrix):
    assert sqrt_pcp(matrix).weights == pytest.approx({"lam": 1 / 4, "mu": 2**0.5})
    assert stable_pcp(matrix, sigma=0.5).weights["mu"] == pytest.approx(1 / 3)
    assert outlier_pursuit(matrix).weights["lam"] == pytest.approx(np.log(matrix.shape[1]) ** -0.5)
    seen = np.arange(64).reshape(matrix.shape) % 4 == 0
    assert pcp(matrix, observed=seen).weights["lam"] == pytest.approx(1 / 2)


@pytest.mark.parametrize(
    ("matrix", "options", "cause"),
    [
        (np.ones(5), {}, "shape"),
        (np.ones((2, 2, 2)), {}, "shape"),
        (np.ones((0, 3)), {}, "at least one entry"),
        ([["a", "b"]], {}, "real numbers"),
        (MATRIX * 1j, {}, "real numbers"),
        (np.where(MATRIX > 0.9, np.nan, MATRIX), {}, "NaN"),
        (np.where(MATRIX > 0.9, -np.inf, MATRIX), {}, "infinity"),
        (np.where(MATRIX > 0.9, np.nan, MATRIX), {"observed": MATRIX > 0.5}, "NaN"),
        (np.ma.masked_greater(MATRIX, 0.9), {}, "masked array"),
        (MATRIX, {"observed": np.ones((4, 16), bool)}, "observed has shape"),
        (MATRIX, {"observed": MATRIX}, "true and false"),
        (MATRIX, {"observed": MATRIX > 1}, "every entry"),
        (MATRIX, {"lam": 0}, "lam"),
        (MATRIX, {"sigma": -1}, "sigma"),
        (MATRIX, {"delta": np.nan}, "delta"),
        (MATRIX, {"sigma": 1, "delta": 1}, "at most one"),
        (MATRIX, {"tol": 0}, "tol"),
        (MATRIX, {"max_iterations": 0}, "max_iterations"),
    ],
)
def test_bad_arguments_are_named(device, matrix, options, cause):
    with pytest.raises(ValueError, match=cause):
        stable_pcp(matrix, device=device, **options)


def test_unknown_names_are_refused():
    with pytest.raises(ValueError, match="method"):
        solve("pca", MATRIX)
    with pytest.raises(ValueError, match="device"):
        pcp(MATRIX, device="tpu")


def test_a_warm_start_must_fit():
    earlier = pcp(MATRIX)
    with pytest.raises(ValueError, match="warm_start"):
        pcp(MATRIX[1:], warm_start=earlier)
    for columns in [0, 4], [-2], [0.5]:
        with pytest.raises(ValueError, match="columns"):
            earlier.carried(columns)


def test_cuda_without_cupy_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(VidrpcaError, match="gpu extra"):
        pcp(MATRIX, device="cuda")


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
@pytest.mark.parametrize("where", [None, "cpu", "cuda"])
def test_cupy_arrays_come_back_as_cupy_arrays(device, where):
    import cupy

    on_host = outlier_pursuit(MATRIX.T, tol=1e-9)
    result = outlier_pursuit(cupy.asarray(MATRIX).T, tol=1e-9, device=where, warm_start=on_host)
    for name in "low_rank", "sparse", "noise", "dual", "scores", "basis", "outliers":
        assert isinstance(getattr(result, name), cupy.ndarray)
    np.testing.assert_allclose(result.low_rank.get(), on_host.low_rank, atol=1e-3)
    assert result.diagnostics() == pytest.approx(on_host.diagnostics(), rel=1e-2)
