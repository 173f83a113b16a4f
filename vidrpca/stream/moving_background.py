"""The background of a moving camera: solved at key frames, and warped to the frames after each."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import NamedTuple

import cv2
import numpy as np

from vidrpca.background.lowrank.basis import WindowSolver
from vidrpca.background.moving.at_rest import blended, rest_shares
from vidrpca.background.moving.key_view import key_view
from vidrpca.background.moving.overlays import find_overlay
from vidrpca.background.moving.patches import Donors, patch_weights, patched
from vidrpca.background.moving.relighting import relit
from vidrpca.background.moving.views import ViewMemory
from vidrpca.background.moving.window import Link, Neighbour, Window, canvas_for, ticks_between
from vidrpca.background.shadows import ShadowModel
from vidrpca.background.statistics import BackgroundStats
from vidrpca.camera.drift import travels
from vidrpca.camera.odometry import estimate_step, step_to
from vidrpca.core.frames import Array, Planes
from vidrpca.core.runlog import RunLog
from vidrpca.core.settings import Settings
from vidrpca.detect.objects import Reference
from vidrpca.detect.scores.scoring import SMOOTHING_NOISE, PixelScorer
from vidrpca.imaging.analysis_frame import AnalysisFrame
from vidrpca.imaging.filters import contrast, dilate, resize
from vidrpca.imaging.mesh import Step, mesh, pixel_map, remapped
from vidrpca.imaging.packing import COVERED, RIM, flagged, packed, texture_of
from vidrpca.imaging.warps import warped
from vidrpca.stream.layers import as_floats
from vidrpca.stream.renderer import Background, frame_as_background

KEY_TICKS = 12
"""From one key frame to the next."""
SHOT_WEIGHT = 3
"""The columns that the background of the shot before a move is worth."""
RETRY_SECONDS = 0.3
"""After a frame that no warp fits, so that a drive is not followed by fits and starts."""
NEAR_OBJECT = 21
"""The side of the square around an object's pixels that is never taken to be at rest."""


@dataclass
class _Key:
    pixels: Array
    maps: Array
    """The two deviations, and 1 on what has come to rest in a remembered view. OpenCV warps four
    channels twice as fast as three, so there is a spare."""
    overlay: Array | None
    donors: Callable[[], Donors] | None
    """Chosen when a frame first needs a patch."""
    onto_canvas: Array
    correction: Step | None
    """From the key frame, on its canvas, to its background."""
    steps: list[Step] = field(default_factory=list)
    """To each frame since."""
    age: float = 0.0


class _Fit(NamedTuple):
    """A key frame's background in a later frame's view and light."""

    background: Array
    rest: Array
    """From 0 to 1: how surely each pixel is at rest, and so is background as it stands."""
    deviation: Array
    places: Array
    """Where the frame's pixels lie in the key frame."""


class MovingBackground:
    """Each frame is given to `fit`, and once its objects are known, to `add`."""

    def __init__(self, settings: Settings, views: ViewMemory, *, full_size: bool) -> None:
        self._settings, self._views, self._full_size = settings, views, full_size
        self._window, self._shadow = Window(), ShadowModel().depth
        self._previous: AnalysisFrame | None = None
        self._key: _Key | None = None
        self._ticks, self._retry_at = 0.0, -math.inf
        self._lost_since: float | None = None
        self._fit: _Fit | None = None

    def start_after(self, last: AnalysisFrame, background: Array) -> None:
        """A move begins after the `last` frame of a shot, which had this background."""
        self._previous, self._key, self._lost_since = last, None, None
        if not last.registered:
            self._views.remember(background, last.time)
            self._views.move(None)
            self._window.add(Link(last.pixels, None, None, 0.0))
            return
        in_view = np.stack(
            [
                warped(plane, last.pose, last.shape, back=True, beyond=own)
                for plane, own in zip(background, last.raw, strict=True)
            ]
        )
        self._views.remember(in_view, last.time)
        self._window.add(Link(packed(in_view), None, None, 0.0, SHOT_WEIGHT))

    def fit(
        self, analysed: AnalysisFrame, future: Iterable[AnalysisFrame], absorb: float, log: RunLog
    ) -> Reference | None:
        """None where the camera cannot be followed."""
        previous, key, self._fit = self._previous, self._key, None
        with log.timing("track"):
            step = step_to(analysed, previous) if previous else None
        self._ticks = ticks_between(previous, analysed) if previous else 0.0
        self._views.move(step.inverse if step else None)
        if step and travels(step) and previous and previous.step and travels(previous.step):
            key, self._retry_at = None, analysed.time + RETRY_SECONDS
        elif analysed.time < self._retry_at:
            key = None
        elif step is None or key is None or key.age + self._ticks >= KEY_TICKS:
            key = self._new_key(analysed, future, absorb, log)
        else:
            key.steps.append(step)
            key.age += self._ticks
        self._key = key
        if key is None:
            # The first frame after a cut has no past, which is not worth a word.
            if self._lost_since is not None:
                log.add_unfollowed(self._lost_since, analysed.time)
            self._lost_since = analysed.time if self._lost_since is None else self._lost_since
            return None
        self._lost_since = None
        fit = self._fit = self._warp(key, analysed)
        # Misalignment is no noise: smoothing the pictures would not lessen it.
        background = blended(fit.background, analysed.raw, fit.rest)
        stats = BackgroundStats(background, fit.deviation, SMOOTHING_NOISE, self._shadow)
        downscaler = analysed.downscaler
        luma = stats.background[0] / np.float32(downscaler.scale) + np.float32(
            downscaler.origins[0]
        )
        scorer = PixelScorer(stats, self._settings.sensitivity)
        return Reference(scorer, resize(luma, downscaler.detail_shape))

    def add(
        self, analysed: AnalysisFrame, objects: Array | None, suspects: Array | None
    ) -> Background:
        """Keep the frame for later ones, with its objects missing.

        Its background is patched around the `suspects`, which may yet turn out to be objects.
        """
        pixels, planes = analysed.pixels, analysed.frame.planes if self._full_size else None
        if objects is not None:
            pixels = flagged(pixels, dilate(objects, 3), COVERED)
        self._window.add(Link(pixels, planes, analysed.step, self._ticks))
        self._previous = analysed
        if suspects is None or self._fit is None or self._key is None or self._key.donors is None:
            return partial(frame_as_background, analysed.frame)
        return partial(_background, analysed, self._fit, objects, suspects, self._key.donors)

    def _new_key(
        self, analysed: AnalysisFrame, future: Iterable[AnalysisFrame], absorb: float, log: RunLog
    ) -> _Key | None:
        with log.timing("track"):
            canvas = canvas_for(analysed, future, KEY_TICKS)
            own = Neighbour(
                analysed.pixels,
                analysed.frame.planes,
                cv2.perspectiveTransform(mesh(analysed.shape), canvas),
            )
            neighbours = self._window.neighbours(analysed, self._ticks, future, own.points)
        if not neighbours:
            return None
        overlay, columns = find_overlay(own, neighbours), [*neighbours, own]
        solver = WindowSolver(self._settings, analysed.downscaler.scale)
        view = key_view(analysed, columns, overlay, solver, log)
        if not view.fits():
            self._retry_at = analysed.time + RETRY_SECONDS
            return None
        background, arrivals = view.background, np.zeros(analysed.shape, bool)
        onto_canvas = np.linalg.inv(canvas)
        self._views.move(canvas)
        if recalled := self._views.recall(background, analysed.time, absorb, view.known):
            background, arrivals = recalled
        self._views.move(onto_canvas)
        # The chain of steps has drifted a little.
        own_view = packed(relit(view.columns[-1], background))
        correction = estimate_step(texture_of(own_view), texture_of(packed(background)), np.eye(3))
        donors = cache(partial(Donors.of, view, background, columns)) if self._full_size else None
        maps = cv2.merge([*view.deviation, *[arrivals.astype(np.float32)] * 2])
        return _Key(packed(background, view.known), maps, overlay, donors, onto_canvas, correction)

    def _warp(self, key: _Key, analysed: AnalysisFrame) -> _Fit:
        picture, shape, points = analysed.raw, analysed.shape, mesh(analysed.shape)
        for step in reversed(key.steps):
            points = step.backward(points)
        points = cv2.perspectiveTransform(points, key.onto_canvas)
        places = pixel_map(key.correction.forward(points) if key.correction else points, shape)
        *deviation, arrivals, _ = cv2.split(remapped(key.maps, places))
        background = relit(remapped(key.pixels, places), picture)
        shares = np.zeros_like(arrivals)
        if recent := self._window.recent(analysed, self._ticks):
            neighbour, ticks = recent
            earlier = remapped(neighbour.pixels, pixel_map(neighbour.points, shape))
            shares = rest_shares(picture[0], earlier, ticks, float(contrast(background))) * (
                1 - arrivals
            )
        if key.overlay is not None:
            shares[key.overlay > 0] = 1
        _extend_into_rim(background, shares)
        return _Fit(background, shares, np.stack(deviation), places)


def _extend_into_rim(background: Array, rest: Array) -> None:
    """No frame vouches for the rim, so it only serves to patch an object that reaches it."""
    rim = RIM + 1
    for picture, shares in (background, rest), (background.swapaxes(1, 2), rest.T):
        picture[:, :rim], picture[:, -rim:] = picture[:, rim, None], picture[:, -rim - 1, None]
        shares[:rim] = shares[-rim:] = 1


def _background(
    analysed: AnalysisFrame,
    fit: _Fit,
    objects: Array | None,
    suspects: Array,
    donors: Callable[[], Donors],
    *,
    unrounded: bool,
) -> Planes:
    # An edge that slides along itself seems at rest, and so nothing in or near an object counts.
    rest, picture = fit.rest, analysed.raw
    if objects is not None:
        rest = rest * (cv2.blur(objects, (NEAR_OBJECT,) * 2) == 0)
    background = blended(fit.background, picture, rest)
    weights = patch_weights(picture, background, fit.deviation, suspects)
    planes = as_floats(analysed.frame.planes) if unrounded else analysed.frame.planes
    return patched(planes, analysed.downscaler, background, weights, donors(), fit.places)
