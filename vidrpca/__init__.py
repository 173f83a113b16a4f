"""Streaming robust PCA for video.

Each name is imported when it is first used, so that the command line starts quickly.
"""

import importlib
from typing import TYPE_CHECKING

from vidrpca.core.errors import VidrpcaError
from vidrpca.core.kernel_cache import ensure_kernel_cache

if TYPE_CHECKING:
    from vidrpca.api import SeparatedFrame, empty_scene, empty_scenes, separate
    from vidrpca.core.frames import TrackedObject
    from vidrpca.estimator import RobustPCA as RobustPCA
    from vidrpca.faces.loader import load_faces
    from vidrpca.mog2 import BackgroundSubtractorMOG2, createBackgroundSubtractorMOG2
    from vidrpca.solvers import (
        ConvergenceWarning,
        Decomposition,
        Progress,
        outlier_pursuit,
        pcp,
        sqrt_pcp,
        stable_pcp,
    )
    from vidrpca.subtractor import Subtractor

__version__ = "0.4.0"

__all__ = [
    "BackgroundSubtractorMOG2",
    "ConvergenceWarning",
    "Decomposition",
    "Progress",
    "SeparatedFrame",
    "Subtractor",
    "TrackedObject",
    "VidrpcaError",
    "createBackgroundSubtractorMOG2",
    "empty_scene",
    "empty_scenes",
    "load_faces",
    "outlier_pursuit",
    "pcp",
    "separate",
    "sqrt_pcp",
    "stable_pcp",
]

_HOMES = {
    "RobustPCA": "estimator",  # not in __all__, so that `import *` needs no scikit-learn
    "SeparatedFrame": "api",
    "separate": "api",
    "empty_scene": "api",
    "empty_scenes": "api",
    "Subtractor": "subtractor",
    "BackgroundSubtractorMOG2": "mog2",
    "createBackgroundSubtractorMOG2": "mog2",
    "TrackedObject": "core.frames",
    "load_faces": "faces.loader",
}

ensure_kernel_cache()

if not TYPE_CHECKING:  # a type checker would take every misspelt name for a real one

    def __getattr__(name: str) -> object:
        if name not in {*__all__, *_HOMES}:
            raise AttributeError(f"module 'vidrpca' has no attribute {name!r}")
        return getattr(importlib.import_module(f"vidrpca.{_HOMES.get(name, 'solvers')}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
