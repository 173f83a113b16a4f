"""Boxes, trails and captions on pictures."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from vidrpca.core.frames import Array, Box, Planes
from vidrpca.media.formats import PictureFormat, to_picture
from vidrpca.media.write.track import stretch

Colour = tuple[int, int, int]
Point = tuple[float, float]

PALETTE: tuple[Colour, ...] = (
    *((255, 214, 0), (0, 229, 255), (255, 110, 199), (118, 255, 3)),
    *((255, 145, 0), (179, 157, 255), (29, 233, 182), (255, 138, 128)),
)
BLACK, WHITE = (0, 0, 0), (255, 255, 255)
FONT = cv2.FONT_HERSHEY_SIMPLEX


def colour_of(id: int) -> Colour:
    return PALETTE[(id - 1) % len(PALETTE)]


def shown_picture(
    planes: Planes, format: PictureFormat, shown: tuple[float, float], zoom: float = 1
) -> Array:
    """A new uint8 RGB picture. Measurements within `shown` become black to white."""
    if zoom != 1:
        size = [max(round(side * zoom), 1) for side in (format.width, format.height)]
        method = cv2.INTER_AREA if zoom < 0.5 else cv2.INTER_LINEAR
        planes = tuple(cv2.resize(plane, size, interpolation=method) for plane in planes)
        format = replace(format, width=size[0], height=size[1], chroma="444")
    picture = to_picture(planes, format)
    if picture.dtype != np.uint8:
        picture = stretch(picture, shown, np.uint8)
    return picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)


class Canvas:
    """Draws in place, on one uint8 RGB plane or on three of YUV, whose chroma may be smaller."""

    def __init__(self, planes: Planes) -> None:
        self.planes = planes
        self._height, self._width = planes[0].shape[:2]
        self._unit = max(min(self._height, self._width) / 720, 0.45)

    def box(self, box: Box, colour: Colour, label: str = "") -> None:
        x, y, width, height = box
        self.line(
            [(x, y), (x + width, y), (x + width, y + height), (x, y + height), (x, y)], colour
        )
        if label:
            self.text(label, (x, y), BLACK, colour)

    def line(self, points: Sequence[Point], colour: Colour) -> None:
        for plane, zoom, (ink,) in self._layers(colour):
            corners = np.rint(np.multiply(points, zoom)).astype(np.int32)
            cv2.polylines(plane, [corners], False, ink, max(round(2 * self._unit * zoom[1]), 1))

    def text(
        self, text: str, corner: Point, colour: Colour = WHITE, ground: Colour = BLACK
    ) -> None:
        """From its lower left corner, moved into the picture. A long one loses its start."""
        text = "".join(c if c.isprintable() else "?" for c in text)
        size, margin = 0.7 * self._unit, round(5 * self._unit)
        while (extent := cv2.getTextSize(text, FONT, size, 1))[0][
            0
        ] > self._width - 2 * margin and len(text) > 4:
            text = "..." + text[4:]
        (width, height), descent = extent
        width, height = width + 2 * margin, height + descent + margin
        x, y = max(min(corner[0], self._width - width), 0), max(corner[1], height)
        for plane, zoom, (ink, paper) in self._layers(colour, ground):
            corners = (
                np.rint(np.multiply([(x, y - height), (x + width, y)], zoom)).astype(int).tolist()
            )
            cv2.rectangle(plane, corners[0], corners[1], paper, cv2.FILLED)
            if plane is self.planes[0]:
                origin = round(x + margin), round(y - descent)
                cv2.putText(plane, text, origin, FONT, size, ink, 1, cv2.LINE_AA)

    def _layers(self, *colours: Colour) -> Iterator[tuple[Array, Point, list[Sequence[float]]]]:
        """Each plane, its size against the picture's, and the colours in it."""
        if len(self.planes) == 1:
            yield self.planes[0], (1, 1), list(colours)
            return
        luma, red, blue = cv2.cvtColor(np.array([colours], np.uint8), cv2.COLOR_RGB2YCrCb)[
            0
        ].T.tolist()
        for plane, values in zip(self.planes, (luma, blue, red), strict=True):
            zoom = plane.shape[1] / self._width, plane.shape[0] / self._height
            yield plane, zoom, [(value,) for value in values]
