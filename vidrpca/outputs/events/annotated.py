"""The input with each object's box, identity and trail."""

from collections import deque

from vidrpca.core.frames import Planes, Split
from vidrpca.media.formats import PictureFormat
from vidrpca.outputs.events.drawing import Canvas, Point, colour_of, shown_picture

TRAIL_SECONDS = 3.0


class Annotated:
    """Ordinary video is drawn on in its own planes, which spares two conversions."""

    def __init__(self, format: PictureFormat, shown: tuple[float, float]) -> None:
        self._source_format, self._shown = format, shown
        is_ordinary = (format.space, format.bits) == ("yuv", 8)
        self.format = format if is_ordinary else PictureFormat(format.width, format.height, "rgb")
        self._trails: dict[int, deque[tuple[float, Point]]] = {}

    def __call__(self, split: Split) -> Planes:
        planes, now = split.frame.planes, split.frame.time
        if self.format is not self._source_format:
            planes = (shown_picture(planes, self._source_format, self._shown),)
        elif split.identities:
            planes = tuple(plane.copy() for plane in planes)
        canvas, oldest = Canvas(planes), now - TRAIL_SECONDS
        self._trails = {id: t for id, t in self._trails.items() if t[-1][0] > oldest}
        for id, box in split.identities.items():
            trail = self._trails.setdefault(id, deque())
            trail.append((now, (box.x + box.width / 2, box.y + box.height / 2)))
            while trail[0][0] < oldest:
                trail.popleft()
            canvas.line([point for _, point in trail], colour_of(id))
            canvas.box(box, colour_of(id), str(id))
        return planes
