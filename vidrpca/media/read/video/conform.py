"""Brings decoded pictures into one format: upright, with square pixels, at one size."""

from dataclasses import replace
from typing import Literal, NamedTuple

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from vidrpca.core.frames import Array, Planes
from vidrpca.media.formats import ColourTags, PictureFormat, check_size, scaled_side
from vidrpca.media.planes import plane_views

RESAMPLING = Interpolation.BICUBIC | Interpolation.ACCURATE_RND
YUV_MATRICES = {1, 4, 5, 6, 7, 9}
KNOWN_PRIMARIES = {1, *range(4, 13), 22}
KNOWN_TRANSFERS = {1, *range(4, 19)}
UNSPECIFIED = 2
FULL_RANGE = np.rint(np.interp(np.arange(256), (16, 235), (0, 255))).astype(np.uint8)


class Orientation(NamedTuple):
    """How a stored picture is turned for display, in this order."""

    transpose: bool = False
    mirror: bool = False
    upend: bool = False

    def apply(self, plane: Array) -> Array:
        if self.transpose:
            plane = cv2.transpose(plane)
        if self.mirror:
            plane = cv2.flip(plane, 1)
        return cv2.flip(plane, 0) if self.upend else plane


class Conformer:
    """Takes its format from a first picture. Pictures that already fit it are not copied."""

    def __init__(self, name: str, first: av.VideoFrame, aspect: float, scale: float) -> None:
        check_size(name, first.width, first.height)
        self.stored_size = (first.width, first.height)
        self._orientation = _orientation(first)
        width = scaled_side(first.width, scale * aspect)
        height = scaled_side(first.height, scale)
        check_size(name, width, height)
        self._stored = _working_format(first, width, height, self._orientation.transpose)
        self._pixel_format = self._stored.pixel_format
        self.format = self._stored
        if self._orientation.transpose:
            self.format = replace(self._stored, width=height, height=width)

    def planes(self, picture: av.VideoFrame, scaler: VideoReformatter) -> Planes:
        """Each thread brings its own `scaler`."""
        # FFmpeg's scaler takes all grey for full range, whatever its tag says.
        limited = self._pixel_format == "gray" and _is_limited_grey(picture)
        if not self._fits(picture):
            picture = self._convert(picture, scaler)
        planes = plane_views(picture) if self.format.space == "yuv" else (picture.to_ndarray(),)
        if limited:
            planes = (cv2.LUT(planes[0], FULL_RANGE),)
        return tuple(map(self._orientation.apply, planes)) if any(self._orientation) else planes

    def _fits(self, picture: av.VideoFrame) -> bool:
        stored = self._stored
        return (
            (picture.width, picture.height) == (stored.width, stored.height)
            and picture.format.name.replace("yuvj", "yuv") == self._pixel_format
            and (stored.space != "yuv" or _is_full_range(picture) == stored.colour.full_range)
        )

    def _convert(self, picture: av.VideoFrame, scaler: VideoReformatter) -> av.VideoFrame:
        stored = self._stored
        if not picture.format.is_rgb and picture.colorspace not in YUV_MATRICES:
            picture.colorspace = UNSPECIFIED  # the scaler refuses reserved and exotic values
        return scaler.reformat(
            picture,
            stored.width,
            stored.height,
            self._pixel_format,
            dst_color_range=ColorRange.JPEG if stored.colour.full_range else ColorRange.MPEG,
            interpolation=RESAMPLING,
            threads=1,
        )


def pixel_aspect(stream: av.VideoStream) -> float:
    """A pixel's width over its height; 1 where the stream has no credible value."""
    aspect = stream.sample_aspect_ratio
    return float(aspect) if aspect and 1 / 8 <= aspect <= 8 else 1.0


def _orientation(picture: av.VideoFrame) -> Orientation:
    """The display matrix, to the nearest quarter turn. Unlike `rotation` it has the mirroring."""
    matrix = picture.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return Orientation()
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    if abs(b) > abs(a):
        return Orientation(True, c < 0, b < 0)
    return Orientation(False, a < 0, d < 0)


def _is_full_range(picture: av.VideoFrame) -> bool:
    return picture.color_range == ColorRange.JPEG or picture.format.name.startswith("yuvj")


def _is_limited_grey(picture: av.VideoFrame) -> bool:
    return picture.color_range == ColorRange.MPEG and len(picture.format.components) < 3


def _working_format(first: av.VideoFrame, width: int, height: int, turned: bool) -> PictureFormat:
    """The format nearest to the decoder's that the other layers can work in."""
    format = first.format
    depths = [component.bits for component in format.components]
    depth = sum(depths) if format.is_bayer else max(depths)  # a mosaic's colours share one sample
    bits = next((bits for bits in (8, 10, 12) if depth <= bits), 16)
    if format.is_rgb or format.has_palette or format.name.startswith("xyz"):
        return PictureFormat(width, height, "rgb", 8 if bits == 8 else 16)
    if len(format.components) < 3:
        if depth == 32:
            return PictureFormat(width, height, "grey", 32)
        unit = 2.0 ** (bits - 8)
        stated = bits in (10, 12) and _is_limited_grey(first)
        shown = (16 * unit, 235 * unit) if stated else None
        return PictureFormat(width, height, "grey", bits, shown=shown)
    tags = ColourTags(
        first.colorspace if first.colorspace in YUV_MATRICES else UNSPECIFIED,
        first.color_primaries if first.color_primaries in KNOWN_PRIMARIES else UNSPECIFIED,
        first.color_trc if first.color_trc in KNOWN_TRANSFERS else UNSPECIFIED,
        _is_full_range(first),
    )
    return PictureFormat(width, height, "yuv", bits, _chroma(format, turned), tags)


def _chroma(format: av.VideoFormat, turned: bool) -> Literal["420", "422", "444"]:
    narrow, short = format.chroma_width(16) < 16, format.chroma_height(16) < 16
    if narrow and short:
        return "420"
    return "422" if narrow and not turned else "444"
