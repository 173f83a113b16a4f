"""What every reader offers, beyond what the stream needs."""

import math
import re
from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterator, Sequence
from datetime import datetime, timedelta
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Self

from vidrpca.core.clocks import given_time, is_pattern, time_by_pattern
from vidrpca.core.errors import VidrpcaError
from vidrpca.core.frames import Frame
from vidrpca.core.options import ReadOptions
from vidrpca.core.runlog import ReadLog
from vidrpca.media.formats import Calibration, PictureFormat

if TYPE_CHECKING:  # a Subtractor must not load PyAV
    from vidrpca.media.packets import TimedPacket

VIDEO_NAME = re.compile(
    r".*\.(mp4|m4v|mov|mkv|webm|avi|ts|m2?ts|mpe?g|ps|vob|flv|wmv|asf|3gp|ogv|mxf|dv|y4m"
    r"|h?26[45]|hevc|mjpe?g|dav)",
    re.IGNORECASE | re.DOTALL,
)
EXPORT = "export it as a video, a TIFF stack or a folder of images"
LISTED = 6
GROWING = "the input is still being written; what was added after it was read is missing"
UNSKIMMED = (
    "nothing was skimmed over: that needs a video file with quiet key frames up to 5 s apart"
)


class NothingInRange(VidrpcaError):
    """No frame lies between the chosen start and end."""


class Source(ABC):
    """An open input: a `FrameSource` that also describes itself. Close it after use."""

    format: PictureFormat
    rate: Fraction
    """The typical frame rate."""
    time_base: Fraction
    """A unit in which the frames' stamps can be counted."""
    first_time = 0.0
    """The time of the first frame that the iteration gives."""
    first_stamp = 0.0
    """Its time in the outputs."""
    expected_frames: int | None = None
    """How many frames the iteration should give, where the input says."""
    files: Sequence[Path] = ()
    """What is being read, and so must not be overwritten."""
    live = False
    """Whether frames arrive as time passes, with no way to look ahead."""
    connected = True
    """False while a live source waits for its camera to come back."""
    calibration: Calibration | None = None
    encoding: dict[str, str] | None = None
    """A video file's `container` and `codec`, by FFmpeg's names."""

    def __init__(self, name: str, options: ReadOptions) -> None:
        self.name = name
        """For messages; never holds a password."""
        self.options = options
        self.log = ReadLog()
        self.packets: defaultdict[str, deque[TimedPacket]] = defaultdict(deque)
        """A video's packets as they are read, for each name that it was `tapped` for."""
        self._clock_start = given_time(options.clock)
        self.clock_source = "option" if self._clock_start else None
        """A key of `CLOCK_SOURCES`."""

    @property
    def fps(self) -> float:
        return float(self.rate)

    @abstractmethod
    def __iter__(self) -> Iterator[Frame]:
        """Every frame, once, in order."""

    @abstractmethod
    def sample_ahead(self, start: float, seconds: float, count: int) -> list[Frame]:
        """See `FrameSource`. It may be called while another thread iterates."""

    def replay(self, start: float) -> Generator[Frame]:
        """The frames from a time on, once more. Only files and folders can."""
        raise NotImplementedError

    def pass_packets(self, until: float) -> None:  # noqa: B027 (only a video has packets)
        """Fill `packets` up to a time without decoding, in place of iterating."""

    def skim(self, has_changed: Callable[[Frame], bool]) -> None:  # noqa: B027 (only video files can)
        """Call it before iterating. Frames between two key frames that are alike are left out."""

    @abstractmethod
    def close(self) -> None:
        """Release the input. No other thread may be reading it."""

    def warnings(self) -> list[str]:
        """What the user should know of the input. Ask last: a file may grow after it was read."""
        if self.options.skim and not self.log.skipped_frames:
            self.log.note(UNSKIMMED)
        return self.final_log().warnings(self.fps)

    def final_log(self) -> ReadLog:
        """`log`, once the reading is over."""
        if self._is_growing():
            self.log.note(GROWING)
        return self.log

    def _is_growing(self) -> bool:
        """Whether the end of what was read may not be the input's end."""
        return False

    def unblock(self) -> None:  # noqa: B027 (only live sources ever wait)
        """End an iteration that is waiting for a frame. Any thread may call it."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _adopt_clock(self, source: str, start: datetime | None) -> None:
        """The first that is known counts."""
        if start and not self.clock_source:
            self.clock_source, self._clock_start = source, start

    def _adopt_pattern(self, path: Path) -> None:
        if is_pattern(pattern := self.options.clock):
            self._adopt_clock("name", time_by_pattern(path, str(pattern)))
            if not self.clock_source:
                self.log.note(f"its name has no time in the form {pattern}")

    def _clock_at(self, time: float) -> datetime | None:
        return self._clock_start and self._clock_start + timedelta(seconds=time)

    def _frames_before(self, seconds: float) -> int:
        """How many frames of a constant rate come before a time."""
        return math.ceil(seconds * self.fps - 1e-6)

    def _nothing_in_range(self) -> VidrpcaError:
        end = "the end" if self.options.end is None else f"{self.options.end:g} s"
        return NothingInRange(f"{self.name}: no frames between {self.options.start:g} s and {end}")


def as_rate(fps: float) -> Fraction:
    """A frame rate as a fraction that containers can store."""
    if fps < 1:
        return 1 / Fraction(1 / fps).limit_denominator(1001)
    return Fraction(fps).limit_denominator(1001)


def check_choice(name: str, option: str, choice: int | None, count: int) -> None:
    """Refuse a `--stream` or `--channel` that the input does not have."""
    if choice is not None and choice >= count:
        has = f"{option}s 0 to {count - 1}" if count > 1 else f"no {option}s to choose from"
        raise VidrpcaError(f"{name}: there is no --{option} {choice}: it has {has}")


def unchosen(option: str, labels: Sequence[str], taken: int) -> str:
    """The warning for an input with several streams or channels, of which none was chosen."""
    named = [f"{number} ({label})" if label else str(number) for number, label in enumerate(labels)]
    read = named.pop(taken)
    others = ", ".join(named[:LISTED]) + ", ..." * (len(named) > LISTED)
    return f"only {option} {read} was read, and not {option} {others}; choose with --{option}"


def spread(items: int, count: int) -> list[int]:
    """At most `count` evenly spaced positions among `items`, with the first and the last."""
    count = min(count, items)
    return [round(i * (items - 1) / max(count - 1, 1)) for i in range(count)]
