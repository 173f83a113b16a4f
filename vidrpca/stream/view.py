"""A frame on its way through the stream."""

from functools import cached_property

from vidrpca.detect.pictures import replaced
from vidrpca.frames import Array, Frame
from vidrpca.stream.poses import aligned, unseen
from vidrpca.stream.reduction import Reducer


class View:
    def __init__(self, frame: Frame, reducer: Reducer) -> None:
        self.frame, self._reducer = frame, reducer
        self._compact = reducer.compact(frame.planes)
        self.shot: int | None = None
        """None while the camera moves."""
        self.pose: Array | None = None
        self.sure = False
        """Whether the view was recognised, and so may be learnt from."""

    @cached_property
    def raw(self) -> Array:
        return self._reducer.expand(self._compact)

    @cached_property
    def picture(self) -> Array:
        """`raw`, moved into the position of its shot."""
        return aligned(self.raw, self.pose)

    def place(self, shot: int | None, pose: Array | None, *, sure: bool = True) -> None:
        self.shot, self.pose, self.sure = shot, pose, sure
        vars(self).pop("picture", None)

    def shelve(self) -> None:
        """Drop the pictures for a long wait. Making them again is quicker than a cache miss."""
        if self.pose is None:
            vars(self).pop("picture", None)
            vars(self).pop("raw", None)

    def completed(self, background: Array) -> Array:
        """The picture, with the background where a moved camera did not look."""
        if self.pose is None:
            return self.picture
        return replaced(self.picture, background, unseen(self.pose, background.shape))
