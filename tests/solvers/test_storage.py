"""Matrices on disk and on a cluster give what they give in memory."""

import os
import subprocess
import sys

import dask.array
import numpy as np
import pytest
from distributed import Client

from tests.support import duality
from tests.support.planted import planted, relative_error
from vidrpca.solvers import pcp, sqrt_pcp
from vidrpca.solvers.devices.cpu import Cpu
from vidrpca.solvers.storage import choice

PARTS = "low_rank", "sparse", "noise", "dual"
TOL = 0.01  # each sweep on a cluster takes a few hundredths of a second
SHAPES = (3000, 12), (9, 2500)
on_cpu = pytest.mark.parametrize("device", ["cpu"], indirect=True)


def noisy(shape, dtype=np.float32):
    random = np.random.default_rng(0)
    return (sum(planted(shape, 2, random)) + random.normal(0, 1e-3, shape)).astype(dtype)


def mapped(matrix, folder):
    np.save(folder / "D.npy", matrix)
    return np.load(folder / "D.npy", mmap_mode="r")


@pytest.fixture(scope="module")
def cluster():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with Client(set_as_default=False, host="127.0.0.1", **options) as client:
        yield client


@pytest.fixture(params=["memmap", "dask", "cluster"])
def stored(request, tmp_path):
    """A function that stores a matrix, and the kind of array that the results must be."""
    if request.param == "memmap":
        yield (lambda matrix: mapped(matrix, tmp_path)), np.memmap
    elif request.param == "dask":
        yield (lambda matrix: dask.array.from_array(matrix, (700, 5))), dask.array.Array
    else:
        with request.getfixturevalue("cluster").as_current():
            yield (lambda matrix: dask.array.from_array(matrix, (700, 5))), dask.array.Array


@on_cpu
@pytest.mark.parametrize(("shape", "dtype"), [(SHAPES[0], np.float32), (SHAPES[1], float)])
def test_results_are_certified_and_of_the_same_kind(model, stored, shape, dtype):
    (store, kind), matrix = stored, noisy(shape, dtype)
    result, plain = model(store(matrix), tol=TOL), model(matrix, tol=TOL)
    assert all(isinstance(getattr(result, name), kind) for name in PARTS)
    assert duality.gap(model.method, matrix, result) <= result.gap + 1e-12 <= TOL
    assert result.objective == pytest.approx(plain.objective, rel=1e-4)
    parts = np.asarray(result.low_rank + result.sparse + result.noise)
    np.testing.assert_allclose(parts, matrix, atol=1e-6)
    assert result.diagnostics() == pytest.approx(plain.diagnostics(), rel=0.05)
    np.testing.assert_array_equal(result.outliers, plain.outliers)


@pytest.mark.parametrize("shape", SHAPES)
def test_missing_entries_and_warm_starts(stored, shape):
    store, matrix = stored[0], noisy(shape)
    seen = np.random.default_rng(1).random(shape) < 0.9
    matrix[~seen] = np.nan
    cold = sqrt_pcp(given := store(matrix), observed=~np.isnan(given), tol=TOL)
    columns = [*range(shape[1] - 1), -1]
    warm = sqrt_pcp(given, observed=seen, tol=3 * TOL, warm_start=cold.carried(columns))
    assert duality.gap("sqrt-pcp", matrix, cold, seen) <= TOL
    assert warm.iterations == 3


def test_a_solve_that_outgrows_the_memory_moves_to_disk(monkeypatch, tmp_path):
    matrix = noisy(SHAPES[0])
    plain = pcp(matrix)
    monkeypatch.setattr(choice, "_SURE_TO_FIT", 0)
    monkeypatch.setattr(Cpu, "free_bytes", lambda _: 2 * matrix.nbytes)
    for given in matrix, dask.array.from_array(matrix):
        np.testing.assert_array_equal(pcp(given, workdir=tmp_path).low_rank, plain.low_rank)
    assert isinstance(pcp(matrix, workdir=tmp_path).low_rank, np.memmap)
    assert not list(tmp_path.iterdir())


def test_a_matrix_that_fits_nowhere_is_refused_before_it_is_read():
    def unreadable(block):
        raise AssertionError

    huge = dask.array.zeros((10**13, 100), chunks=(10**12, 100)).map_blocks(unreadable, dtype=float)
    with pytest.raises(MemoryError, match=r"needs 4e\+07 GB on disk.*workdir.*cluster"):
        pcp(huge)


_CAPPED = """
import resource, sys, numpy as np, psutil, vidrpca
D = np.load(sys.argv[1], mmap_mode="r")
vidrpca.sqrt_pcp(D[:20_000], tol=0.1)
kind, used = sys.argv[2:]
limit = getattr(psutil.Process().memory_info(), used) + D.nbytes // 2
resource.setrlimit(getattr(resource, kind), (limit, limit))
print(vidrpca.sqrt_pcp(D, tol=1e-2).converged)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the limits are Linux's")
def test_a_memmap_needs_little_heap_and_says_if_it_lacks_address_space(tmp_path):
    mapped(np.tile(noisy((5000, 32)), (150, 1)), tmp_path)

    def capped(*limit):
        command = [sys.executable, "-c", _CAPPED, tmp_path / "D.npy", *limit]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    assert capped("RLIMIT_DATA", "data").stdout == "True\n"
    assert "raise its limit (ulimit -v)" in capped("RLIMIT_AS", "vms").stderr


def test_a_killed_worker_changes_nothing(cluster):
    matrix, killed = noisy(SHAPES[0]), []

    def kill(progress):
        if progress.iteration == 5:
            killed.append(min(cluster.run(os.getpid).values()))
            os.kill(killed[0], 9)

    with cluster.as_current():
        result = pcp(dask.array.from_array(matrix), tol=TOL, callback=kill)
        assert (
            killed
            and relative_error(result.low_rank.compute(), pcp(matrix, tol=TOL).low_rank) < 1e-4
        )
