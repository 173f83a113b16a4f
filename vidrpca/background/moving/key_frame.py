"""A key frame's background, carried on to the frames that follow it."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

import cv2
import numpy as np

from vidrpca.background.moving.at_rest import blended, rest_shares
from vidrpca.background.moving.key_view import KeyView
from vidrpca.background.moving.patches import Donors, patch_weights, patched
from vidrpca.background.moving.recollection import Recollection
from vidrpca.background.moving.relighting import relit
from vidrpca.background.moving.window import Neighbour
from vidrpca.camera.odometry import estimate_step
from vidrpca.core.frames import Array, Planes
from vidrpca.imaging.analysis_frame import AnalysisFrame
from vidrpca.imaging.filters import contrast
from vidrpca.imaging.mesh import Step, mesh, pixel_map, remapped
from vidrpca.imaging.packing import RIM, packed, texture_of

NEAR_OBJECT = 21
"""The side of the square around an object's pixels that is patched even if it seems at rest."""


class WarpedBackground(NamedTuple):
    """A key frame's background in a later frame's view and light."""

    analysed: AnalysisFrame
    picture: Array
    rest: Array
    """From 0 to 1: how surely each pixel is at rest, and so is background as it stands."""
    deviation: Array
    places: Array
    """Where the frame's pixels lie on the key frame's canvas."""
    donors: Callable[[], Donors]

    def reference(self) -> Array:
        """What the frame is compared with."""
        return blended(self.picture, self.analysed.raw, self.rest)

    def planes(self, planes: Planes, objects: Array | None, suspects: Array) -> Planes:
        """The frame's `planes` without the `suspects`, of which the `objects` are certain."""
        rest, own = self.rest, self.analysed.raw
        if objects is not None:
            rest = rest * (cv2.blur(objects, (NEAR_OBJECT, NEAR_OBJECT)) == 0)
        background, downscaler = blended(self.picture, own, rest), self.analysed.downscaler
        weights = patch_weights(own, background, self.deviation, suspects)
        return patched(planes, downscaler, background, weights, self.donors(), self.places)


class KeyFrame:
    def __init__(
        self, view: KeyView, columns: Sequence[Neighbour], canvas: Array,
        overlay: Array | None, recalled: Recollection | None,
    ) -> None:  # fmt: skip
        """`canvas` maps the `view` onto the frame. `recalled` overrules the view's background."""
        background, deviation, arrivals = view.background, view.deviation, view.known & False
        if recalled is not None:
            background, arrivals = recalled.background, recalled.arrivals
            # There the columns' spread is the object's doing.
            usual = np.median(deviation[:, ::8, ::8], axis=(1, 2), keepdims=True)
            deviation = np.where(recalled.recalled, np.minimum(deviation, usual), deviation)
        self._pixels, self._overlay = packed(background, view.known), overlay
        # OpenCV warps four channels twice as fast as three.
        self._maps = cv2.merge([*deviation, *[1 - arrivals.astype(np.float32)] * 2])
        self._donors = cache(partial(Donors.of, view, background, columns))
        self._onto_canvas = np.linalg.inv(canvas)
        # The chains of steps have drifted a little.
        own = texture_of(packed(relit(view.columns[-1], background)))
        self._correction = estimate_step(own, texture_of(self._pixels), np.eye(3))
        self._steps: list[Step] = []
        self.age = 0.0
        """In ticks."""

    def advance(self, step: Step, ticks: float) -> None:
        self._steps.append(step)
        self.age += ticks

    def warped(
        self, analysed: AnalysisFrame, recent: tuple[Neighbour, float] | None
    ) -> WarpedBackground:
        """To the frame that it has advanced to. `recent` is one from so many ticks before that."""
        own, shape, points = analysed.raw, analysed.shape, mesh(analysed.shape)
        for step in reversed(self._steps):
            points = step.backward(points)
        points = cv2.perspectiveTransform(points, self._onto_canvas)
        places = pixel_map(self._correction.forward(points) if self._correction else points, shape)
        maps = np.empty((3, *shape), np.float32)
        cv2.mixChannels([remapped(self._maps, places)], list(maps), (0, 0, 1, 1, 2, 2))
        deviation, rest = maps[:2], maps[2]
        picture = relit(remapped(self._pixels, places), own)
        if recent is not None:
            earlier = remapped(recent[0].pixels, pixel_map(recent[0].points, shape))
            rest *= rest_shares(own[0], earlier, recent[1], float(contrast(picture)))
        else:
            rest[:] = 0
        if self._overlay is not None:
            rest[self._overlay > 0] = 1
        _extend_into_rim(picture, rest)
        return WarpedBackground(analysed, picture, rest, deviation, places, self._donors)


def _extend_into_rim(background: Array, rest: Array) -> None:
    """No frame vouches for the rim, so it only serves to patch an object that reaches it."""
    rim = RIM + 1
    for picture, shares in (background, rest), (background.swapaxes(1, 2), rest.T):
        picture[:, :rim], picture[:, -rim:] = picture[:, rim, None], picture[:, -rim - 1, None]
        shares[:rim] = shares[-rim:] = 1
