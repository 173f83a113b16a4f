"""Backgrounds from all over a clip, sorted into views, and joined into one picture for each."""

from collections.abc import Callable
from dataclasses import dataclass, field

import cv2
import numpy as np

from vidrpca.camera.odometry import estimate_step
from vidrpca.camera.recognition import Features, recognise
from vidrpca.core.frames import Array, Frame, Planes
from vidrpca.imaging.downscaling import Downscaler
from vidrpca.imaging.median import observed_median
from vidrpca.imaging.packing import packed, texture_of
from vidrpca.imaging.projections import outline_rays, shift_of
from vidrpca.imaging.stitching import stitched

INTERVAL = 0.15
"""Seconds between the backgrounds that are looked at."""
NEW_KEY = 0.1
"""The share of the width by which the view must move to be kept as another key picture."""
STILL = 0.5
"""Analysed pixels within which a picture is taken as it is, and so stays sharp."""
SAME_PLACE = 0.45
"""The correlation of two aligned textures from which they show one place."""
PER_KEY = 16
"""The most pictures that are kept of one place, evenly spread over its time."""
BRIEFEST = 1.0
"""Seconds. A shorter view is a blur between two others."""
MOST_BYTES = 1 << 30


@dataclass(eq=False)
class _Key:
    view: _View
    onto_view: Array
    texture: Array
    features: Features
    pictures: list[tuple[Planes, Array]] = field(default_factory=list)
    """Each with its homography onto the view, in analysed pixels."""
    stride: int = 1
    seen: int = 0

    def offer(self, planes: Planes, onto_key: Array) -> None:
        if not self.seen % self.stride:
            self.pictures.append((planes, self.onto_view @ onto_key))
            if len(self.pictures) > PER_KEY:
                self.thin()
        self.seen += 1

    def thin(self) -> None:
        self.pictures, self.stride = self.pictures[::2], 2 * self.stride


@dataclass(eq=False)
class _View:
    seconds: float = 0.0


class Mosaics:
    def __init__(self, first: Frame) -> None:
        self._downscaler = Downscaler(first)
        self._keys: list[_Key] = []
        self._last: tuple[_Key, Array, Array, Planes] | None = None
        """The last background's key, homography onto that, texture and planes."""
        self._time, self._due = first.time, first.time
        self._most = max(MOST_BYTES // sum(plane.nbytes for plane in first.planes), PER_KEY)
        self.is_full = False
        """Whether something was left out for lack of room."""

    def add(self, planes: Planes, time: float) -> None:
        if self._last:
            self._last[0].view.seconds += time - self._time
        self._time = time
        if time < self._due:
            return
        self._due = time + INTERVAL
        if self._last and planes is self._last[3]:
            self._last[0].offer(planes, self._last[1])
            return
        texture = texture_of(packed(self._downscaler.picture(planes)))
        key, onto = self._locate(texture) or (None, np.eye(3))
        if key is None or self._shift(onto) > NEW_KEY * texture.shape[1]:
            key, onto = self._new_key(texture, key, onto), np.eye(3)
        key.offer(planes, onto)
        self._last = key, onto, texture, planes
        self._make_room()

    def pictures(self, convert: Callable[[Planes], Array]) -> list[Array]:
        """One for each view, that which is shown longest first."""
        views = sorted({key.view: None for key in self._keys}, key=lambda view: -view.seconds)
        views[1:] = (view for view in views[1:] if view.seconds >= BRIEFEST)
        return [
            self._joined(
                [pair for key in self._keys if key.view is view for pair in key.pictures], convert
            )
            for view in views
        ]

    def _locate(self, texture: Array) -> tuple[_Key, Array] | None:
        """The nearest key that shows the picture, and the homography onto it."""
        if self._last:
            key, onto, before, _ = self._last
            if np.array_equal(texture, before) or texture.std() + before.std() < 4:
                return key, onto  # a plain wall has nothing to track
            if step := estimate_step(texture, before):
                onto_view = key.onto_view @ onto @ step.homography
                guesses = [
                    (other, np.linalg.solve(other.onto_view, onto_view))
                    for other in self._keys
                    if other.view is key.view
                ]
                nearest, guess = min(guesses, key=lambda pair: self._shift(pair[1]))
                if found := _refined(texture, nearest, guess):
                    return found
            if found := _refined(texture, key, onto):
                return found
        known = recognise(Features.of(texture), [key.features for key in self._keys])
        return next(filter(None, (_refined(texture, self._keys[i], h) for i, h in known)), None)

    def _new_key(self, texture: Array, near: _Key | None, onto: Array) -> _Key:
        view, onto_view = _View(), np.eye(3)
        if near:
            view, onto_view = near.view, near.onto_view @ onto
        self._keys.append(_Key(view, onto_view, texture, Features.of(texture)))
        return self._keys[-1]

    def _make_room(self) -> None:
        while sum(len(key.pictures) for key in self._keys) > self._most:
            if len((key := max(self._keys, key=lambda key: len(key.pictures))).pictures) > 1:
                key.thin()
            else:
                key = min(self._keys[:-1], key=lambda key: key.view.seconds)
                self._keys.remove(key)
                self.is_full |= key.view.seconds >= BRIEFEST

    def _shift(self, onto: Array) -> float:
        return shift_of(self._downscaler.shape, onto)

    def _joined(
        self, placed: list[tuple[Planes, Array]], convert: Callable[[Planes], Array]
    ) -> Array:
        small, full = self._downscaler.shape, self._downscaler.frame_shape
        centres = outline_rays(small, [onto for _, onto in placed])[:, 4]
        middle = placed[int(np.abs(centres - np.median(centres, axis=0)).sum(axis=1).argmin())][1]
        warps = [np.linalg.solve(middle, onto) for _, onto in placed]
        shifts, pictures = list(map(self._shift, warps)), [convert(planes) for planes, _ in placed]
        across, down = full[1] / small[1], full[0] / small[0]
        zoom = np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])
        warps = [zoom @ warp @ np.linalg.inv(zoom) for warp in warps]
        if max(shifts) > NEW_KEY * small[1]:
            return stitched(pictures, warps)
        aligned = [  # a camera that only shakes keeps its frame
            picture
            if shift < STILL
            else cv2.warpPerspective(picture, warp, full[::-1], borderMode=cv2.BORDER_REPLICATE)
            for picture, warp, shift in zip(pictures, warps, shifts, strict=True)
        ]
        return observed_median(aligned, np.ones((len(aligned), 1, 1), bool))


def _refined(texture: Array, key: _Key, guess: Array) -> tuple[_Key, Array] | None:
    size, flags = texture.shape[::-1], cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    rough = cv2.warpPerspective(
        key.texture, guess, size, texture.copy(), flags, cv2.BORDER_TRANSPARENT
    )
    step = estimate_step(texture, rough, np.eye(3))
    onto = guess @ step.homography if step else guess
    shown = cv2.warpPerspective(np.ones_like(texture), onto, size, flags=cv2.WARP_INVERSE_MAP) > 0
    if shown.mean() < 0.3:
        return None
    ours = texture[shown] - 128.0
    theirs = cv2.warpPerspective(key.texture, onto, size, flags=flags)[shown] - 128.0
    is_same = ours @ theirs > SAME_PLACE * np.sqrt((ours @ ours) * (theirs @ theirs))
    return (key, onto / np.cbrt(np.linalg.det(onto))) if is_same else None
