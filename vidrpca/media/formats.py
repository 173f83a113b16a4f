"""The format of an input's pictures, and conversions between planes and ordinary arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import DTypeLike

from vidrpca.core.errors import VidrpcaError
from vidrpca.core.frames import Array, Layout, Planes

MAX_SIDE = 8192
MAX_PIXELS = 8192 * 4320

LUMA_WEIGHTS = {1: (0.2126, 0.0722), 4: (0.30, 0.11), 7: (0.212, 0.087), 9: (0.2627, 0.0593)}
"""Red's and blue's share of luma, by FFmpeg's number for the matrix."""
BT601_WEIGHTS = (0.299, 0.114)
"""What FFmpeg and OpenCV assume of every other tag."""


class ColourTags(NamedTuple):
    """FFmpeg's numbers for how samples become colours; 2 means unspecified."""

    matrix: int = 2
    primaries: int = 2
    transfer: int = 2
    full_range: bool = True


@dataclass(frozen=True)
class Calibration:
    """What a TIFF's pixels and values measure."""

    resolution: tuple[float, float] | None = None
    """Pixels in a unit, across and down."""
    resolution_unit: int = 1
    """TIFF's number for the unit; 1 leaves it to `unit`."""
    unit: str | None = None
    timed: bool = False
    """Whether the frame rate is a measured one."""
    values: tuple[tuple[str, object], ...] = ()
    """ImageJ's entries for the function from samples to measured values."""


@dataclass(frozen=True)
class PictureFormat:
    """All that the frames of one source have in common."""

    width: int
    height: int
    space: Literal["grey", "yuv", "rgb", "bgr"]
    bits: int = 8
    """8 is stored as uint8, 9 to 16 as uint16 and 32 as float32."""
    chroma: Literal["420", "422", "444"] = "444"
    colour: ColourTags = ColourTags()  # noqa: RUF009 (a named tuple is immutable)
    shown: tuple[float, float] | None = None
    """Black and white of deep grey, where the input states them."""
    alpha: bool = False
    """Only outputs have it. It is a fourth plane or, in RGB, a fourth channel."""

    @cached_property
    def layout(self) -> Layout:
        if self.space != "yuv":
            return Layout(self.space, (0.0,), 255.0 if self.bits == 8 else None)
        unit = float(1 << (self.bits - 8))
        if self.colour.full_range:
            return Layout("yuv", (0.0, 128 * unit, 128 * unit), 256 * unit - 1)
        return Layout("yuv", (16 * unit, 128 * unit, 128 * unit), 235 * unit)

    @cached_property
    def pixel_format(self) -> str:
        """FFmpeg's name for the format. Only grey may hold floats."""
        if self.bits == 32:
            return "grayf32le"
        if self.space in ("rgb", "bgr"):
            return self.space + ("24" if self.bits == 8 else "48le")
        name = "gray" if self.space == "grey" else f"yuv{'a' * self.alpha}{self.chroma}p"
        return name if self.bits == 8 else f"{name}{self.bits}le"

    @property
    def frame_bytes(self) -> int:
        samples = 1 if self.space == "grey" else {"420": 1.5, "422": 2, "444": 3}[self.chroma]
        return int(self.width * self.height * samples) * -(-self.bits // 8)


def check_size(name: str, width: int, height: int) -> None:
    """Refuse a picture larger than 8K."""
    if max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
        raise VidrpcaError(
            f"{name}: the picture is too large: {width}x{height} is above the limit of "
            f"8K ({MAX_SIDE}x{MAX_PIXELS // MAX_SIDE})"
        )


def scaled_side(side: int, factor: float) -> int:
    """A side's new length. It is even if it changes, so that H.264 can hold it in 4:2:0."""
    return side if factor == 1 else max(2, 2 * round(side * factor / 2))


def to_picture(planes: Planes, format: PictureFormat, signed: bool = False) -> Array:
    """Planes as a new (h, w) grey or (h, w, 3) RGB array.

    Grey and RGB data keep their type. YUV becomes uint8, or float32 on the same scale if the
    planes are unrounded; those are not clipped, so layers that add up still do. `signed` planes
    are a difference between two pictures.
    """
    if format.space == "yuv":
        return _yuv_to_rgb(planes, format, signed)
    if format.space == "bgr":
        return cv2.cvtColor(planes[0], cv2.COLOR_BGR2RGB)
    return planes[0].copy()


def to_planes(picture: Array, format: PictureFormat, like: Planes) -> Planes:
    """The inverse of `to_picture`, for a float32 grey or RGB picture, at the planes' sizes."""
    if picture.ndim == 3 and format.space == "grey":
        picture = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    elif picture.ndim == 2 and format.space != "grey":
        picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)
    planes = [cv2.cvtColor(picture, cv2.COLOR_RGB2BGR) if format.space == "bgr" else picture]
    if format.space == "yuv":
        planes = list(cv2.split(cv2.transform(picture, yuv_matrix(format))))
    return tuple(
        rounded(cv2.resize(plane, own.shape[1::-1], interpolation=cv2.INTER_AREA), own.dtype)
        for plane, own in zip(planes, like, strict=True)
    )


def rounded(values: Array, dtype: DTypeLike) -> Array:
    if np.dtype(dtype).kind == "u":
        values = np.rint(values).clip(0, np.iinfo(np.dtype(dtype).name).max)
    return values.astype(dtype)


def to_deep_picture(planes: Planes, format: PictureFormat) -> Array:
    """Like `to_picture`, but YUV of more than 8 bits becomes uint16."""
    if format.space != "yuv" or format.bits == 8:
        return to_picture(planes, format)
    floats = tuple(plane.astype(np.float32) for plane in planes)
    return rounded(257 * to_picture(floats, format), np.uint16)


def cut_out(planes: Planes, mask: Array, format: PictureFormat) -> Array:
    """Like `to_picture`, but black outside the mask, past which subsampled chroma reaches."""
    picture = to_picture(planes, format)
    return cv2.copyTo(picture, mask, np.zeros_like(picture))


def _yuv_to_rgb(planes: Planes, format: PictureFormat, signed: bool) -> Array:
    height, width = planes[0].shape
    across, down = {"420": (2, 2), "422": (2, 1), "444": (1, 1)}[format.chroma]
    chroma = [
        cv2.resize(plane, None, fx=across, fy=down, interpolation=cv2.INTER_NEAREST)
        for plane in planes[1:]
    ]
    packed = cv2.merge([planes[0], *(plane[:height, :width] for plane in chroma)])
    rgb = cv2.transform(packed, rgb_matrix(format)[:, : 3 if signed else 4])
    return cv2.convertScaleAbs(rgb) if rgb.dtype == np.uint16 else rgb


def rgb_matrix(format: PictureFormat) -> Array:
    """The affine map from YUV samples to RGB on the scale 0 to 255."""
    red, blue = LUMA_WEIGHTS.get(format.colour.matrix, BT601_WEIGHTS)
    green = 1 - red - blue
    from_u, from_v = 2 * (1 - blue), 2 * (1 - red)
    mix = np.array(
        [[1, 0, from_v], [1, -from_u * blue / green, -from_v * red / green], [1, from_u, 0]]
    )
    black, white = format.layout.black, format.layout.white
    assert white is not None
    luma_span = white - black[0]
    chroma_span = luma_span if format.colour.full_range else luma_span * 224 / 219
    linear = mix * 255 / [luma_span, chroma_span, chroma_span]
    return np.column_stack([linear, -linear @ black])


def yuv_matrix(format: PictureFormat) -> Array:
    """Its inverse."""
    return np.linalg.inv(np.vstack([rgb_matrix(format), [0, 0, 0, 1]]))[:3]
