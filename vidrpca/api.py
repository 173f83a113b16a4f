"""`separate` and `empty_scene`: a video in, and its pictures out."""

import os
import warnings
from collections.abc import Collection, Generator
from contextlib import closing
from dataclasses import fields
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np

from vidrpca.core.frames import Array, Box, Layer, Planes, Split, TrackedObject
from vidrpca.core.machine import available_cores
from vidrpca.core.options import ReadOptions
from vidrpca.core.runlog import RunLog
from vidrpca.core.settings import Settings
from vidrpca.jobs.pipeline import Pipeline, new_separator, settings_for, still_split
from vidrpca.jobs.priors import prior_for
from vidrpca.jobs.roi import parse_regions
from vidrpca.jobs.runtime import library_threads
from vidrpca.media.formats import PictureFormat, cut_out, to_picture
from vidrpca.media.read.opening import Input, open_source
from vidrpca.media.read.source import Source
from vidrpca.outputs.destinations import foreground_is_residual
from vidrpca.outputs.report import run_warnings
from vidrpca.outputs.stills import EmptyScenes

LAYERS: tuple[Layer, ...] = ("background", "foreground", "mask", "objects")


class SeparatedFrame:
    """One frame's result. Each picture is converted when it is first read, and is yours to change.

    Pictures are (h, w, 3) RGB or (h, w) grey. Arrays, images and grey video keep their type
    (uint8, uint16, or else float32); colour video gives uint8.
    """

    def __init__(self, split: Split, format: PictureFormat, settings: Settings) -> None:
        self._split, self._format, self._settings = split, format, settings
        self.index: int = split.frame.index
        """The frame's number in the input, from 0."""
        self.time: float = split.frame.time
        """Seconds from the start of the input."""
        self.clock: datetime | None = split.frame.clock
        """When it was taken, where that is known."""
        self.boxes: tuple[Box, ...] = split.boxes
        """Each object's `x, y, width, height` in pixels."""

    @cached_property
    def frame(self) -> Array:
        """The input picture."""
        return self._picture(self._split.frame.planes)

    @cached_property
    def background(self) -> Array:
        """The scene without its objects."""
        return self._picture(self._split.background)

    @cached_property
    def foreground(self) -> Array:
        """The objects on black, or the size of the residual if that was asked for."""
        planes, mask = self._split.foreground, self._split.mask
        if foreground_is_residual(self._settings):
            return self._picture(planes)
        assert planes is not None and mask is not None
        return cut_out(planes, mask, self._format)

    @cached_property
    def mask(self) -> Array:
        """(h, w) uint8: 255 on objects, 0 elsewhere."""
        return np.array(self._split.mask)

    @cached_property
    def objects(self) -> tuple[TrackedObject, ...]:
        """Each object with its identity, which is the same from frame to frame."""
        return self._split.objects()

    def __repr__(self) -> str:
        return f"SeparatedFrame(index={self.index}, time={self.time:.3f}, boxes={self.boxes})"

    def _picture(self, planes: Planes | None) -> Array:
        assert planes is not None
        return to_picture(planes, self._format)


def separate(source: Input, **options: Any) -> Generator[SeparatedFrame]:
    """Split a video into background and foreground, lazily, one result a frame.

    `source` is whatever the command line takes, or an iterable of grey or RGB arrays. `options`
    are the fields of `Settings` and `ReadOptions`, `threads`, and a `scene` or a `model` to start
    from. `roi` and `ignore` are each a
    mask, as an array or an image's path, or a polygon, or a list of those.

    Bad input raises `VidrpcaError`. A damaged input is read to its end, and then gives a warning.
    """
    return _separate(source, _Request(options))


def empty_scenes(source: Input, **options: Any) -> list[Array]:
    """The scene without its objects, from the whole clip: a picture for each view, longest first.

    That of a moving camera is a panorama. `source` and `options` are as for `separate`.
    """
    request = _Request(options)
    with request.open(source) as opened:
        scenes, sampled = EmptyScenes(opened.format), None
        if request.scene is request.model is None:
            with library_threads(request.settings, request.threads):
                sampled = still_split(opened, request.settings)
        for split in [sampled] if sampled else request.splits(source, opened, ["background"]):
            scenes.add(split)
    for note in scenes.notes:
        warnings.warn(f"{opened.name}: {note}", stacklevel=2)
    return scenes.pictures()


def empty_scene(source: Input, **options: Any) -> Array:
    """The first of `empty_scenes`, with a warning if there are others."""
    first, *others = empty_scenes(source, **options)
    if others:
        message = f"this is the longest of {1 + len(others)} views; empty_scenes gives them all"
        warnings.warn(message, stacklevel=2)
    return first


class _Request:
    """The options, checked before the input is opened."""

    def __init__(self, options: dict[str, Any]) -> None:
        self.threads = options.pop("threads", None) or available_cores()
        self.scene, self.model = options.pop("scene", None), options.pop("model", None)
        reading = {f.name: options.pop(f.name) for f in fields(ReadOptions) if f.name in options}
        self._regions = parse_regions(options.pop("roi", None), options.pop("ignore", None))
        self.settings, self._reading = Settings(**options), ReadOptions(**reading)

    def open(self, input: Input) -> Source:
        return open_source(input, threads=self.threads, **vars(self._reading))

    def splits(self, input: Input, source: Source, layers: Collection[Layer]) -> Generator[Split]:
        # The caller's own iterable is only ever advanced on the caller's thread.
        threaded, log = self.threads > 1 and isinstance(input, str | os.PathLike), RunLog()
        settings = settings_for(source, self.settings, self._regions)
        prior = prior_for(self.scene, self.model, settings, source.format)
        with closing(Pipeline(source, settings, log, threaded)) as pipeline:
            pipeline.prefetch_samples()
            splits = pipeline.splits(new_separator(settings, layers, prior=prior))
            while True:
                with library_threads(settings, self.threads):  # the caller's work is not held back
                    split = next(splits, None)
                if split is None:
                    break
                yield split
        for warning in run_warnings(source, settings, log):
            warnings.warn(f"{source.name}: {warning}", stacklevel=3)


def _separate(input: Input, request: _Request) -> Generator[SeparatedFrame]:
    with request.open(input) as source, closing(request.splits(input, source, LAYERS)) as splits:
        for split in splits:
            yield SeparatedFrame(split, source.format, request.settings)
