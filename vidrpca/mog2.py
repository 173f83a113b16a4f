"""OpenCV's `BackgroundSubtractorMOG2` interface, on a `Subtractor`."""

import math
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from vidrpca.core.errors import VidrpcaError
from vidrpca.core.frames import Array
from vidrpca.imaging.filters import resize
from vidrpca.media.read.stills.arrays import as_samples
from vidrpca.stream.prior import Prior
from vidrpca.subtractor import Subtractor, check_output, filled_or_new, on_host

HISTORY, VAR_THRESHOLD, SHADOW_VALUE = 500, 16.0, 127
"""OpenCV's defaults, which it also takes for a history or a threshold that is not positive."""
MIXTURE_SETTINGS = (
    "BackgroundRatio", "ComplexityReductionThreshold", "NMixtures", "ShadowThreshold", "VarInit",
    "VarMax", "VarMin", "VarThresholdGen",
)  # fmt: skip


def createBackgroundSubtractorMOG2(
    history: int = HISTORY,
    varThreshold: float = VAR_THRESHOLD,
    detectShadows: bool = True,
    **settings: Any,
) -> BackgroundSubtractorMOG2:
    """As OpenCV's. `settings` are those of `Subtractor`, such as `fps`, `roi` and `scene`.

    A parked object joins the background after `history` frames. `varThreshold` is a squared
    distance, so the sensitivity is √(16 / varThreshold).
    """
    for name, ours in (("absorb", "history"), ("sensitivity", "varThreshold")):
        if name in settings:
            raise VidrpcaError(f"{ours} sets {name} here")
    subtractor = BackgroundSubtractorMOG2(**settings)
    subtractor.setHistory(history if history > 0 else HISTORY)
    subtractor.setVarThreshold(varThreshold if varThreshold > 0 else VAR_THRESHOLD)
    subtractor.setDetectShadows(detectShadows)
    return subtractor


class BackgroundSubtractorMOG2(Subtractor):
    _history, _threshold = HISTORY, VAR_THRESHOLD
    _detects_shadows, _shadow_value = True, SHADOW_VALUE

    def apply(self, image: Any, *more: Any, **named: Any) -> Any:
        """`apply(image[, fgmask[, learningRate]])`, or
        `apply(image, knownForegroundMask[, fgmask[, learningRate]])`.

        As in OpenCV, the second form needs four arguments, or its mask by name.
        """
        if len(more) == 3:
            named, more = named | {"knownForegroundMask": more[0]}, more[1:]
        return self._apply(image, *more, **named)

    def getBackgroundImage(self, backgroundImage: Any = None) -> Any:
        picture = super().getBackgroundImage(backgroundImage)
        is_device = isinstance(backgroundImage, cv2.UMat) and picture is not None
        return _on_device(picture, backgroundImage) if is_device else picture

    def clear(self) -> None:
        """Forget the background."""
        self._forget()

    def empty(self) -> bool:
        return False

    def getDefaultName(self) -> str:
        return "BackgroundSubtractor_MOG2"

    def getHistory(self) -> int:
        return self._history

    def setHistory(self, history: int) -> None:
        if not history >= 1:
            raise VidrpcaError(f"history must be at least 1, not {history}")
        self._history = int(history)

    def getVarThreshold(self) -> float:
        return self._threshold

    def setVarThreshold(self, varThreshold: float) -> None:
        """What has been learnt is kept."""
        if not 0 < varThreshold < math.inf:
            raise VidrpcaError(f"varThreshold must be a positive number, not {varThreshold}")
        if varThreshold != self._threshold:
            self._threshold, sensitivity = (
                float(varThreshold),
                (VAR_THRESHOLD / varThreshold) ** 0.5,
            )
            self._settings = replace(self._settings, sensitivity=sensitivity)
            if self._separator:
                self._resume(Prior("the model", model=self._state()))

    def getDetectShadows(self) -> bool:
        return self._detects_shadows

    def setDetectShadows(self, detectShadows: bool) -> None:
        self._detects_shadows = bool(detectShadows)

    def getShadowValue(self) -> int:
        return self._shadow_value

    def setShadowValue(self, value: int) -> None:
        self._shadow_value = int(value) % 256

    def __getattr__(self, name: str) -> Callable[..., None]:
        """A setter of the mixture warns, and lets the program go on. A getter has no answer."""
        if name in ("read", "write"):
            raise AttributeError(f"{name} does not apply to vidrpca; use save and Subtractor.load")
        if name[:3] not in ("get", "set") or name[3:] not in MIXTURE_SETTINGS:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        message = f"{name} does not apply: vidrpca has no mixture of Gaussians, and learns shadows"
        if name.startswith("get"):
            raise AttributeError(message)
        return lambda *_, **__: warnings.warn(message, stacklevel=2)

    def _apply(
        self,
        image: Any,
        fgmask: Any = None,
        learningRate: float = -1,
        *,
        knownForegroundMask: Any = None,
    ) -> Any:
        check_output(fgmask)
        samples, known = as_samples("the frame", on_host(image)), on_host(knownForegroundMask)
        if known is not None and np.shape(known) != samples.shape[:2]:
            raise VidrpcaError("knownForegroundMask must have the frame's size, and one channel")
        known = None if known is None else (np.asarray(known) > 0).view(np.uint8)
        # One frame of history would start afresh at every frame, and never find anything.
        rate = learningRate if learningRate >= 0 else 1 / max(self._history, 2)
        split = self._split(samples, rate, known)
        assert split.mask is not None
        mask: Array = split.mask if known is None else split.mask | known * np.uint8(255)
        if self._detects_shadows and split.shadows:
            shadows = resize(split.shadows(), mask.shape)
            mask = cv2.max(mask, cv2.threshold(shadows, 127, self._shadow_value, 0)[1])
        if any(isinstance(given, cv2.UMat) for given in (image, fgmask, knownForegroundMask)):
            return _on_device(mask, fgmask)
        return filled_or_new(fgmask, mask)


def _on_device(picture: Any, out: Any) -> Any:
    source = cv2.UMat(picture)
    return cv2.bitwise_or(source, source, out) if isinstance(out, cv2.UMat) else source
