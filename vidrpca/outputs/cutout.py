"""The objects as a picture with a soft alpha."""

import cv2
import numpy as np

from vidrpca.core.frames import Array, Box, Planes, Split
from vidrpca.imaging.boxes import inside, merged, scaled_box
from vidrpca.media.formats import PictureFormat, rgb_matrix, yuv_matrix
from vidrpca.stream.matting import band_for, matte

SUBSAMPLING = {"420": (2, 2), "422": (1, 2), "444": (1, 1)}


class Cutout:
    """Gives planes of the `target` format, with straight alpha. Only the objects are converted."""

    def __init__(
        self, source: PictureFormat, shown: tuple[float, float], target: PictureFormat
    ) -> None:
        self._source, self._shown, self._target = source, shown, target
        self._band, top = band_for(source.height, source.width), (2**target.bits - 1) / 255
        self._to_rgb = rgb_matrix(source) if source.space == "yuv" else None
        self._to_target = np.diag([top, top, top, top, 0])[:4]
        dtype, whole = (
            np.uint8 if target.bits == 8 else np.uint16,
            Box(0, 0, source.width, source.height),
        )
        self._empty: Planes = (np.zeros((source.height, source.width, 4), dtype),)
        if target.space == "yuv":
            self._to_target[:3, [0, 1, 2, 4]] = yuv_matrix(target)
            self._empty = tuple(
                np.full(area[:1:-1], black, dtype)
                for area, black in zip(
                    _areas(whole, target), (*target.layout.black, 0), strict=True
                )
            )
        self._to_target[:, 4] += 0.5

    def __call__(self, split: Split) -> Planes:
        if not split.boxes:
            return self._empty
        assert split.background is not None and split.mask is not None
        result = tuple(plane.copy() for plane in self._empty)
        for box in merged([self._around(box) for box in split.boxes]):
            now, then = (
                self._rgb(planes, box) for planes in (split.frame.planes, split.background)
            )
            stored = cv2.transform(
                matte(now, then, split.mask[inside(box)], self._band), self._to_target
            )
            parts = cv2.split(stored) if len(result) > 1 else [stored]
            for plane, part, area in zip(result, parts, _areas(box, self._target), strict=False):
                plane[inside(area)] = part if area == box else cv2.resize(part, area[2:])
        return result

    def _around(self, box: Box) -> Box:
        """With room for the band, and on whole samples of chroma."""
        rows, columns = inside(box, 2 * self._band)
        left, top = columns.start & ~1, rows.start & ~1
        right = min(columns.stop + 1 & ~1, self._source.width)
        return Box(left, top, right - left, min(rows.stop + 1 & ~1, self._source.height) - top)

    def _rgb(self, planes: Planes, box: Box) -> Array:
        """float32, from 0 to 255."""
        parts = [
            p[inside(area)] for p, area in zip(planes, _areas(box, self._source), strict=False)
        ]
        if self._to_rgb is not None:
            # Interpolated chroma leaves no steps of colour along an outline.
            packed = cv2.merge([parts[0], *(cv2.resize(part, box[2:]) for part in parts[1:])])
            return cv2.transform(packed.astype(np.float32), self._to_rgb)
        low, high = self._shown
        picture = (parts[0] - np.float32(low)) * np.float32(255 / (high - low))
        if self._source.space == "rgb":
            return picture
        return cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB if picture.ndim == 2 else cv2.COLOR_BGR2RGB)


def _areas(box: Box, format: PictureFormat) -> tuple[Box, ...]:
    """In luma, both chroma planes, and alpha."""
    chroma = scaled_box(box, SUBSAMPLING[format.chroma], (1, 1))
    return box, chroma, chroma, box
