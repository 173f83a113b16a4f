"""What a run did, kept for the report and the closing message."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field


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
class RunLog:
    """Filled in while frames are split. Times are seconds from the start of the input."""

    windows: list[WindowRecord] = field(default_factory=list)
    outlier_frames: list[int] = field(default_factory=list)
    cuts: list[float] = field(default_factory=list)
    camera_moves: list[tuple[float, float]] = field(default_factory=list)
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        """Add the block's wall time to a stage. Each stage belongs to one thread."""
        started = time.perf_counter()
        try:
            yield
        finally:
            self.seconds[stage] += time.perf_counter() - started
