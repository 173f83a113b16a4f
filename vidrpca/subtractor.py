"""A frame in, its mask out at once, for a program that has its own frame loop."""

import math
import os
import warnings
from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np

from vidrpca.core.errors import VidrpcaError
from vidrpca.core.frames import Array, Frame, Split, TrackedObject
from vidrpca.core.job import Name
from vidrpca.core.options import DEFAULT_FPS
from vidrpca.core.runlog import RunLog
from vidrpca.core.settings import Settings
from vidrpca.jobs.priors import read_scene, scene_prior
from vidrpca.jobs.roi import parse_regions, region_mask
from vidrpca.jobs.runtime import library_threads
from vidrpca.media.formats import PictureFormat
from vidrpca.media.model_file import model_bytes, read_model
from vidrpca.media.read.stills.arrays import as_samples
from vidrpca.outputs.small_files import write_file
from vidrpca.stream.prior import Prior
from vidrpca.stream.separator import Separator


class Subtractor:
    """A background subtractor with OpenCV's method and argument names.

    `fps` is the rate at which frames are given. `scene` is a picture of the empty scene: a path,
    or an array like the frames. The other settings are those of `separate`.
    """

    def __init__(
        self, *positional: object, fps: float = DEFAULT_FPS, scene: Any = None, **settings: Any
    ) -> None:
        if positional:
            first = positional[0]
            raise VidrpcaError(
                f"write Subtractor(fps={first}) for a frame rate, "
                f"or createBackgroundSubtractorMOG2({first}) for MOG2's history"
            )
        if not 0 < fps < math.inf:
            raise VidrpcaError(f"fps must be a positive number, not {fps}")
        self._fps = float(fps)
        self._regions = parse_regions(settings.pop("roi", None), settings.pop("ignore", None))
        self._settings = Settings(**settings)
        if self._settings.exact:
            raise VidrpcaError("an exact solve needs whole windows: use separate(exact=True)")
        for sentence in replace(self._settings, live=False).unused():
            warnings.warn(sentence, stacklevel=2)
        self._scene = None if scene is None else read_scene(scene)
        if self._scene and self._scene[1].ndim == 3 and not isinstance(scene, str | os.PathLike):
            self._scene = self._scene[0], self._scene[1][..., ::-1]  # it is BGR, as frames are
        self._forget()

    @classmethod
    def load(cls, path: Name, **settings: Any) -> Self:
        """Carry on from a saved model. Settings are not in the file: give them again."""
        if settings.get("scene") is not None:
            raise VidrpcaError("give a scene or a model, not both")
        subtractor = cls(**settings)
        subtractor._resume(Prior(os.fspath(path), model=read_model(Path(path))))
        return subtractor

    def save(self, path: Name) -> None:
        """Write all that has been learnt. An older file is replaced whole, or not at all."""
        if (model := self._state()) is None:
            raise VidrpcaError("there is no model to save before the first frame")
        write_file(Path(path), model_bytes(model))

    @property
    def objects(self) -> tuple[TrackedObject, ...]:
        """Those of the last frame, each with an identity that is the same from frame to frame."""
        return self._objects()

    def apply(self, image: Any, fgmask: Any = None, learningRate: float = -1) -> Array:
        """The mask of the next BGR or grey frame: uint8, 255 on objects and 0 elsewhere.

        A negative `learningRate` is automatic, 0 freezes the background, and 1 starts afresh from
        this frame. Between them, a parked object joins the background after 1/rate frames.
        As in OpenCV, a frame of another size or type starts afresh too.
        """
        check_output(fgmask)
        mask = self._split(as_samples("the frame", on_host(image)), learningRate).mask
        assert mask is not None
        return filled_or_new(fgmask, mask)

    def getBackgroundImage(self, backgroundImage: Any = None) -> Array | None:
        """The background of the last frame, of its shape and type; None before the first."""
        planes = self._separator and self._separator.background()
        return filled_or_new(backgroundImage, planes[0]) if planes else None

    def _forget(self) -> None:
        self._separator: Separator | None = None
        self._format: PictureFormat | None = None
        self._prior: Prior | None = None
        self._count = 0
        self._objects: Callable[[], tuple[TrackedObject, ...]] = tuple

    def _split(self, samples: Array, rate: float, known: Array | None = None) -> Split:
        height, width = samples.shape[:2]
        format = PictureFormat(
            width, height, "grey" if samples.ndim == 2 else "bgr", 8 * samples.itemsize
        )
        if self._separator and (rate >= 1 or self._format != format):
            self._forget()
        separator, log = self._separator or self._new_separator(format), RunLog()
        frame = Frame((samples,), format.layout, self._count, self._count / self._fps)
        with library_threads(self._settings, 1):
            (split,) = separator.push(frame, self._fps, log, learning_rate=rate, known=known)
        self._separator, self._format, self._prior = separator, format, None
        self._count, self._objects = self._count + 1, split.objects
        for note in log.notes:
            warnings.warn(note, stacklevel=3)
        return split

    def _new_separator(self, format: PictureFormat) -> Separator:
        roi = region_mask(self._regions, format.width, format.height, 1)
        settings = replace(self._settings, roi=roi, live=True, delay=0)
        prior = self._prior or (self._scene and scene_prior(*self._scene, format))
        return Separator(settings, ["mask"], borrowed=True, prior=prior)

    def _state(self) -> dict[str, Any] | None:
        if self._separator is None:
            return self._prior.model if self._prior else None
        return self._separator.state()

    def _resume(self, prior: Prior) -> None:
        """The frames are counted on, so that their times are those of an unbroken run."""
        assert prior.model is not None
        self._separator, self._prior, time = None, prior, prior.model.get("next_time")
        self._count = round(time * self._fps) if isinstance(time, float) else 0


def on_host(picture: Any) -> Any:
    return picture.get() if isinstance(picture, cv2.UMat) else picture


def check_output(fgmask: Any) -> None:
    if isinstance(fgmask, Real):
        raise VidrpcaError(
            f"the second argument is a mask to fill; write apply(frame, learningRate={fgmask})"
        )


def filled_or_new(out: Any, picture: Array) -> Array:
    """As in OpenCV, an output of another shape or type is left alone."""
    if isinstance(out, np.ndarray) and (out.shape, out.dtype) == (picture.shape, picture.dtype):
        out[...] = picture
        return out
    return picture.copy()
