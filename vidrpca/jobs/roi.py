"""The region of interest, from any of the forms in which users give it."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from vidrpca.core.errors import VidrpcaError
from vidrpca.core.frames import Array

_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?"
_POINT = rf"\s*{_NUMBER}\s*,\s*{_NUMBER}"
FARTHEST = 1 << 20
FORMS = "a mask (an array or an image's path), a polygon of three or more (x, y), or a list of them"


class Region(NamedTuple):
    label: str
    values: Array
    """A polygon's (n, 2) corners, or else a uint8 mask to be stretched over the frame."""
    is_polygon: bool
    is_ignored: bool = False


def parse_regions(roi: Any, ignore: Any = None) -> list[Region]:
    """Images are read and mistakes refused at once, before the picture's size is known."""
    return _regions(roi) + [region._replace(is_ignored=True) for region in _regions(ignore)]


def _regions(roi: Any) -> list[Region]:
    if roi is None:
        return []
    if isinstance(roi, str | os.PathLike):
        if isinstance(roi, str) and not _exists(roi):
            return [_polygon(roi, _points(roi))]
        return [_mask(str(roi), _read(Path(roi)))]
    if isinstance(roi, np.ndarray) and not _holds_points(roi):
        return [_mask("array", roi)]
    if not isinstance(roi, Sequence | np.ndarray) or isinstance(roi, bytes):
        if hasattr(roi, "__array_interface__") or hasattr(roi, "__array__"):
            return _regions(np.asarray(roi))
        raise VidrpcaError(f"a region must be {FORMS}, not {type(roi).__name__}")
    with suppress(TypeError, ValueError):
        points = np.asarray(roi, np.float64)
        if points.ndim == 2 or points.shape[1:] == (1, 2):  # the second is an OpenCV contour
            return [_polygon(points.tolist(), points.reshape(len(points), -1))]
    return [region for part in roi for region in _regions(part)]


def region_mask(regions: Sequence[Region], width: int, height: int, scale: float) -> Array | None:
    """What is watched and not ignored, as a (height, width) mask. Points are before scaling."""
    if not regions:
        return None
    watched, ignored = np.zeros((2, height, width), np.uint8)
    watched |= all(region.is_ignored for region in regions)
    for label, values, is_polygon, is_ignored in regions:
        if is_polygon:
            corners = np.rint((values * scale).clip(-FARTHEST, FARTHEST)).astype(np.int32)
            part = cv2.fillPoly(np.zeros((height, width), np.uint8), [corners], 1)
        else:
            part = cv2.resize(values, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
        if not part.any():
            raise VidrpcaError(f"the region {label} covers none of the {width}x{height} picture")
        (ignored if is_ignored else watched)[part > 0] = 1
    if not (rest := watched > ignored).any():
        raise VidrpcaError("the ignored regions leave nothing of the picture to watch")
    return rest.view(np.uint8)


def _holds_points(array: Array) -> bool:
    """A mask may be two pixels wide too, but has the type or the values of one."""
    if array.shape[-1:] != (2,) or array.size < 6 or array.dtype.kind not in "iuf":
        return False
    return array.dtype != np.uint8 and not np.isin(array, (0, 1)).all()


def _exists(name: str) -> bool:
    return os.path.exists(name)  # noqa: PTH110 (Path.exists raises on a long polygon)


def _points(text: str) -> Array:
    if not re.fullmatch(rf"{_POINT}(?:[\s;]{_POINT}){{2,}}\s*", text):
        raise VidrpcaError(
            f"the region {text!r} is neither an image that exists nor a polygon of three "
            'or more points, such as "0,0 640,0 320,360"'
        )
    return np.reshape([float(number) for number in re.findall(_NUMBER, text)], (-1, 2))


def _polygon(given: object, points: Array) -> Region:
    if points.shape[1] != 2 or len(points) < 3 or not np.isfinite(points).all():
        raise VidrpcaError(f"a region must be {FORMS}")
    if not np.ptp(points, axis=0).min() > 1:
        raise VidrpcaError(f"the region {given} is no more than a pixel across; give it in pixels")
    return Region(str(given), points, is_polygon=True)


def _mask(label: str, pixels: Array) -> Region:
    """Where a plane is non-zero, or a picture with channels is bright."""
    is_picture = pixels.ndim == 3 and pixels.shape[2] in (1, 3, 4)
    if pixels.dtype.kind not in "buif" or not pixels.size or not (is_picture or pixels.ndim == 2):
        raise VidrpcaError(f"a region must be {FORMS}, not {pixels.dtype} of shape {pixels.shape}")
    watched = _bright(pixels.astype(np.float32)) if is_picture else pixels != 0
    if not watched.any():
        raise VidrpcaError(f"the region {label} covers none of the picture")
    return Region(label, watched.astype(np.uint8), is_polygon=False)


def _bright(pixels: Array) -> Array:
    """Or opaque, if the picture is one colour on a transparent ground."""
    levels = pixels[..., :3].max(axis=2)
    if pixels.shape[2] == 4:
        opacity = pixels[..., 3]
        lit = levels * opacity
        levels = lit if lit.any() or opacity.all() else opacity
    return levels > levels.max() / 2


def _read(path: Path) -> Array:
    """As (h, w, channels)."""
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as opened:
            image = ImageOps.exif_transpose(opened)
            deep = image.mode.startswith(("I", "F"))
            return np.atleast_3d(np.asarray(image if deep else image.convert("RGBA")))
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise VidrpcaError(f"{path}: the region is not a readable image") from error
