"""The background of a moving camera: solved at key frames, and warped to the frames after each."""

import math
from collections.abc import Iterable
from functools import partial

import cv2
import numpy as np

from vidrpca.background.lowrank.basis import WindowSolver
from vidrpca.background.moving.key_frame import KeyFrame, WarpedBackground
from vidrpca.background.moving.key_view import key_view
from vidrpca.background.moving.overlays import find_overlay
from vidrpca.background.moving.views import Sight, ViewMemory
from vidrpca.background.moving.window import Link, Neighbour, Window, canvas_for, ticks_between
from vidrpca.background.selection.changes import MARGIN
from vidrpca.background.shadows import ShadowModel
from vidrpca.background.statistics import BackgroundStats
from vidrpca.camera.drift import FRAMES, travels
from vidrpca.camera.odometry import step_to
from vidrpca.core.frames import Array, Planes
from vidrpca.core.runlog import RunLog
from vidrpca.core.settings import Settings
from vidrpca.detect.objects import Reference
from vidrpca.detect.scores.scoring import SMOOTHING_NOISE, PixelScorer
from vidrpca.imaging.analysis_frame import AnalysisFrame
from vidrpca.imaging.filters import dilate
from vidrpca.imaging.mesh import mesh, pixel_map, remapped
from vidrpca.imaging.packing import COVERED, flagged, packed
from vidrpca.imaging.warps import warped
from vidrpca.stream.renderer import Background, frame_as_background

KEY_TICKS = 12
"""From one key frame to the next."""
SHOT_WEIGHT = 3
"""The columns that the background of the shot before a move is worth."""
RETRY_SECONDS = 0.3
"""After a frame that no warp fits, so that a drive is not followed by fits and starts."""


class MovingBackground:
    """Each frame is given to `fit`, and once its objects are known, to `add`."""

    def __init__(self, settings: Settings, views: ViewMemory, *, full_size: bool) -> None:
        self._settings, self._views, self._full_size = settings, views, full_size
        self._window, self._shadow = Window(), ShadowModel().depth
        self._previous: AnalysisFrame | None = None
        self._key: KeyFrame | None = None
        self._ticks, self._retry_at = 0.0, -math.inf
        self._travelled = 0
        self._objects: Array | None = None
        self._lost_since: float | None = None
        self._warped: WarpedBackground | None = None

    def start_after(self, last: AnalysisFrame, background: Array) -> None:
        """A move begins after the `last` frame of a shot, which had this background."""
        self._previous, self._key, self._lost_since = last, None, None
        pairs = zip(background, last.raw, strict=True)
        in_view = np.stack(
            [warped(b, last.pose, last.shape, back=True, beyond=own) for b, own in pairs]
        )
        self._views.remember(in_view, last.time)
        if not last.registered:  # its pose is that of an earlier frame
            self._views.move(None)
            self._window.add(Link(last.pixels, None, None, 0.0))
            return
        self._window.add(Link(packed(in_view), None, None, 0.0, SHOT_WEIGHT))

    def fit(
        self, analysed: AnalysisFrame, future: Iterable[AnalysisFrame], absorb: float, log: RunLog
    ) -> Reference | None:
        """None where the camera cannot be followed."""
        previous, self._warped = self._previous, None
        with log.timing("track"):
            step = step_to(analysed, previous) if previous else None
        self._ticks = ticks_between(previous, analysed) if previous else 0.0
        self._views.move(step.inverse if step else None)
        self._travelled = self._travelled + 1 if step and travels(step) else 0
        # One stride of a walking camera is no drive, and the subject must not be lost over it.
        if self._travelled >= (1 if analysed.time < self._retry_at else FRAMES[0]):
            self._retry_at = analysed.time + RETRY_SECONDS
        if analysed.time < self._retry_at:
            self._key = None
        elif step and self._key and self._key.age + self._ticks < KEY_TICKS:
            self._key.advance(step, self._ticks)
        else:
            with log.timing("solve"):
                self._key = self._new_key(analysed, future, absorb, log)
        if self._key is None:
            self._note_loss(analysed, log)
            return None
        with log.timing("detect"):
            self._lost_since = None
            self._warped = self._key.warped(analysed, self._window.recent(analysed, self._ticks))
            return self._reference(self._warped)

    def add(
        self, analysed: AnalysisFrame, objects: Array | None, suspects: Array | None
    ) -> Background:
        """Keep the frame for later ones, with its objects missing.

        Its background is patched around the `suspects`, which may yet turn out to be objects.
        """
        pixels, planes = analysed.pixels, analysed.frame.planes if self._full_size else None
        self._objects = None if objects is None else dilate(objects, MARGIN)
        if self._objects is not None:
            pixels = flagged(pixels, self._objects, COVERED)
        self._window.add(Link(pixels, planes, analysed.step, self._ticks))
        self._previous = analysed
        if suspects is None or self._warped is None or not self._full_size:
            return partial(frame_as_background, analysed.frame)
        return partial(_patched_frame, self._warped, objects, suspects)

    def _new_key(
        self, analysed: AnalysisFrame, future: Iterable[AnalysisFrame], absorb: float, log: RunLog
    ) -> KeyFrame | None:
        canvas = canvas_for(analysed, future, KEY_TICKS)
        points = cv2.perspectiveTransform(mesh(analysed.shape), canvas)
        if not (neighbours := self._window.neighbours(analysed, self._ticks, future, points)):
            return None
        own = Neighbour(analysed.pixels, analysed.frame.planes, points)
        overlay, columns = find_overlay(own, neighbours), [*neighbours, own]
        if overlay is not None:
            self._views.overlay = overlay
        solver = WindowSolver(self._settings, analysed.downscaler.scale)
        objects = self._objects
        if objects is not None:
            objects = remapped(objects, pixel_map(points, analysed.shape))
        view = key_view(analysed, columns, overlay, objects, solver, log)
        if not view.fits():
            self._retry_at = analysed.time + RETRY_SECONDS
            return None
        self._views.move(canvas)
        sight = Sight(view.known, view.sure, objects)
        recalled = self._views.recall(view.background, analysed.time, absorb, sight)
        self._views.move(np.linalg.inv(canvas))
        return KeyFrame(view, columns, canvas, overlay, recalled)

    def _reference(self, background: WarpedBackground) -> Reference:
        picture, downscaler = background.reference(), background.analysed.downscaler
        # Misalignment is no noise: smoothing the pictures would not lessen it.
        stats = BackgroundStats(picture, background.deviation, SMOOTHING_NOISE, self._shadow)
        detail = downscaler.in_own_units(picture[0])
        return Reference(PixelScorer(stats, self._settings.sensitivity), detail)

    def _note_loss(self, analysed: AnalysisFrame, log: RunLog) -> None:
        """One frame, as the first after a cut, is not worth a word. Nor is a closed shutter."""
        if not analysed.is_in_range():
            self._lost_since = None
        elif self._lost_since is None:
            self._lost_since = analysed.time
        else:
            log.add_unfollowed(self._lost_since, analysed.time)


def _patched_frame(
    background: WarpedBackground, objects: Array | None, suspects: Array, *, unrounded: bool
) -> Planes:
    planes = frame_as_background(background.analysed.frame, unrounded=unrounded)
    return background.planes(planes, objects, suspects)
