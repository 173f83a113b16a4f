"""A frame in, its mask out at once: the stand-in for OpenCV's background subtractors."""

import math
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from vidrpca.core.errors import VidrpcaError
from vidrpca.core.frames import Array, Frame, TrackedObject
from vidrpca.core.options import DEFAULT_FPS
from vidrpca.core.runlog import RunLog
from vidrpca.core.settings import Settings
from vidrpca.jobs.roi import parse_regions, region_mask
from vidrpca.jobs.runtime import library_threads
from vidrpca.media.formats import PictureFormat
from vidrpca.media.read.stills.arrays import as_samples
from vidrpca.stream.separator import Separator


class Subtractor:
    """Replaces `cv2.createBackgroundSubtractorMOG2()`, with the same method and argument names.

    `fps` is the rate at which frames are given. The other settings are those of `separate`.
    """

    def __init__(self, fps: float = DEFAULT_FPS, **settings: Any) -> None:
        if not 0 < fps < math.inf:
            raise VidrpcaError(f"fps must be a positive number, not {fps}")
        self._fps = float(fps)
        self._regions = parse_regions(settings.pop("roi", None), settings.pop("ignore", None))
        self._settings = Settings(**settings)
        if self._settings.exact:
            raise VidrpcaError("an exact solve needs whole windows: use separate(exact=True)")
        for sentence in replace(self._settings, live=False).unused():
            warnings.warn(sentence, stacklevel=2)
        self._separator: Separator | None = None
        self._kind: tuple[tuple[int, ...], np.dtype[Any]] | None = None
        self._count = 0
        self._objects: Callable[[], tuple[TrackedObject, ...]] = tuple

    @property
    def objects(self) -> tuple[TrackedObject, ...]:
        """Those of the last frame, each with an identity that is the same from frame to frame."""
        return self._objects()

    def apply(self, image: Array, fgmask: Array | None = None, learningRate: float = -1) -> Array:
        """The mask of the next BGR or grey frame: uint8, 255 on objects and 0 elsewhere.

        A negative `learningRate` is automatic, 0 freezes the background, and 1 starts afresh from
        this frame. Between them, a parked object joins the background after 1/rate frames.
        As in OpenCV, a frame of another size or type starts afresh too.
        """
        samples = as_samples("the frame", image)
        height, width = samples.shape[:2]
        format = PictureFormat(
            width, height, "grey" if samples.ndim == 2 else "bgr", 8 * samples.itemsize
        )
        frame = Frame((samples,), format.layout, self._count, self._count / self._fps)
        self._count += 1
        kind = samples.shape, samples.dtype
        if self._separator is None or learningRate >= 1 or self._kind != kind:
            roi = region_mask(self._regions, width, height, 1)
            settings = replace(self._settings, roi=roi, live=True, delay=0)
            self._separator = Separator(settings, ["mask"], borrowed=True)
            self._kind = kind
        with library_threads(self._settings, 1):
            (split,) = self._separator.push(frame, self._fps, RunLog(), learning_rate=learningRate)
        mask, self._objects = split.mask, split.objects
        assert mask is not None
        if fgmask is None or (fgmask.shape, fgmask.dtype) != (mask.shape, mask.dtype):
            return mask.copy()
        fgmask[...] = mask
        return fgmask

    def getBackgroundImage(self) -> Array | None:
        """The background of the last frame, of its shape and type; None before the first."""
        planes = self._separator and self._separator.background()
        return planes[0].copy() if planes else None
