"""What users can set about reading and encoding. Imports nothing heavy."""

import math
from dataclasses import dataclass

from vidrpca.errors import VidrpcaError

DEFAULT_FPS = 25
"""For inputs that carry no timing."""

X264_PRESET = "veryfast"
X264_CRF = 20.0
X264_PARAMS = "bframes=0"
"""One setting serves all outputs. The speed baseline is given the same three values."""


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

    def __post_init__(self) -> None:
        if not 0 <= self.start < math.inf:
            raise VidrpcaError(f"start must be 0 or more seconds, not {self.start:g}")
        if self.end is not None and not self.start < self.end < math.inf:
            raise VidrpcaError(f"end ({self.end:g} s) must come after start ({self.start:g} s)")
        for name, value in (("scale", self.scale), ("timeout", self.timeout)):
            if not 0 < value < math.inf:
                raise VidrpcaError(f"{name} must be above 0, not {value:g}")
        if self.fps is not None and not 0.001 <= self.fps <= 10_000:
            raise VidrpcaError(f"fps must be from 0.001 to 10000, not {self.fps:g}")

    @property
    def until(self) -> float:
        """`end` as a number."""
        return math.inf if self.end is None else self.end


@dataclass(frozen=True)
class Quality:
    """How lossy videos are encoded."""

    crf: float = X264_CRF
    preset: str | None = None
    """An x264 preset to use as it is; None uses the settings tuned for our outputs."""

    def __post_init__(self) -> None:
        if not 1 <= self.crf <= 51:
            raise VidrpcaError(f"crf must be from 1 to 51, not {self.crf:g}")
