"""What workers are asked to do, and what they say. All of it pickles."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Protocol


class Footage(Protocol):
    """A batch's clip, or a stretch of one file."""

    @property
    def name(self) -> str: ...

    @property
    def path(self) -> Path: ...

    @property
    def size(self) -> int: ...


@dataclass(frozen=True)
class Reply[Clip: Footage, Result]:
    """A clip has a result, or an error, or neither if the work was stopped before it."""

    clip: Clip
    result: Result | None = None
    error: str = ""
    workers: tuple[str, ...] = ()
    """Those of a cluster on which it failed."""


@dataclass(frozen=True)
class Progress:
    name: str
    share: float
    """How much of the clip is done."""


@dataclass(frozen=True)
class Notice:
    """Something for the user to know."""

    text: str
    is_warning: bool = False


Message = Reply[Any, Any] | Progress | Notice
Send = Callable[[Message], None]
COMPILING = Notice("a worker is compiling the kernels, which it does on its first run only")


class Order(Protocol):
    """What is done to every clip. Clips come in sequences, each of which one worker splits."""

    RUNNER: ClassVar[str]
    """The module whose `split_sequence(order, sequence, send)` sends a reply for each clip."""

    @property
    def mark(self) -> Path:
        """A file in the output folder, which every worker must see."""
