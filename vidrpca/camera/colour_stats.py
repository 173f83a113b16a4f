"""A frame's brightness and colourfulness, which tell some shots apart."""

from typing import NamedTuple

from vidrpca.camera.registration import PatchTracker
from vidrpca.core.frames import Array
from vidrpca.core.jit import ZERO, kernel
from vidrpca.imaging.analysis_frame import AnalysisFrame
from vidrpca.imaging.downscaling import luma_rows
from vidrpca.imaging.filters import DARK


class ColourStats(NamedTuple):
    """Patch tracking ignores gain and colour, so these are compared apart."""

    brightness: float
    colourfulness: float

    @classmethod
    def of(cls, analysed: AnalysisFrame) -> ColourStats:
        luma, chroma = _mean_sizes(analysed.raw_samples, luma_rows(analysed.shape))
        return cls(luma + DARK, chroma / (luma + DARK))

    def allows(self, other: ColourStats, tracker: PatchTracker) -> bool:
        """False across a change to infrared, and where a picture comes up out of a blank one."""
        dull, vivid = sorted((self.colourfulness, other.colourfulness))
        dark, bright = sorted((self.brightness, other.brightness))
        return vivid < 4 * dull + 0.02 and (tracker.usable or bright < 2 * dark)


@kernel(nogil=False)
def _mean_sizes(samples: Array, luma_rows: int) -> tuple[float, float]:
    """That of luma, and the sum of those of the two chroma channels."""
    luma = chroma = ZERO
    for i in range(len(samples)):
        size = abs(samples[i])
        luma, chroma = (luma + size, chroma) if i < luma_rows else (luma, chroma + size)
    return luma / luma_rows, 2 * chroma / (len(samples) - luma_rows)
