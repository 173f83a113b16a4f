"""The objects as a picture with a soft alpha."""

from dataclasses import replace

import cv2
import numpy as np

from vidrpca.core.frames import Array, Box, Planes, Split
from vidrpca.imaging.boxes import inside, merged, scaled_box
from vidrpca.media.formats import PictureFormat, to_picture
from vidrpca.stream.matting import band_for, matte


class Cutout:
    """Gives straight RGBA, in 16 bits if the input has more than 8."""

    def __init__(self, format: PictureFormat, shown: tuple[float, float]) -> None:
        self._source, self._shown = format, shown
        bits = 8 if format.bits == 8 else 16
        self.format = PictureFormat(format.width, format.height, "rgb", bits, alpha=True)
        self._band = band_for(format.height, format.width)
        self._empty = (np.zeros((format.height, format.width, 4), f"uint{bits}"),)

    def __call__(self, split: Split) -> Planes:
        if not split.boxes:
            return self._empty
        assert split.background is not None and split.mask is not None
        result = np.zeros(self._empty[0].shape, self._empty[0].dtype)
        for box in merged([self._around(box) for box in split.boxes]):
            now, then = (
                self._rgb(planes, box) for planes in (split.frame.planes, split.background)
            )
            part = matte(now, then, split.mask[inside(box)], self._band)
            is_deep = result.dtype == np.uint16
            result[inside(box)] = part * 257 + 0.5 if is_deep else cv2.convertScaleAbs(part)
        return (result,)

    def _around(self, box: Box) -> Box:
        """With room for the band, and on whole samples of chroma."""
        rows, columns = inside(box, 2 * self._band)
        left, top = columns.start & ~1, rows.start & ~1
        right, bottom = min(columns.stop, self.format.width), min(rows.stop, self.format.height)
        return Box(left, top, right - left, bottom - top)

    def _rgb(self, planes: Planes, box: Box) -> Array:
        """float32, from 0 to 255."""
        format = self._source
        parts: list[Array] = []
        for plane in planes:
            across, down = format.width / plane.shape[1], format.height / plane.shape[0]
            steps = round(down), round(across)
            parts.append(plane[inside(scaled_box(box, steps, (1, 1)))].astype(np.float32))
        shape = parts[0].shape[:2]
        # Interpolated chroma leaves no steps of colour along an outline.
        parts[1:] = (cv2.resize(part, shape[::-1]) for part in parts[1:])
        picture = to_picture(tuple(parts), replace(format, chroma="444"))
        if format.layout.white is None:
            low, high = self._shown
            picture = (picture - np.float32(low)) * np.float32(255 / (high - low))
        return picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)
