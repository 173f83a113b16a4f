"""What a run did, kept for the report and the closing message."""

import time
from collections import defaultdict
from dataclasses import dataclass, field

SHORTEST_PAUSE = 0.5
"""Seconds between two stretches that are reported apart."""


@dataclass(frozen=True)
class WindowRecord:
    """One convex solve. `gap` certifies a matrix of `rows` × `columns`."""

    first_frame: int
    rows: int
    columns: int
    rank: int
    iterations: int
    gap: float


@dataclass
class ReadLog:
    """What was wrong with an input, filled in while it is read."""

    lost_frames: int = 0
    """Missing or undecodable; estimated from the timestamps where the file does not say."""
    damaged_frames: int = 0
    """Delivered, with parts that the decoder had to guess."""
    truncated: bool = False
    dropped_frames: int = 0
    """Skipped to keep up with a live source."""
    reconnections: int = 0
    skipped_frames: int = 0
    longest_skip: float = 0.0
    """Left out by skimming, and the longest stretch of those in seconds."""
    notes: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        """Add a remark, once."""
        if text not in self.notes:
            self.notes.append(text)

    def extend(self, later: ReadLog) -> None:
        for name, value in vars(later).items():
            if name in ("truncated", "longest_skip"):
                setattr(self, name, max(getattr(self, name), value))
            elif name != "notes":
                setattr(self, name, getattr(self, name) + value)
        for text in later.notes:
            self.note(text)

    def warnings(self, fps: float) -> list[str]:
        """The log as sentences for the user."""
        lines = []
        if self.lost_frames or self.damaged_frames or self.truncated:
            lost = f"{self.lost_frames} frames ({self.lost_frames / fps:.2f} s) were lost"
            parts = [lost] if self.lost_frames else []
            if self.damaged_frames:
                parts.append(f"{self.damaged_frames} frames have corrupt parts")
            state = "truncated" if self.truncated else "damaged"
            lines.append(f"the input is {state}: {' and '.join(parts) or 'its end is missing'}")
        if self.dropped_frames:
            lines.append(f"{self.dropped_frames} frames were dropped to keep up with the source")
        if self.reconnections:
            lines.append(f"the connection was lost and made again {self.reconnections} time(s)")
        if self.skipped_frames:
            lines.append(
                f"{self.skipped_frames} frames were skimmed over; the longest stretch that was "
                f"not looked at is {self.longest_skip:.1f} s"
            )
        return lines + self.notes


@dataclass
class RunLog:
    """Filled in while frames are split. Times are seconds from the start of the input."""

    windows: list[WindowRecord] = field(default_factory=list)
    outlier_frames: list[int] = field(default_factory=list)
    cuts: list[float] = field(default_factory=list)
    camera_moves: list[tuple[float, float]] = field(default_factory=list)
    unfollowed: list[tuple[float, float]] = field(default_factory=list)
    """The parts of moves that no warp fits, in which no objects are looked for."""
    clips: list[tuple[str, float]] = field(default_factory=list)
    """For each event, its clip's name and the time of that clip's first frame."""
    digest_starts: list[float] = field(default_factory=list)
    """For each event, where it starts in the digest."""
    notes: list[str] = field(default_factory=list)
    """Sentences for the user."""
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    offset: float = 0.0
    """How far the model's clock, which the next three take, is ahead of the input's."""

    def add_cut(self, time: float) -> None:
        self.cuts.append(max(time - self.offset, 0.0))

    def add_camera_move(self, start: float, end: float) -> None:
        self._add_stretch(self.camera_moves, start, end)

    def add_unfollowed(self, start: float, end: float) -> None:
        self._add_stretch(self.unfollowed, start, end)

    def extend(self, later: RunLog, times: tuple[float, float], frames: range) -> None:
        """Add what another log says of these times and frames."""
        self.windows += (window for window in later.windows if window.first_frame in frames)
        self.outlier_frames += (frame for frame in later.outlier_frames if frame in frames)
        self.cuts += (time for time in later.cuts if times[0] <= time < times[1])
        self.notes += (note for note in later.notes if note not in self.notes)
        for name in ("camera_moves", "unfollowed"):
            for start, end in getattr(later, name):
                if end > times[0] and start < times[1]:
                    self._add_stretch(getattr(self, name), max(start, times[0]), min(end, times[1]))
        for stage, seconds in later.seconds.items():
            self.seconds[stage] += seconds

    def _add_stretch(self, stretches: list[tuple[float, float]], start: float, end: float) -> None:
        """It is joined with those that it overlaps, or nearly."""
        start, end = max(start - self.offset, 0.0), max(end - self.offset, 0.0)
        later: list[tuple[float, float]] = []
        while stretches and start <= stretches[-1][1] + SHORTEST_PAUSE:
            first, last = stretches.pop()
            if first > end + SHORTEST_PAUSE:
                later.insert(0, (first, last))
            else:
                start, end = min(start, first), max(end, last)
        stretches += [(start, end), *later]

    def timing(self, stage: str) -> _Timing:
        """Adds a `with` block's wall time to a stage. Each stage belongs to one thread."""
        return _Timing(self.seconds, stage)


class _Timing:
    """A generator would be shorter, but this runs several times a frame."""

    def __init__(self, seconds: dict[str, float], stage: str) -> None:
        self._seconds, self._stage = seconds, stage

    def __enter__(self) -> None:
        self._started = time.perf_counter()

    def __exit__(self, *error: object) -> None:
        self._seconds[self._stage] += time.perf_counter() - self._started
