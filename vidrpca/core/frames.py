"""Pictures as every layer sees them: planes of samples, with their meaning and their time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple, Protocol

from numpy.typing import NDArray

Array = NDArray[Any]
Planes = tuple[Array, ...]
"""uint8, uint16 or float32 arrays. Rows may be padded. Never written to once handed on."""


@dataclass(frozen=True)
class Layout:
    """What a picture's planes mean. It is the same for all frames of a source.

    `grey` has one (h, w) plane, `rgb` and `bgr` one packed (h, w, 3) plane, and `yuv` three
    planes, whose chroma may have any subsampling.
    """

    space: Literal["grey", "yuv", "rgb", "bgr"]
    black: tuple[float, ...]
    """Each plane's value in a black picture, such as (16, 128, 128)."""
    white: float | None
    """White in the first plane; None for measurements (16-bit grey, floats) of unknown range."""


@dataclass(frozen=True)
class Frame:
    """One picture, upright and at the size that the outputs will have."""

    planes: Planes
    layout: Layout
    index: int
    """Counted from 0 at the start of the input."""
    time: float
    """Seconds from the start of the input; never decreasing."""
    stamp: tuple[float, float] | None = None
    """The input's own presentation time and duration in seconds, for the writers."""
    clock: datetime | None = None
    """When it was taken, where that is known."""
    position: float | None = None
    """Seconds from the first frame by a video's own timestamps, as a player would count them."""
    skipped: int = 0
    """How many frames just before it were left out, because nothing changed."""


SAMPLE_SECONDS, SAMPLE_FRAMES = 240.0, 32
"""How far a clip is looked ahead in from its start, and at how many frames."""
WHOLE_INPUT = 1e9
"""Seconds that reach the end of any."""


class FrameSource(Protocol):
    """What the stream needs from an input."""

    @property
    def fps(self) -> float:
        """The typical frame rate."""

    def __iter__(self) -> Iterator[Frame]:
        """Every frame, once, in order."""

    def sample_ahead(self, start: float, seconds: float, count: int) -> list[Frame]:
        """At most `count` frames, in order, spread over the `seconds` from `start` (or to the end).

        This is the look ahead. It leaves the iteration undisturbed, gives the same frames on every
        run, and may leave their `index` at -1. A source with no future to show returns none.
        """


class Box(NamedTuple):
    """An object's bounds in pixels of the frame."""

    x: int
    y: int
    width: int
    height: int


@dataclass(frozen=True)
class TrackedObject:
    """One object in one frame, in pixels of the frame."""

    id: int
    """From 1; it lasts through crossings, short occlusions and rests."""
    x: int
    y: int
    width: int
    height: int
    cx: float
    cy: float
    """The centre of its pixels. That of the picture's first pixel is (0.5, 0.5)."""
    area: int
    score: float
    """From 0 to 1, for ranking: higher if it is distinct, has lasted, and is seen alone."""
    mask: Array = field(repr=False, compare=False)
    """bool (height, width): its pixels within its box."""


class Traces(NamedTuple):
    """What objects do to the scene around them: maps at the analysis size."""

    changed: Array
    """uint8: the objects, and all that joins one and differs, such as shadows and reflections."""
    residuals: Planes
    deviation: Array
    """D − L, and its mean size in luma where it is background, in the source's own units."""


Layer = Literal[
    "background",
    "foreground",
    "mask",
    "denoised",
    "boxes",
    "identities",
    "objects",
    "traces",
    "model",
]
"""`boxes` stands for a split's boxes and coverage, which only an exact run ever leaves out.
`model` is in no split: it has all learnt that a stored model holds."""


@dataclass
class Split:
    """One frame's result. Only the layers that were asked for are filled in.

    Picture layers have the frame's layout, shapes and type, or float32 in the same units when
    unrounded values were asked for. A background that has not changed is the same tuple again.
    """

    frame: Frame
    boxes: tuple[Box, ...] = ()
    coverage: float = 0.0
    """The share of the picture that objects cover."""
    background: Planes | None = None
    foreground: Planes | None = None
    denoised: Planes | None = None
    mask: Array | None = None
    """(h, w) uint8: 255 on objects, 0 elsewhere."""
    identities: dict[int, Box] = field(default_factory=dict)
    """Each object's box. Unlike in `boxes`, objects that touch are apart, and pieces are joined."""
    objects: Callable[[], tuple[TrackedObject, ...]] = tuple
    """Measures the same objects at full size."""
    traces: Callable[[], Traces] | None = None
    shadows: Callable[[], Array] | None = None
    """These find them; shadows are uint8 at the analysis size. None where there is no object."""
