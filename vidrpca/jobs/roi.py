"""Turns a mask image or polygons into the region of interest."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from vidrpca.errors import VidrpcaError
from vidrpca.frames import Array

Region = str | os.PathLike[str] | Sequence[Sequence[float]]
"""An image's path, a polygon as "x,y x,y x,y", or a polygon as a list of points."""

_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?"
_POINT = rf"\s*{_NUMBER}\s*,\s*{_NUMBER}"
FARTHEST = 1 << 20


def region_mask(regions: Sequence[Region], width: int, height: int, scale: float) -> Array:
    """The union of the regions, as a (height, width) mask. Points are given before scaling."""
    union = np.zeros((height, width), np.uint8)
    for region in regions:
        part: Array = np.zeros_like(union)
        if isinstance(region, os.PathLike) or (isinstance(region, str) and _exists(region)):
            painted = _painted(Path(region))
            part = cv2.resize(painted, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
        else:
            corners = np.rint((_polygon(region) * scale).clip(-FARTHEST, FARTHEST))
            cv2.fillPoly(part, [corners.astype(np.int32)], 1)
        if not part.any():
            raise VidrpcaError(f"the region {region} covers none of the {width}x{height} picture")
        union |= part
    return union


def _exists(name: str) -> bool:
    return os.path.exists(name)  # noqa: PTH110 (Path.exists raises on a long polygon)


def _polygon(region: Any) -> Array:
    points = region
    if isinstance(region, str):
        if not re.fullmatch(rf"{_POINT}(?:[\s;]{_POINT}){{2,}}\s*", region):
            raise VidrpcaError(
                f"the region {region!r} is neither an image that exists nor a polygon of three "
                'or more points, such as "0,0 640,0 320,360"'
            )
        points = np.reshape([float(number) for number in re.findall(_NUMBER, region)], (-1, 2))
    points = np.asarray(points, np.float64)
    if points.ndim != 2 or points.shape[1] != 2 or len(points) < 3:
        raise VidrpcaError("a polygon is a list of three or more (x, y) points")
    if not np.ptp(points, axis=0).min() > 1:
        raise VidrpcaError(f"the region {region} is no more than a pixel across; give it in pixels")
    return points


def _painted(path: Path) -> Array:
    """Where an image is bright, or opaque if it is one colour on a transparent ground."""
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as opened:
            image = ImageOps.exif_transpose(opened)
            deep = image.mode.startswith(("I", "F"))
            pixels = np.asarray(image if deep else image.convert("RGBA"), np.float32)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise VidrpcaError(f"{path}: the region of interest is not a readable image") from error
    if not deep:
        brightness, opacity = pixels[..., :3].max(axis=2), pixels[..., 3]
        lit = brightness * opacity
        pixels = lit if lit.any() or opacity.all() else opacity
    return (pixels > pixels.max() / 2).astype(np.uint8)
