"""Input, background and foreground side by side."""

from dataclasses import replace

import cv2
import numpy as np

from vidrpca.core.frames import Array, Planes, Split
from vidrpca.media.formats import PictureFormat
from vidrpca.media.write.track import LastResult

PANEL_WIDTH = 640
"""At most, so that the three fit a full-HD screen."""


class Preview:
    """Panels have even sides, so the video plays everywhere whatever the input's size."""

    def __init__(self, format: PictureFormat) -> None:
        factor = min(PANEL_WIDTH / format.width, 1)
        width, height = (
            max(int(side * factor) // 2 * 2, 2) for side in (format.width, format.height)
        )
        chroma = [(width // 2, height // 2)] * 2 if format.space == "yuv" else []
        self._sizes = [(width, height), *chroma]
        self.format = replace(format, width=3 * width, height=height)
        if chroma:
            self.format = replace(self.format, chroma="420")
        self._background = LastResult(self._panel)

    def __call__(self, split: Split) -> Planes:
        assert split.background and split.foreground
        panels = (
            self._panel(split.frame.planes),
            self._background(split.background),
            self._panel(split.foreground),
        )
        return tuple(_side_by_side(planes) for planes in zip(*panels, strict=True))

    def _panel(self, planes: Planes) -> Planes:
        return tuple(
            cv2.resize(plane, size, interpolation=cv2.INTER_AREA)
            for plane, size in zip(planes, self._sizes, strict=True)
        )


def _side_by_side(planes: Planes) -> Array:
    """In the type of the first, as the others may be unrounded."""
    dtype, row = planes[0].dtype, np.hstack(planes)
    return row if row.dtype == dtype else np.rint(row.clip(0, np.iinfo(dtype).max)).astype(dtype)
