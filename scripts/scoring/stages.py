"""The product with one stage switched off, to show what that stage adds."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any
from unittest.mock import patch

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.runlog import WindowRecord


def _constant_basis(_: Any, matrix: Array, __: Array, first: int) -> tuple[Array, WindowRecord]:
    columns = matrix.shape[1]
    return np.full((columns, 1), columns**-0.5, np.float32), WindowRecord(
        first, 0, columns, 1, 0, 0
    )


def _replacing(target: str, new: Any) -> Callable[[], AbstractContextManager[Any]]:
    return lambda: patch(f"vidrpca.{target}", new)


WITHOUT = {
    "the convex solve": _replacing("stream.basis.WindowSolver.basis", _constant_basis),
    "the survey": _replacing("jobs.pipeline.Pipeline.survey", lambda *_: []),
    "the ghost test": _replacing("stream.ghosts.CLEAR_GAIN", 0.0),
    "alignment": _replacing("stream.registration.Landmarks.usable", False),
    "the shadow gauge": _replacing("detect.shadows._forgiven", lambda _: 0.0),
    "edge-aware sharing": _replacing("detect.evidence.share", lambda *_: None),
}
