"""What users can set about the split. Imports nothing heavy, so that `--help` stays quick."""

from dataclasses import dataclass
from typing import Any, Literal

Method = Literal["sqrt-pcp", "stable-pcp", "pcp", "outlier-pursuit"]


@dataclass(frozen=True)
class Settings:
    """How frames are split. The defaults serve every video."""

    method: Method = "sqrt-pcp"
    sigma: float | None = None
    """StablePCP's noise level, in the input's own units; estimated when None."""
    exact: bool = False
    """Solve every pixel of every window, and give that L and S untouched."""
    tol: float | None = None
    """The relative duality gap at which a window is solved; None picks the mode's default."""
    device: Literal["cpu", "cuda"] = "cpu"
    window: int = 64
    """Frames between solves."""
    live: bool = False
    """Use only the past, and the frames within `delay`."""
    delay: float = 0.5
    """The longest that a live frame is held back, in seconds of video."""
    foreground: Literal["objects", "sparse"] = "objects"
    sensitivity: float = 1.0
    """Above 1 finds fainter objects; below 1 raises fewer false alarms."""
    min_area: float | None = None
    """The smallest object, in pixels of the frame; None scales it with the picture."""
    absorb: float = 180.0
    """Seconds after which a parked object joins the background."""
    roi: Any = None
    """Where to look for objects: a 2-D array, non-zero there, stretched over the frame."""
