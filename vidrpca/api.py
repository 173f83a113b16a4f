"""`vidrpca.separate`: a video in, each frame's pictures out."""

import os
import warnings
from collections.abc import Generator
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
from vidrpca.jobs.pipeline import Pipeline, new_separator, settings_for
from vidrpca.jobs.roi import Region, parse_regions
from vidrpca.jobs.runtime import library_threads
from vidrpca.media.formats import PictureFormat, cut_out, to_picture
from vidrpca.media.read.opening import Input, open_source
from vidrpca.outputs.destinations import foreground_is_residual
from vidrpca.outputs.report import run_warnings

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


def separate(source: Input, **options: Any) -> Generator[SeparatedFrame, None, None]:
    """Split a video into background and foreground, lazily, one result a frame.

    `source` is whatever the command line takes, or an iterable of grey or RGB arrays. `options`
    are the fields of `Settings` and `ReadOptions`, and `threads`. `roi` and `ignore` are each a
    mask, as an array or an image's path, or a polygon, or a list of those.

    Bad input raises `VidrpcaError`. A damaged input is read to its end, and then gives a warning.
    """
    threads = options.pop("threads", None) or available_cores()
    reading = {f.name: options.pop(f.name) for f in fields(ReadOptions) if f.name in options}
    regions = parse_regions(options.pop("roi", None), options.pop("ignore", None))
    return _separate(source, Settings(**options), ReadOptions(**reading), regions, threads)


def _separate(
    input: Input, settings: Settings, reading: ReadOptions, regions: list[Region], threads: int
) -> Generator[SeparatedFrame, None, None]:
    source, log = open_source(input, threads=threads, **vars(reading)), RunLog()
    # The caller's own iterable is only ever advanced on the caller's thread.
    threaded = threads > 1 and isinstance(input, str | os.PathLike)
    with closing(Pipeline(source, log, threaded)) as pipeline:
        settings = settings_for(source, settings, regions)
        pipeline.prefetch_samples(settings)
        splits = pipeline.splits(new_separator(settings, LAYERS))
        while True:
            with library_threads(settings, threads):  # the caller's own work is not held back
                split = next(splits, None)
            if split is None:
                break
            yield SeparatedFrame(split, source.format, settings)
    for warning in run_warnings(source, settings, log):
        warnings.warn(f"{source.name}: {warning}", stacklevel=2)
