"""What users can set about reading, events and encoding. Imports nothing heavy."""

import math
import os
from dataclasses import dataclass
from datetime import datetime
from numbers import Integral

from vidrpca.core.clocks import check_clock
from vidrpca.core.errors import VidrpcaError

DEFAULT_FPS = 25
"""For inputs that carry no timing."""
LEAST_FPS, MOST_FPS = 1e-6, 1e6
LONGEST_EVENT_OPTION = 3600
"""Seconds. So much of the input may have to wait in memory, compressed."""

X264_PRESET = "ultrafast"
X264_CRF = 20.0
X264_PARAMS = (
    "qp=26:ipratio=2:chroma-qp-offset=-4:psy=0:force-cfr=1"
    ":cabac=1:deblock=1:8x8dct=1:partitions=i8x8,i4x4:trellis=1"
)
"""For all outputs. The speed baseline is given the same three values.

The constant quantiser overrides the CRF. Rate control would analyse every frame once more, and then
spend its bits on polishing a background that does not change. `force-cfr` keeps timestamps as
they are, and stops x264 from holding each frame back to learn its length. The tools that are
switched back on cost time only in blocks that change, and so only on objects.
"""
X264_STILL = "qp=16:trellis=0"
"""The background changes seldom, so a finer quantiser costs it little.

At this one, trellis would double the time for a moving camera's background, and save no bytes.
"""
STANDARD_PRESET = "veryfast"


@dataclass(frozen=True)
class ReadOptions:
    """Which part of an input is read, and at what size and rate."""

    start: float = 0.0
    end: float | None = None
    """Seconds from the start of the input. A frame at exactly `end` is left out."""
    scale: float = 1.0
    fps: float | None = None
    """Replaces the input's own timing with this constant rate."""
    timeout: float = 10.0
    """Seconds of silence after which a network source counts as disconnected."""
    stream: int | None = None
    """Which video track, or which series of a TIFF, from 0. None takes the main one."""
    channel: int | None = None
    """Which channel of a TIFF, from 0. None takes the first."""
    ca_file: str | os.PathLike[str] | None = None
    """The PEM certificates to trust in place of the system's."""
    insecure: bool = False
    """Do not check a server's certificate."""
    clock: str | datetime | None = None
    """When the input's first frame was taken, or a `strptime` pattern for that in its path."""
    skim: bool = False
    """Decode key frames, and the frames between them only around a change."""

    def __post_init__(self) -> None:
        check_clock(self.clock)
        if not 0 <= self.start < math.inf:
            raise VidrpcaError(f"start must be 0 or more seconds, not {self.start:g}")
        if self.end is not None and not self.start < self.end < math.inf:
            raise VidrpcaError(f"end ({self.end:g} s) must come after start ({self.start:g} s)")
        for name, value in (("scale", self.scale), ("timeout", self.timeout)):
            if not 0 < value < math.inf:
                raise VidrpcaError(f"{name} must be above 0, not {value:g}")
        if self.fps is not None and not LEAST_FPS <= self.fps <= MOST_FPS:
            raise VidrpcaError(f"fps must be from {LEAST_FPS:g} to {MOST_FPS:g}, not {self.fps:g}")
        for name, number in (("stream", self.stream), ("channel", self.channel)):
            if number is not None and not (isinstance(number, Integral) and number >= 0):
                raise VidrpcaError(f"{name} must be a whole number from 0 up, not {number!r}")
        if self.insecure and self.ca_file is not None:
            raise VidrpcaError("give either ca_file or insecure, not both")

    @property
    def until(self) -> float:
        """`end` as a number."""
        return math.inf if self.end is None else self.end


@dataclass(frozen=True)
class EventOptions:
    """What counts as an event, and how much its clip shows around it. All are in seconds."""

    min_event: float = 0.0
    """Objects that are seen for less are left out of events."""
    event_gap: float = 2.0
    """An event is over after so long without objects."""
    pad: float = 2.0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not 0 <= value <= LONGEST_EVENT_OPTION:
                limit = f"from 0 to {LONGEST_EVENT_OPTION} seconds"
                raise VidrpcaError(f"{name.replace('_', '-')} must be {limit}, not {value:g}")


@dataclass(frozen=True)
class Quality:
    """How lossy videos are encoded. Setting `crf` or `preset` gives x264's standard behaviour."""

    crf: float | None = None
    preset: str | None = None
    prores: bool = False
    """Whether pictures in .mov are ProRes."""
    bits: int = 8

    def __post_init__(self) -> None:
        if self.crf is not None and not 1 <= self.crf <= 51:
            raise VidrpcaError(f"crf must be from 1 to 51, not {self.crf:g}")
        if self.bits not in (8, 10):
            raise VidrpcaError(f"bits must be 8 or 10, not {self.bits}")

    @property
    def is_tuned(self) -> bool:
        return self.crf is None and self.preset is None

    def x264_options(self, *, still: bool) -> dict[str, str]:
        crf = f"{self.crf or X264_CRF:g}"
        if self.is_tuned:
            params = X264_PARAMS + still * f":{X264_STILL}"  # the last value of a name counts
            return {"preset": X264_PRESET, "crf": crf, "x264-params": params}
        # A longer look ahead would have to be flushed after Ctrl-C, for many seconds.
        return {"preset": self.preset or STANDARD_PRESET, "crf": crf, "rc-lookahead": "8"}
