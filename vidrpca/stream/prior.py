"""What is known of a scene before its first frame: a picture of it, or a stored model."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from vidrpca.core.errors import VidrpcaError
from vidrpca.core.frames import Frame
from vidrpca.core.stored import State


@dataclass(frozen=True)
class Prior:
    name: str = ""
    """For messages."""
    fittings: Callable[[Frame], Sequence[Frame]] | None = None
    """The picture as frames like the given one: stretched, and if that is different, cropped."""
    model: State | None = None
    is_continued: bool = False
    """The model is that of the frames just before, so another view is no mistake."""

    @contextmanager
    def restoring(self, first: Frame) -> Iterator[State]:
        """The model, if it was learnt from such frames. What still does not fit is damage."""
        assert self.model is not None
        if (learnt := self.model.get("frames")) != (given := described(first)):
            raise VidrpcaError(
                f"{self.name} was learnt from {learnt} frames, and these are {given}; "
                "a picture of the empty scene serves any size and type"
            )
        try:
            yield self.model
        except (LookupError, TypeError, ValueError) as error:
            raise VidrpcaError(f"{self.name}: the model is damaged") from error


def described(frame: Frame) -> str:
    """All that two frames must share for one model to serve both."""
    sizes = "+".join(f"{plane.shape[1]}x{plane.shape[0]}" for plane in frame.planes[:2])
    black, white = frame.layout.black[0], frame.layout.white
    span = "" if white is None else f" ({black:g}-{white:g})"
    return f"{sizes} {frame.layout.space} {frame.planes[0].dtype}{span}"
