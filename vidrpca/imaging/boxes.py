"""Boxes in pictures of different sizes."""

from collections.abc import Iterable
from operator import add

from vidrpca.core.frames import Box


def inside(box: Box, margin: int = 0) -> tuple[slice, slice]:
    x, y, width, height = box
    top, left = y - margin if y > margin else 0, x - margin if x > margin else 0
    return slice(top, y + height + margin), slice(left, x + width + margin)


def scaled_box(box: Box, old: tuple[int, ...], new: tuple[int, ...]) -> Box:
    """A box of a plane of shape `old`, in a plane of shape `new`, rounded outwards."""
    if old == new:
        return box
    left, top = box.x * new[1] // old[1], box.y * new[0] // old[0]
    right = -(-(box.x + box.width) * new[1] // old[1])
    bottom = -(-(box.y + box.height) * new[0] // old[0])
    return Box(left, top, right - left, bottom - top)


def enclosing(*boxes: Box) -> Box:
    lefts, tops, widths, heights = zip(*boxes, strict=True)
    left, top = min(lefts), min(tops)
    right, bottom = (
        max(map(add, lefts, widths, strict=True)),
        max(map(add, tops, heights, strict=True)),
    )
    return Box(left, top, right - left, bottom - top)


def merged(boxes: Iterable[Box]) -> list[Box]:
    """Boxes that hold the given ones, and do not overlap."""
    result: list[Box] = []
    for box in boxes:
        while other := next((other for other in result if overlap(box, other)), None):
            result.remove(other)
            box = enclosing(box, other)
        result.append(box)
    return result


def overlap(a: Box, b: Box) -> float:
    """The intersection over the union."""
    across = min(a.x + a.width, b.x + b.width) - max(a.x, b.x)
    down = min(a.y + a.height, b.y + b.height) - max(a.y, b.y)
    shared = max(across, 0) * max(down, 0)
    return shared and shared / (a.width * a.height + b.width * b.height - shared)
