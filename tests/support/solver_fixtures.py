"""Fixtures that run a test on each model and each device."""

import functools

import pytest

import vidrpca
from vidrpca.core.errors import VidrpcaError
from vidrpca.solvers.devices.choice import open_device

MODELS = {
    "sqrt": ("sqrt-pcp", {}),
    "penalised": ("stable-pcp", {"sigma": 0.01}),
    "estimated": ("stable-pcp", {}),
    "constrained": ("stable-pcp", {"delta": 0.1}),
    "pcp": ("pcp", {}),
    "columns": ("outlier-pursuit", {}),
}


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def device(request):
    try:
        open_device(request.param)
    except VidrpcaError as error:
        pytest.skip(str(error))
    return request.param


def _solver(name, device):
    method, options = MODELS[name]
    solver = functools.partial(getattr(vidrpca, method.replace("-", "_")), device=device, **options)
    solver.method = method
    return solver


@pytest.fixture(scope="session", params=MODELS)
def model(request, device):
    """Each model on each device, as a function of the matrix, with its `method`."""
    return _solver(request.param, device)


@pytest.fixture(scope="session", params=list(MODELS)[:-1])
def entrywise(request, device):
    return _solver(request.param, device)
