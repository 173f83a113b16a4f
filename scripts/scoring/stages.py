"""The product with one stage switched off, to show what that stage adds."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any
from unittest.mock import patch

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.runlog import WindowRecord
from vidrpca.detect.tracks import Criteria


def _constant_basis(_: Any, matrix: Array, __: Array, first: int) -> tuple[Array, WindowRecord]:
    columns = matrix.shape[1]
    return np.full((columns, 1), columns**-0.5, np.float32), WindowRecord(
        first, 0, columns, 1, 0, 0
    )


def _replacing(target: str, new: Any) -> Callable[[], AbstractContextManager[Any]]:
    return lambda: patch(f"vidrpca.{target}", new)


WITHOUT = {
    "the convex solve": _replacing("background.lowrank.basis.WindowSolver.basis", _constant_basis),
    "sampling ahead": _replacing("jobs.pipeline.Pipeline.sample_ahead", lambda *_: []),
    "the ghost test": _replacing("background.selection.ghosts.CLEAR_GAIN", 0.0),
    "registration": _replacing("camera.registration.PatchTracker.usable", False),
    "the shadow model": _replacing("background.shadows._shadow_depth", lambda _: 0.0),
    "the finer scale": _replacing("detect.detector.spot_candidates", lambda *_: None),
    "the tests of travel and novelty": _replacing(
        "detect.detector.REGION_CRITERIA", Criteria((0, 0), (0, 0), (0, 0), 0, 0)
    ),
    "edge-aware smoothing": _replacing("detect.scores.scoring.edge_aware_smooth", lambda *_: None),
}
