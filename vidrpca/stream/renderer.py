"""One frame's result: its objects at full size, and the layers that were asked for."""

import math
from collections.abc import Collection
from concurrent.futures import Executor
from dataclasses import replace
from functools import cache, partial
from typing import Protocol

import numpy as np

from vidrpca.core.frames import Array, Frame, Layer, Planes, Split, TrackedObject
from vidrpca.core.settings import Settings
from vidrpca.detect.identity.identities import Identities
from vidrpca.detect.identity.tracked import TrackedFrame
from vidrpca.detect.objects import Objects
from vidrpca.stream.denoise import denoised
from vidrpca.stream.layers import as_floats, black_like, pasted, residual


class Background(Protocol):
    def __call__(self, *, unrounded: bool) -> Planes: ...


class Renderer:
    def __init__(
        self,
        settings: Settings,
        layers: Collection[Layer],
        unrounded: Collection[Layer],
        *,
        on_demand: bool = False,
    ) -> None:
        """With `on_demand`, the last frame's background and objects may be asked for too."""
        self._layers, self._unrounded = set(layers), unrounded
        self._cut_out = "foreground" in layers and settings.foreground == "objects"
        self._sparse = "foreground" in layers and not self._cut_out
        made_of_it = self._layers & {"background", "denoised"}
        if self._sparse:
            made_of_it.add("foreground")
        self._roundings = {layer in unrounded for layer in made_of_it}
        self.draws_background = on_demand or bool(made_of_it) or "model" in layers
        self.identities, self._on_demand = Identities(), on_demand
        self.shown_from = -math.inf
        """Frames before this time get only their boxes and identities."""
        self._is_identifying = bool(self._layers & {"identities", "objects"})
        # Frames without objects share these, which lets the encoder skip them.
        self._black: Planes | None = None
        self._empty: Array | None = None

    def begun(self, background: Background, helper: Executor) -> Background:
        """The same background, which the `helper` starts to draw at once."""
        drawn = {raw: helper.submit(background, unrounded=raw) for raw in self._roundings}
        return lambda *, unrounded: drawn[unrounded].result()

    def render(self, split: Split, objects: Objects, background: Background) -> Split:
        """Fill in the boxes, and the layers that were asked for."""
        self._draw_objects(split, objects)
        if split.frame.time >= self.shown_from:
            self._draw_pictures(split, background)
        return split

    def _draw_objects(self, split: Split, objects: Objects) -> None:
        full = split.frame.planes[0].shape[:2]
        split.boxes, split.coverage = objects.boxes, objects.coverage
        has_mask = self._cut_out or self._layers & {"mask", "objects"}
        if has_mask and split.frame.time >= self.shown_from:
            if objects.boxes:
                split.mask = objects.mask()
            else:
                split.mask = self._empty = (
                    np.zeros(full, np.uint8) if self._empty is None else self._empty
                )
        if objects.boxes and (self._on_demand or "traces" in self._layers):
            split.traces, split.shadows = objects.traces, objects.shadows
        if self._is_identifying:
            self._identify(split, objects)
        elif self._on_demand:
            split.objects = cache(partial(self._start_identifying, replace(split), objects))

    def _start_identifying(self, split: Split, objects: Objects) -> tuple[TrackedObject, ...]:
        """A caller who never asks for objects does not pay for their identities."""
        self._is_identifying = True
        self._identify(split, objects)
        return split.objects()

    def _identify(self, split: Split, objects: Objects) -> None:
        tracked = TrackedFrame(objects, self.identities)
        split.identities = tracked.boxes
        if split.mask is not None and tracked.boxes:
            split.objects = partial(tracked.measure, split.mask)

    def _draw_pictures(self, split: Split, background: Background) -> None:
        frame, wanted, unrounded = split.frame, self._layers, self._unrounded
        backgrounds = {raw: background(unrounded=raw) for raw in self._roundings}
        if "background" in wanted:
            split.background = backgrounds["background" in unrounded]
        if self._sparse:
            signed = "foreground" in unrounded
            split.foreground = residual(frame, backgrounds[signed], signed=signed)
        elif self._cut_out:
            planes = self._objects_on_black(split)
            split.foreground = as_floats(planes) if "foreground" in unrounded else planes
        if "denoised" in wanted:
            split.denoised = denoised(frame.planes, backgrounds["denoised" in unrounded])
        if "mask" not in wanted:
            split.mask = None

    def _objects_on_black(self, split: Split) -> Planes:
        if split.boxes and split.mask is not None:
            return pasted(black_like(split.frame), split.frame.planes, split.mask, split.boxes)
        self._black = self._black or black_like(split.frame)
        return self._black


def frame_as_background(frame: Frame, *, unrounded: bool) -> Planes:
    """The background of a moving camera's frame in which nothing is found."""
    return as_floats(frame.planes) if unrounded else frame.planes
