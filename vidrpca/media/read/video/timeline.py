"""Turns the timestamps that an input has, or lacks, into times that can be trusted."""

from dataclasses import dataclass
from fractions import Fraction

LONGEST_GAP = 6 * 3600
"""Seconds. A longer jump in an input's timestamps is a broken clock."""


def agree(first: float | Fraction, second: float | Fraction) -> bool:
    """Whether two lengths of a frame differ by no more than jitter and rounding explain."""
    return 2 * first < 3 * second and 2 * second < 3 * first


@dataclass
class Timeline:
    """Keeps the input's timing where it is sane, and carries on smoothly where it is not.

    Everything is counted in ticks of `time_base`.
    """

    time_base: Fraction
    step: Fraction
    """A typical frame's length."""
    offset: int | Fraction | None = None
    """What is added to a timestamp; None places the next one at `latest` plus a step, or at 0."""
    latest: int | Fraction | None = None

    def place(self, timestamp: int | None, reordering: int = 0) -> int | Fraction:
        """Ticks since the start. Packets may come up to `reordering` frames out of order."""
        if timestamp is not None and self.offset is not None:
            ticks = timestamp + self.offset
            if self.latest is None or self._follows(ticks - self.latest, reordering):
                self.latest = ticks if self.latest is None else max(ticks, self.latest)
                return ticks
        self.latest = 0 if self.latest is None else self.latest + self.step
        if timestamp is not None:
            self.offset = round(self.latest) - timestamp
        return self.latest

    def seconds(self, ticks: int | Fraction) -> float:
        numerator, denominator = self.time_base.as_integer_ratio()
        return float(ticks * numerator / denominator)

    def resume_after(self, seconds: float) -> None:
        """Expect timestamps from a new clock, following a gap."""
        self.offset = None
        if self.latest is not None:
            self.latest += round(seconds / self.time_base)

    def _follows(self, gap: int | Fraction, reordering: int) -> bool:
        if gap > 0:
            return self.seconds(gap) <= LONGEST_GAP
        return -gap * self.step.denominator < reordering * self.step.numerator
