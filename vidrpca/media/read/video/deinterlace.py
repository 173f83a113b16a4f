"""Removes the combing from interlaced pictures, one picture out for each picture in."""

from collections import deque
from collections.abc import Iterable, Iterator
from fractions import Fraction

import av
from av.filter import Graph


def deinterlaced[Label](
    pictures: Iterable[tuple[Label, av.VideoFrame]],
) -> Iterator[tuple[Label, av.VideoFrame]]:
    """Each picture with its label. Progressive input passes through untouched."""
    active: _Filter[Label] | None = None
    for label, picture in pictures:
        if active and active.shape != _shape(picture):
            yield from active.finish()
            active = None
        if active is None and picture.interlaced_frame and min(picture.width, picture.height) > 7:
            active = _Filter(picture)
        if active:
            yield from active.push(label, picture)
        else:
            yield label, picture
    if active:
        yield from active.finish()


def _shape(picture: av.VideoFrame) -> tuple[int, int, str]:
    return picture.width, picture.height, picture.format.name


class _Filter[Label]:
    """FFmpeg's yadif, in the mode that leaves still areas at their full resolution."""

    def __init__(self, first: av.VideoFrame) -> None:
        self.shape = _shape(first)
        self._labels: deque[Label] = deque()
        self._graph = graph = Graph()
        graph.threads = 1
        source = graph.add_buffer(
            width=first.width, height=first.height, format=first.format, time_base=Fraction(1)
        )
        yadif = graph.add("yadif", "mode=send_frame_nospatial:deint=interlaced")
        graph.link_nodes(source, yadif, graph.add("buffersink")).configure()

    def push(self, label: Label, picture: av.VideoFrame) -> Iterator[tuple[Label, av.VideoFrame]]:
        self._labels.append(label)
        picture.pts = 0  # the label carries the time
        self._graph.vpush(picture)
        return self._pull()

    def finish(self) -> Iterator[tuple[Label, av.VideoFrame]]:
        self._graph.vpush(None)
        return self._pull()

    def _pull(self) -> Iterator[tuple[Label, av.VideoFrame]]:
        while self._labels:
            try:
                picture = self._graph.vpull()
            except BlockingIOError, EOFError:
                return
            yield self._labels.popleft(), picture
