"""What a TIFF says of its pages: their axes, the time between frames and the size of a pixel."""

import json
import math
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from vidrpca.core.errors import VidrpcaError
from vidrpca.media.formats import Calibration

SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
TIME_UNITS = {
    **{"nsec": "ns", "usec": "us", "msec": "ms", "sec": "s", "m": "min", "hr": "h", "day": "d"},
    **{"microsecond": "us", "millisecond": "ms", "second": "s", "minute": "min", "hour": "h"},
}
"""ImageJ's unit is whatever its user typed."""
MICRONS = {"nm": 1e-3, "um": 1.0, "mm": 1e3, "cm": 1e4, "m": 1e6}
VALUE_FUNCTION = ("cf", "c0", "c1", "c2", "c3", "c4", "vunit")
PAGE_KINDS = ("generic", "uniform", "shaped", "imagej")
"""tifffile's series of these kinds are given up if the file is truncated, so we read the pages."""


@dataclass
class TiffMetadata:
    axes: list[tuple[str, int]] = field(default_factory=list)
    """The letter and length of each axis along the pages, the slowest first. Q is unnamed."""
    channel_names: list[str] = field(default_factory=list)
    interval: float | None = None
    """Seconds between frames; NaN if its unit is unknown."""
    calibration: Calibration | None = None

    @property
    def pages(self) -> int:
        return math.prod(length for _, length in self.axes)


def named_series(tiff: tifffile.TiffFile) -> list[tifffile.TiffPageSeries]:
    """The images of an OME-TIFF or of a microscope's own format; none for any other TIFF."""
    if tiff.flags <= set(PAGE_KINDS):
        return []
    return [series for series in tiff.series if series.kind not in PAGE_KINDS]


def read_metadata(name: str, tiff: tifffile.TiffFile, series: int | None) -> TiffMetadata:
    """Of one of the `named_series`, or else of all pages."""
    first, imagej = tiff.pages.first, tiff.imagej_metadata or {}
    found = TiffMetadata(interval=_imagej_interval(imagej))
    resolution, tiff_unit, unit = _resolution(first), int(first.resolutionunit), imagej.get("unit")
    if series is not None:
        image = named_series(tiff)[series]
        found.axes = _page_axes(name, image.axes, image.shape, image.keyframe)
        if (pixels := _ome_pixels(tiff, series)) is not None:
            channels = pixels.iterfind("{*}Channel")
            found.channel_names = [channel.get("Name", "") for channel in channels]
            found.interval = _ome_interval(pixels) or found.interval
            if physical := _ome_resolution(pixels):
                resolution, tiff_unit, unit = physical, 1, "um"
    elif imagej:
        found.axes = _imagej_axes(imagej)
    elif (description := first.shaped_description or "").startswith("{"):
        shaped = json.loads(description)
        found.axes = _page_axes(name, shaped.get("axes"), shaped["shape"], first)
    values = tuple((key, imagej[key]) for key in VALUE_FUNCTION if key in imagej)
    if resolution or unit or found.interval or values:
        found.calibration = Calibration(resolution, tiff_unit, unit, bool(found.interval), values)
    return found


def _page_axes(name: str, letters: str | None, shape: Any, page: Any) -> list[tuple[str, int]]:
    """The axes of an image that do not lie within each page."""
    axes = [(x, n) for x, n in zip(letters or "Q" * len(shape), shape, strict=True) if n > 1]
    along = axes[: len(axes) - sum(length > 1 for length in page.shape)]
    if any(letter in "YX" for letter, _ in along):
        raise VidrpcaError(f"{name}: its pages are no pictures: save its axes {letters} as TCYX")
    return along


def _imagej_axes(imagej: dict[str, Any]) -> list[tuple[str, int]]:
    # ImageJ calls the pages of every plain stack slices, whatever they show.
    is_plain = not imagej.get("hyperstack") and not {"frames", "channels"} & imagej.keys()
    lengths = {"t": "frames", "z": "slices", "c": "channels"}
    order = str(imagej.get("order", "czt")).lower()[::-1]
    axes = [(letter.upper(), int(imagej.get(lengths[letter], 1))) for letter in order]
    axes = [(letter, length) for letter, length in axes if length > 1]
    return axes if axes and not is_plain else [("Q", int(imagej.get("images", 1)))]


def _imagej_interval(imagej: dict[str, Any]) -> float | None:
    if interval := _positive(imagej.get("finterval")):
        return interval * _seconds_in(imagej.get("tunit", "s"))
    fps = _positive(imagej.get("fps"))
    return fps and 1 / fps


def _ome_pixels(tiff: tifffile.TiffFile, series: int) -> ElementTree.Element | None:
    if not tiff.ome_metadata:
        return None
    images = ElementTree.fromstring(tiff.ome_metadata).findall("{*}Image/{*}Pixels")
    return images[series] if series < len(images) else None


def _ome_interval(pixels: ElementTree.Element) -> float | None:
    if increment := _positive(pixels.get("TimeIncrement")):
        return increment * _seconds_in(pixels.get("TimeIncrementUnit", "s"))
    times = {
        int(plane.get("TheT", 0)): float(delta) * _seconds_in(plane.get("DeltaTUnit", "s"))
        for plane in pixels.iterfind("{*}Plane")
        if (delta := plane.get("DeltaT"))
    }
    steps = [times[t + 1] - time for t, time in times.items() if t + 1 in times]
    return _positive(np.median(steps)) if steps else None


def _ome_resolution(pixels: ElementTree.Element) -> tuple[float, float] | None:
    """Pixels in a micrometre."""
    across, down = (
        (_positive(pixels.get(f"PhysicalSize{axis}")) or 0)
        * MICRONS.get(_plain(pixels.get(f"PhysicalSize{axis}Unit", "um")), 0)
        for axis in "XY"
    )
    return (1 / across, 1 / (down or across)) if across else None


def _resolution(page: tifffile.TiffPage) -> tuple[float, float] | None:
    across, down = map(_positive, page.resolution)
    return (across, down) if across and down and (across, down) != (1, 1) else None


def _seconds_in(unit: object) -> float:
    """NaN for an unknown unit."""
    word = _plain(unit)
    for spelling in word, word.removesuffix("s"):
        if seconds := SECONDS.get(TIME_UNITS.get(spelling, spelling)):
            return seconds
    return math.nan


def _plain(unit: object) -> str:
    """A unit with u for each way of writing micro."""
    return str(unit).strip().lower().replace("\\u00b5", "u").replace("µ", "u").replace("μ", "u")


def _positive(value: Any) -> float | None:
    with suppress(TypeError, ValueError):
        if 0 < float(value) < math.inf:
            return float(value)
    return None
