"""A frame on its way through the stream."""

from functools import cached_property

from vidrpca.core.frames import Array, Frame
from vidrpca.imaging.downscaling import Reducer, luma_rows
from vidrpca.imaging.filters import halved_picture, replaced
from vidrpca.imaging.warps import aligned, unseen


class View:
    """Tracking and the light need only samples, so a whole picture is made on demand."""

    def __init__(self, frame: Frame, reducer: Reducer, offset: float = 0.0) -> None:
        self.offset, self.time = offset, frame.time + offset
        """The model's clock runs on from one clip to the next, `offset` ahead of the clip's."""
        self.frame, self.shape, self.reducer = frame, reducer.shape, reducer
        self._compact = reducer.compact(frame.planes)
        self.luma = reducer.luma(self._compact)
        """That of `raw`, but in the source's own units."""
        self.raw_samples = reducer.samples(self._compact)
        self.shot: int | None = None
        """None while the camera moves."""
        self.pose: Array | None = None
        self.sure = False
        """Whether the view was recognised, and so may be learnt from."""

    @cached_property
    def raw(self) -> Array:
        return self.reducer.expand(self._compact)

    @cached_property
    def picture(self) -> Array:
        """`raw`, moved into the position of its shot."""
        return aligned(self.raw, self.pose)

    @property
    def samples(self) -> Array:
        """The picture at the sampled rows."""
        return self.raw_samples if self.pose is None else self.picture.take(self.reducer.rows)

    def is_in_range(self) -> bool:
        """Whether the reducer's grey levels suit it."""
        values = self.reducer.range
        return values is None or values.suits(self.raw_samples[: luma_rows(self.shape)])

    def place(self, shot: int | None, pose: Array | None, *, sure: bool = True) -> None:
        self.shot, self.pose, self.sure = shot, pose, sure
        vars(self).pop("picture", None)

    def shelve(self) -> None:
        """Drop the pictures for a long wait. Making them again is quicker than a cache miss."""
        vars(self).pop("raw", None)
        if self.pose is None:
            vars(self).pop("picture", None)

    def completed(self, background: Array, *, half: bool = False) -> Array:
        """The picture or its half, with the background where a moved camera did not look."""
        if self.pose is None:
            return self.reducer.expand(self._compact, half=True) if half else self.picture
        picture = replaced(self.picture, background, unseen(self.pose, background.shape))
        return halved_picture(picture) if half else picture
