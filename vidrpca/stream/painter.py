"""One frame's result: its objects, and the layers that were asked for."""

from collections.abc import Collection, Sequence
from functools import partial

import numpy as np

from vidrpca.detect.objects import ObjectFinder, Objects
from vidrpca.detect.outline import enlarged_box, enlarged_mask
from vidrpca.frames import Array, Frame, Layer, Planes, Split
from vidrpca.runlog import RunLog
from vidrpca.settings import Settings
from vidrpca.stream import layers as draw
from vidrpca.stream.learner import Learner
from vidrpca.stream.reduction import Reducer
from vidrpca.stream.registration import unseen, warped
from vidrpca.stream.shots import View
from vidrpca.stream.subspace import Light

UNNOTICED = 0.4
"""Grey levels by which the background may drift before it is rendered again."""


class Painter:
    def __init__(self, settings, reducer: Reducer, layers: Collection[Layer], unrounded: Collection[Layer]) -> None:
        self._settings, self._reducer = settings, reducer
        self._layers, self._unrounded = layers, unrounded
        self._finder = ObjectFinder(settings, reducer.shape, reducer.frame_shape)
        sparse = "foreground" in layers and settings.foreground == "sparse"
        self.needs_plate = sparse or "background" in layers or "denoised" in layers
        self._light: Light | None = None
        self._rendered = None
        self._black = None

    def paint(self, view: View, learner: Learner | None, around: Sequence[Array], log: RunLog) -> Split:
        frame = view.frame
        if learner is None:
            return self._split(frame, None, lambda unrounded: draw.as_floats(frame.planes) if unrounded else frame.planes)
        with log.timing("detect"):
            subspace = learner.scene.subspace
            light = self._light = subspace.light(view.picture, self._light)
            last = self._rendered
            if last is None or last[0] is not subspace or np.abs(light.samples - last[1].samples).max() > UNNOTICED:
                last = self._rendered = (subspace, light, subspace.render(light), {})
            picture, background, cache = view.picture, last[2], last[3]
            if view.pose is not None:
                picture, cache = np.where(unseen(view.pose, picture.shape), background, picture), {}
            place = partial(warped, pose=view.pose, shape=picture.shape, back=True)
            objects = self._finder.find(picture, background, learner.scene.spread, around, place)
        def full(unrounded):
            if unrounded not in cache:
                cache[unrounded] = learner.plate.render(background, view.pose, unrounded=unrounded)
            return cache[unrounded]
        with log.timing("render"):
            return self._split(frame, objects, full)

    def _split(self, frame, objects, full):
        reducer = self._reducer
        objects = objects or Objects(np.zeros(reducer.shape, np.uint8), (), 0.0)
        boxes = tuple(enlarged_box(b, reducer.shape, reducer.frame_shape) for b in objects.boxes)
        split = Split(frame, boxes, objects.coverage)
        if not self._layers:
            return split
        mask = enlarged_mask(objects.mask, objects.boxes, reducer.frame_shape)
        if "mask" in self._layers:
            split.mask = mask
        if "background" in self._layers:
            split.background = full("background" in self._unrounded)
        if "foreground" in self._layers:
            u = "foreground" in self._unrounded
            if self._settings.foreground == "sparse":
                split.foreground = draw.residual(frame, full(u), unrounded=u)
            else:
                fg = draw.pasted(draw.black_like(frame), frame.planes, mask, boxes)
                split.foreground = draw.as_floats(fg) if u else fg
        if "denoised" in self._layers:
            fg = draw.pasted(tuple(p.copy() for p in full(False)), frame.planes, mask, boxes)
            split.denoised = draw.as_floats(fg) if "denoised" in self._unrounded else fg
        return split
