"""The backgrounds of views seen before, against which what has come to rest since is found."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from vidrpca.background.moving.recollection import Recollection, recollect
from vidrpca.background.moving.relighting import relit
from vidrpca.camera.odometry import estimate_step
from vidrpca.camera.recognition import Features, recognise
from vidrpca.core.frames import Array
from vidrpca.core.stored import State, Stored, checked, optional
from vidrpca.imaging.filters import replaced
from vidrpca.imaging.mesh import mesh, pixel_map, remapped
from vidrpca.imaging.packing import SEEN, flagged, packed, texture_of

MOST_VIEWS = 64
"""Beyond this, the one that was seen longest ago is forgotten."""
IN_SIGHT, COVERING, SAME = 0.4, 0.7, 0.9
"""Shares of the picture that a view overlaps if it is used, needs no other, and is renewed."""
LEAST_ADDED = 0.04
"""The share that a further view must add to be worth a look."""
RENEWAL_SECONDS = 10.0


class Sight(NamedTuple):
    """What a moving camera knows of its background, as (h, w) maps."""

    known: Array
    sure: Array
    """Where it is fit to be remembered."""
    objects: Array | None


@dataclass(eq=False)
class _View:
    pixels: Array
    made: float
    disputed: float | None
    """Since when an object has rested in it."""
    links: dict[_View, Array] = field(default_factory=dict)
    """The homographies onto the views that overlap it."""

    @cached_property
    def features(self) -> Features:
        return Features.of(texture_of(self.pixels))


class ViewMemory(Stored):
    def __init__(self, sensitivity: float) -> None:
        self._sensitivity = sensitivity
        self.overlay: Array | None = None
        """Burnt-in text, as last found. A move leaves it out of its views, but a shot shows it."""
        self._views: list[_View] = []
        self._in_sight: dict[_View, Array] = {}
        """The homographies from the current picture onto the views near it."""

    def move(self, back: Array | None) -> None:
        """Go on to another picture, given the homography from it, if known, to the current one."""
        in_sight = self._in_sight.items()
        self._in_sight = {} if back is None else {view: onto @ back for view, onto in in_sight}

    def remember(self, background: Array, time: float, known: Array | None = None) -> None:
        """Keep the current picture's background, in the place of views that are nearly the same."""
        shape, near = background.shape[1:], list(self._in_sight.items())
        disputes = [other.disputed for other, _ in near if other.disputed is not None]
        view = _View(packed(background, known), time, min(disputes, default=None))
        for other, onto in near:
            if _shown(onto, shape).mean() >= SAME:
                self._forget(other)
            else:
                view.links[other], other.links[view] = onto, np.linalg.inv(onto)
        self._views.append(view)
        self._in_sight[view] = np.eye(3)
        if len(self._views) > MOST_VIEWS:
            self._forget(self._views[0])

    def recall(
        self, background: Array, time: float, absorb: float, sight: Sight | None = None
    ) -> Recollection | None:
        """The current background without what has come to rest in the last `absorb` seconds.

        None if nothing has. With a `sight`, a background that no view covers is remembered.
        """
        if sight is None and not self._views:
            return None
        shape, texture = background.shape[1:], texture_of(packed(background))
        result, (arrivals, recalled) = background, np.zeros((2, *shape), bool)
        checked, best, is_stale = np.zeros(mesh(shape).size // 2), 0.0, False
        for view, shown in self._candidates(texture):
            overlap = float(shown.mean())
            adds = np.maximum(shown - checked, 0).mean()
            if best >= COVERING and adds < LEAST_ADDED and view.disputed is None:
                continue
            if (found := self._compare(view, background, texture, sight)) is None:
                del self._in_sight[view]
                continue
            if found.recalled.any():
                view.disputed = time if view.disputed is None else view.disputed
                if time - view.disputed > absorb:
                    self._forget(view)
                    continue
                result = replaced(result, found.background, found.recalled)
                recalled |= found.recalled
                arrivals |= found.arrivals
            elif overlap >= SAME:
                view.disputed, is_stale = None, time - view.made > RENEWAL_SECONDS
            checked, best = np.maximum(checked, shown), max(best, overlap)
            self._confirm(view)
        if sight is not None and (is_stale or best < COVERING):
            self.remember(result, time, sight.sure | recalled)
        return Recollection(result, arrivals, recalled) if recalled.any() else None

    def state(self) -> State:
        numbers = {view: number for number, view in enumerate(self._views)}
        views = [
            {
                "pixels": view.pixels,
                "made": view.made,
                "disputed": view.disputed,
                "links": [[numbers[other], onto] for other, onto in view.links.items()],
            }
            for view in self._views
        ]
        return {"overlay": self.overlay, "views": views}

    def restore(self, state: State) -> None:
        stored, self.overlay = state["views"], optional(state["overlay"], np.uint8, (None, None))
        self._views = [
            _View(
                checked(view["pixels"], np.uint8, (None, None, 4)), view["made"], view["disputed"]
            )
            for view in stored
        ]
        for view, own in zip(self._views, stored, strict=True):
            view.links = {self._views[i]: checked(onto, float, (3, 3)) for i, onto in own["links"]}

    def _candidates(self, texture: Array) -> list[tuple[_View, Array]]:
        """The views in sight, with what each shows, the best first. If none covers the picture,
        the others are searched."""
        shown = {view: _shown(onto, texture.shape) for view, onto in self._in_sight.items()}
        shown = {view: part for view, part in shown.items() if part.mean() >= IN_SIGHT}
        self._in_sight = {view: self._in_sight[view] for view in shown}
        others = [view for view in self._views if view not in shown]
        if others and all(part.mean() < COVERING for part in shown.values()):
            for i, onto in recognise(Features.of(texture), [view.features for view in others]):
                if (part := _shown(onto, texture.shape)).mean() >= IN_SIGHT:
                    self._in_sight[others[i]], shown[others[i]] = onto, part
        return sorted(shown.items(), key=lambda pair: -pair[1].mean())

    def _confirm(self, view: _View) -> None:
        """It is forgotten last, and says where to expect the views next to it."""
        self._views.remove(view)
        self._views.append(view)
        for other, link in view.links.items():
            self._in_sight.setdefault(other, link @ self._in_sight[view])

    def _forget(self, view: _View) -> None:
        self._views.remove(view)
        self._in_sight.pop(view, None)
        for other in view.links:
            del other.links[view]

    def _compare(
        self, view: _View, background: Array, texture: Array, sight: Sight | None
    ) -> Recollection | None:
        """The view in this picture's position and light; None if it does not fit."""
        onto, shape = self._in_sight[view], texture.shape
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        rough = cv2.warpPerspective(view.pixels, onto, shape[::-1], flags=flags)
        # The homography has drifted, and knows nothing of the lens.
        rough = texture_of(packed(relit(rough, background)))
        if (step := estimate_step(texture, rough, np.eye(3))) is None:
            return None
        self._in_sight[view] = onto @ step.homography
        points = cv2.perspectiveTransform(step.forward(mesh(shape)), onto)
        pixels = remapped(view.pixels, pixel_map(points, shape))
        if sight is not None:
            pixels[..., 3] *= sight.known
        elif self.overlay is not None:
            pixels = flagged(pixels, self.overlay, 0)
        seen, then = pixels[..., 3] == SEEN, relit(pixels, background)
        return recollect(
            then, seen, background, sight.objects if sight else None, self._sensitivity
        )


def _shown(onto: Array, shape: tuple[int, ...]) -> Array:
    """For each point of the mesh, how well a view shows it: 1, 0, or between if from farther."""
    x, y, depth = onto[:, :2] @ mesh(shape).reshape(-1, 2).T + onto[:, 2:]
    inside = (x > 0) & (x < depth * shape[1]) & (y > 0) & (y < depth * shape[0])
    areas = abs(np.linalg.det(onto)) / np.maximum(depth, 1e-3) ** 3
    # A turn alone makes a wide lens's far side a third smaller.
    return np.where(inside, np.minimum(1.3 * areas, 1), 0)
