"""Finds the frames of an idle scene that need not be analysed.

A small or faint object must be seen in `STRIDE` frames to count, so one frame in `STRIDE` shows
whether the others can hold any. A large one counts at once, and shows in a few rows of pixels.
"""

import math
from collections import deque
from collections.abc import Collection, Iterable
from itertools import chain, islice, pairwise

import cv2
import numpy as np

from vidrpca.background.scheduler import LONGEST_GAP
from vidrpca.core.frames import Array, Frame
from vidrpca.detect.detector import Detector
from vidrpca.detect.objects import Reference
from vidrpca.imaging.analysis_frame import AnalysisFrame
from vidrpca.imaging.filters import as_rows
from vidrpca.stream.renderer import Background
from vidrpca.stream.shot_background import ShotBackground

STRIDE = 4
ROWS_APART, RUN = 3, 1.5
"""Analysed pixels between the compared rows, and along them. Nothing thinner counts at once."""
HISTORY = (8, 64)
"""The least and the most strides from which the rows' noise is known."""
IDLE_SHARE, LATEST = 0.6, 16
"""With a smaller share of so many frames idle, every frame is registered and may be learnt from."""
MARGIN, FLOOR = 2.0, 9.0
"""The largest change that is noise: so many times a row's usual largest, and grey levels."""


class IdleFrames:
    def __init__(self) -> None:
        self._share = 0.0
        self._verdicts: list[bool] = []
        """For the rest of a stride, backwards."""
        self._noises: deque[float] = deque(maxlen=HISTORY[1])

    def note(self, is_idle: bool) -> None:
        """Whether the detector is idle after the frame that it scored last."""
        self._share += (is_idle - self._share) / LATEST

    def takes(self, frame: Frame, last: AnalysisFrame | None, coming: Iterable[Frame]) -> bool:
        """Ask for every frame in turn. `last` is the one before, if the camera is at rest."""
        if not self._verdicts and last is not None and self._share >= IDLE_SHARE:
            frames = [frame, *islice(coming, STRIDE - 1)]
            if len(frames) == STRIDE and frames[-1].time - last.frame.time <= LONGEST_GAP:
                is_still = self._are_alike(frames[:-1], last)
                self._verdicts = [False, *[is_still] * (STRIDE - 1)]
        return bool(self._verdicts) and self._verdicts.pop()

    def _are_alike(self, frames: list[Frame], last: AnalysisFrame) -> bool:
        """The noise is that of the calmer rows and strides, which no clock or lorry raises."""
        peaks = (
            _peaks(now, then, last.shape[0])
            for frame in reversed(frames)
            for now, then in zip(frame.planes, last.frame.planes, strict=True)
        )
        luma = next(peaks)
        self._noises.append(_lower_quartile(luma.tolist()))
        limit = MARGIN * _lower_quartile(self._noises) + FLOOR / last.downscaler.scale
        is_known = len(self._noises) >= HISTORY[0]
        return is_known and all(rows.max() <= limit for rows in chain([luma], peaks))


class IdleScoring:
    """Idle frames get no reference if the frames on both sides of them show nothing."""

    def __init__(self, detector: Detector) -> None:
        self._detector, self._was_idle = detector, False
        self._empty: tuple[Reference, Background] | None = None
        """The fit of the frame after the idle ones in hand, if it shows nothing."""

    def fit(
        self, analysed: AnalysisFrame, future: Iterable[AnalysisFrame], model: ShotBackground
    ) -> tuple[Reference | None, Background]:
        """As `model.fit`, for each frame of its shot in turn."""
        if analysed.is_idle and not self._was_idle and self._detector.is_idle:
            after = next((later for later in future if not later.is_idle), None)
            if after and after.shot == analysed.shot and after.pose is None:
                reference, background = model.fit(after)
                if reference and self._detector.is_empty(after, reference):
                    self._empty = reference, background
        self._was_idle = analysed.is_idle
        if self._empty is None:
            return model.fit(analysed)
        if analysed.is_idle:
            return None, self._empty[1]
        fitted, self._empty = self._empty, None
        return fitted

    def forget(self) -> None:
        """The model has changed, or the camera moves."""
        self._empty = None


def place_idle_frames(frames: Iterable[AnalysisFrame]) -> None:
    """The shot tracker does not know them, and may have placed the frames around them anew."""
    for before, analysed in pairwise(frames):
        if analysed.is_idle:
            analysed.place(before.shot, before.pose, registered=before.registered)


def _peaks(now: Array, then: Array, analysed_rows: int) -> Array:
    """For each of some rows, the largest change that a whole run of pixels shows."""
    zoom = len(now) / analysed_rows
    step, run = max(int(ROWS_APART * zoom), 1), np.ones((1, math.ceil(RUN * zoom)), np.uint8)
    return as_rows(cv2.erode(cv2.absdiff(now[::step], then[::step]), run)).max(axis=1)


def _lower_quartile(values: Collection[float]) -> float:
    return sorted(values)[len(values) // 4]
