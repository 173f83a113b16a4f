"""The callback and the progress bar."""

import sys

import numpy as np
import pytest

from tests.support import duality
from tests.support.planted import planted
from vidrpca.solvers import pcp, watching

MATRIX = sum(planted((200, 30), 2, np.random.default_rng(0))) + 0.01


@pytest.mark.parametrize("dtype", [np.float32, float])
def test_every_iteration_gives_a_true_gap_and_changes_nothing(model, dtype):
    matrix, seen = MATRIX.astype(dtype), []
    result, plain = model(matrix, callback=seen.append), model(matrix)
    assert [step.iteration for step in seen] == list(range(1, plain.iterations + 1))
    assert seen[-1] == (result.iterations, result.objective, result.gap)
    optimum = model(MATRIX, tol=1e-7).objective
    assert all(step.objective * (1 - step.gap) <= optimum * (1 + 1e-6) for step in seen)
    np.testing.assert_allclose(result.low_rank, plain.low_rank, atol=1e-7)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", [np.float32, float])
def test_the_callback_stops_a_solve_with_a_true_gap_and_no_warning(model, dtype):
    matrix = MATRIX.astype(dtype)
    result = model(matrix, callback=lambda step: step.iteration == 2)
    assert (result.iterations, result.stopped, result.converged) == (2, True, False)
    assert duality.gap(model.method, matrix, result) == pytest.approx(result.gap, rel=1e-2)


@pytest.mark.parametrize(
    ("terminal", "seconds", "progress", "shown"),
    [
        (True, 0, True, True),
        (False, 0, True, False),
        (True, 60, True, False),
        (True, 0, False, False),
    ],
)
def test_only_a_long_solve_on_a_terminal_shows_a_bar(
    capsys, monkeypatch, terminal, seconds, progress, shown
):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setattr(watching, "_QUIET_SECONDS", seconds)
    pcp(MATRIX, progress=progress)
    assert ("iteration 7, gap" in capsys.readouterr().err) == shown
