"""A street, its actors and its effects, filmed frame by frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import cv2
import numpy as np

from tests.support.scenes.actors import Actor, Car, Walker
from tests.support.scenes.canvas import VIEW_HEIGHT, VIEW_WIDTH, affine, warp
from tests.support.scenes.effects import Effect
from tests.support.scenes.encode import write_video
from tests.support.scenes.sprites import Placed, place
from tests.support.scenes.street import street
from vidrpca.core.frames import Array
from vidrpca.core.settings import ABSORB_SECONDS

USUAL_ACTORS = (
    Walker(time=1.0, at=0.25),
    Car(time=2.5, leftward=True, look=1),
    Walker(time=3.0, at=0.7, leftward=True, near=True, look=2),
    Car(time=7.0, near=True, look=3),
)
_OFF_STAGE = 30.0
"""Seconds outside the resting view in which a camera that has moved may still see an actor."""
_NOISE_PATTERNS = 1 << 20


@dataclass(frozen=True)
class Shot:
    """One frame and its truth. Pictures are (h, w, 3) uint8 RGB; masks are (h, w), 0 or 255."""

    time: float
    picture: Array
    background: Array
    """The picture without actors, their shadows, rain and noise."""
    mask: Array
    """The actors, without their shadows."""
    parked: Array
    """Actors in a stop longer than `absorb`, both before and after they join the background."""


@dataclass(frozen=True)
class Scene:
    """A sequence of shots: iterate over it, or index it in any order."""

    size: tuple[int, int] = (VIEW_WIDTH, VIEW_HEIGHT)
    """Width and height. Another shape than 16:9 stretches the picture."""
    fps: float = 25
    seconds: float = 10
    actors: Sequence[Actor] = USUAL_ACTORS
    effects: Sequence[Effect] = ()
    noise: float = 2.0
    """The sensor's standard deviation, in grey levels."""
    shadow: float = 0.4
    """The share of the light that an actor's shadow takes."""
    absorb: float = ABSORB_SECONDS
    """Seconds after which an actor that stands still leaves the mask and joins the background."""
    seed: int = 0
    """Picks the street and the noise."""

    def __len__(self) -> int:
        return round(self.seconds * self.fps)

    def __iter__(self) -> Iterator[Shot]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: int) -> Shot:
        index = range(len(self))[index]
        time = index / self.fps
        background = self._empty_street(time)
        picture = background.copy()
        mask, parked = np.zeros((2, *picture.shape[:2]), np.uint8)
        for actor, placed in self.placed(time):
            placed.paint(picture, self.shadow)
            stood = time - actor.time
            if actor.stay > self.absorb and 0 <= stood <= actor.stay:
                placed.mark(parked)
            if self.absorb < stood <= actor.stay:
                placed.paint(background, self.shadow)
            else:
                placed.mark(mask)
        for effect in self.effects:
            picture = effect.overlay(effect.expose(picture, time), time)
            background = effect.expose(background, time)
            effect.mark(mask, time)
        return Shot(time, self._sensed(picture, index), background, mask, parked)

    def placed(self, time: float) -> list[tuple[Actor, Placed]]:
        """The actors in view, the farthest first."""
        view = self._aim(time)[1]
        actors = self._on_stage(time)
        return [(a, placed) for a in actors if (placed := place(a, time, view, self.size))]

    def pictures(self) -> Iterator[Array]:
        return (shot.picture for shot in self)

    def write(self, path: str | Path, crf: int = 18, preset: str = "veryfast") -> Path:
        """Encode the pictures as H.264, and return the path."""
        return write_video(path, self.pictures(), self.fps, crf, preset)

    def events(self) -> list[tuple[float, float]]:
        """The start and end of each stretch in which a resting camera's mask is not empty."""
        spans = []
        for actor in self.actors:
            enters, leaves = actor.span()
            if actor.stay > self.absorb:
                spans += [(enters, actor.time + self.absorb), (actor.time + actor.stay, leaves)]
            else:
                spans.append((enters, leaves))
        events: list[tuple[float, float]] = []
        for start, end in sorted(spans):
            start, end = max(start, 0), min(end, self.seconds)
            if events and start <= events[-1][1]:
                events[-1] = events[-1][0], max(end, events[-1][1])
            elif start < end:
                events.append((start, end))
        return events

    @cached_property
    def _spans(self) -> Array:
        return np.array([actor.span() for actor in self.actors]).reshape(-1, 2)

    def _on_stage(self, time: float) -> list[Actor]:
        """The actors that may be in view, the farthest first."""
        enters, leaves = self._spans.T
        about = np.flatnonzero((enters - _OFF_STAGE < time) & (time < leaves + _OFF_STAGE))
        return sorted((self.actors[i] for i in about), key=lambda actor: actor.ground)

    def _aim(self, time: float) -> tuple[int, Array]:
        """Which street is in view, and the matrix from its units to pixels."""
        seed, aim = self.seed, affine(x=-VIEW_WIDTH / 2, y=-VIEW_HEIGHT / 2)
        for effect in self.effects:
            seed, aim = effect.street(seed, time), effect.aim(aim, time)
        width, height = self.size
        view = affine(width / VIEW_WIDTH, height / VIEW_HEIGHT, width / 2, height / 2) @ aim
        return seed, view

    def _empty_street(self, time: float) -> Array:
        seed, view = self._aim(time)
        picture, foliage = _framed(seed, self.size, tuple(view.flat))
        for effect in self.effects:
            picture = effect.scenery(picture, foliage, time)
        return picture.copy()

    def _sensed(self, picture: Array, index: int) -> Array:
        start = np.random.default_rng([self.seed, index]).integers(_NOISE_PATTERNS)
        noise = _noise(picture.size, self.noise)[start : start + picture.size]
        return cv2.addWeighted(picture, 1, noise.reshape(picture.shape), 1, -128)


@lru_cache(maxsize=4)
def _framed(seed: int, size: tuple[int, int], view: tuple[float, ...]) -> list[Array]:
    """The street's picture and foliage through a view. A resting camera finds them cached."""
    *layers, to_units = street(seed, size[1] / VIEW_HEIGHT)
    matrix = np.reshape(view, (3, 3)) @ to_units
    return [warp(layer, matrix, size, cv2.BORDER_REFLECT) for layer in layers]


@lru_cache(maxsize=4)
def _noise(samples: int, sigma: float) -> Array:
    """Noise around 128. A frame takes a slice of it, which is far quicker than drawing afresh."""
    normal = np.random.default_rng(0).standard_normal(samples + _NOISE_PATTERNS, np.float32)
    return (128 + sigma * normal).round().clip(0, 255).astype(np.uint8)
