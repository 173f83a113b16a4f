"""Reads the picture of the empty scene, or the model, that a run is to start from."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from vidrpca.core.errors import VidrpcaError
from vidrpca.core.frames import Array, Frame
from vidrpca.core.job import Name
from vidrpca.core.settings import Settings
from vidrpca.media.formats import PictureFormat, to_planes
from vidrpca.media.model_file import read_model
from vidrpca.media.read.stills.arrays import as_samples
from vidrpca.media.read.stills.picture import read_picture
from vidrpca.stream.prior import Prior

SAME_ASPECT = 0.005


def read_scene(scene: Any) -> tuple[str, Array]:
    """The name and the samples of a picture that is given as a path or an array."""
    if isinstance(scene, str | os.PathLike):
        return os.fspath(scene), as_samples(os.fspath(scene), read_picture(Path(scene)))
    return "the scene", as_samples("the scene", scene).copy()


def prior_for(scene: Any, model: Name | None, settings: Settings, format: PictureFormat) -> Prior:
    if settings.exact and not (scene is model is None):
        raise VidrpcaError("an exact solve starts from no scene or model")
    if model is not None:
        if scene is not None:
            raise VidrpcaError("give a scene or a model, not both")
        return Prior(os.fspath(model), model=read_model(Path(model)))
    return Prior() if scene is None else scene_prior(*read_scene(scene), format)


def scene_prior(name: str, picture: Array, format: PictureFormat) -> Prior:
    return Prior(name, partial(_fittings, name, picture, format))


def _fittings(name: str, picture: Array, format: PictureFormat, like: Frame) -> list[Frame]:
    """A picture of another shape may have other pixels, or show more at two of its sides."""
    values, dtype = picture.astype(np.float32), like.planes[0].dtype
    if format.layout.white is not None and picture.dtype == np.uint16:
        values /= 257
    elif format.layout.white is None and picture.dtype == np.uint8:
        raise VidrpcaError(f"{name} has 8 bits, and must have the input's own values ({dtype})")
    height, width = picture.shape[:2]
    wider = width * format.height / (height * format.width)
    parts = [values]
    if abs(wider - 1) > SAME_ASPECT:
        top, left = int(height * max(1 - wider, 0) / 2), int(width * max(1 - 1 / wider, 0) / 2)
        parts.append(values[top : height - top, left : width - left])
    return [replace(like, planes=to_planes(part, format, like.planes)) for part in parts]
