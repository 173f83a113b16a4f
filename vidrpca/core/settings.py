"""What users can set about the split. Imports nothing heavy, so that `--help` stays quick."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, get_args

from vidrpca.core.errors import VidrpcaError

Method = Literal["sqrt-pcp", "stable-pcp", "pcp", "outlier-pursuit"]
Device = Literal["cpu", "cuda"]
Foreground = Literal["objects", "sparse"]
Align = Literal["auto", "always", "never"]

ABSORB_SECONDS = 180.0


def stretch_for(seconds: float, fps: float) -> float:
    """A span of time, lengthened for a time-lapse until it holds a frame for each second."""
    return seconds / min(fps, 1)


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
    device: Device = "cpu"
    window: int = 64
    """Frames between solves."""
    live: bool = False
    """Use only the past, and the frames within `delay`."""
    delay: float = 0.5
    """The longest that a live frame is held back, in seconds of video."""
    foreground: Foreground | None = None
    """None becomes "sparse" for an exact solve, and otherwise "objects"."""
    sensitivity: float = 1.0
    """Above 1 finds fainter objects; below 1 raises fewer false alarms."""
    min_area: float | None = None
    """The smallest object, in pixels of the frame; None sets no least size."""
    absorb: float | None = None
    """Seconds after which a parked object joins the background; None depends on the frame rate."""
    roi: Any = None
    """Where to look for objects: a 2-D array, non-zero there, stretched over the frame."""
    lam: float | None = None
    mu: float | None = None
    """λ and μ of every window's solve; None picks the model's default."""
    freeze: bool = False
    """Learn nothing once the background has been initialised or loaded."""

    def __post_init__(self) -> None:
        if self.foreground is None:
            object.__setattr__(self, "foreground", "sparse" if self.exact else "objects")
        for name, kind in (("method", Method), ("device", Device), ("foreground", Foreground)):
            self._require(name, getattr(self, name) in get_args(kind), " or ".join(get_args(kind)))
        for name in ("sigma", "tol", "delay", "sensitivity", "min_area", "absorb", "lam", "mu"):
            value = getattr(self, name)
            if value is None and getattr(Settings, name) is None:
                continue
            number = isinstance(value, Real) and (name == "absorb" or math.isfinite(value))
            if name in ("sigma", "delay", "min_area"):
                self._require(name, number and value >= 0, "a number from 0 up")
            else:
                self._require(name, number and value > 0, "a positive number")
        if self.method == "stable-pcp" and self.mu and self.sigma is not None:
            raise VidrpcaError("give sigma or mu, not both: each sets the other")
        whole = isinstance(self.window, Integral)
        self._require("window", whole and self.window >= 2, "a whole number from 2 up")

    def absorb_at(self, fps: float) -> float:
        """`absorb`, or its default for this frame rate."""
        return self.absorb or stretch_for(ABSORB_SECONDS, fps)

    def unused(self) -> list[str]:
        """A sentence for each setting that was given, and that the others leave without effect."""
        needs = {
            "sigma": "the method stable-pcp" * (self.method != "stable-pcp"),
            "mu": "sqrt-pcp or stable-pcp" * (self.method not in ("sqrt-pcp", "stable-pcp")),
            "device": "an exact solve" * (not self.exact),
            "freeze": "the default, streaming solve" * self.exact,
            "delay": "live mode" * (not self.live),
        }
        given = (name for name in needs if getattr(self, name) != getattr(Settings, name))
        return [f"{name} has no effect without {needs[name]}" for name in given if needs[name]]

    def _require(self, name: str, met: bool, wanted: str) -> None:
        if not met:
            raise VidrpcaError(f"{name} must be {wanted}, not {getattr(self, name)!r}")
