"""The entry to both paths: frames in, and one split for each of them out."""

from collections.abc import Collection, Iterator

from vidrpca.core.frames import Frame, FrameSource, Layer, Planes, Split
from vidrpca.core.runlog import RunLog
from vidrpca.core.settings import Settings
from vidrpca.stream.exact import exact_splits
from vidrpca.stream.exact_objects import with_objects
from vidrpca.stream.online import OnlineSeparator, SampleAhead
from vidrpca.stream.renderer import Renderer

LOOK_AHEAD = 4.5
"""Seconds for which a file's frames are held, so that cuts, light and tracks are known in time."""
LOOK_AHEAD_FRAMES = (12, 112)
LOOK_AHEAD_BYTES = 1 << 30


class Separator:
    """Splits one camera's clips, of one size and layout, carrying the background along."""

    def __init__(
        self,
        settings: Settings,
        layers: Collection[Layer],
        *,
        unrounded: Collection[Layer] = (),
        borrowed: bool = False,
    ) -> None:
        """`borrowed` is for a caller of `push` who reuses each frame's memory, and may ask for the
        `background`. It needs live settings with no delay."""
        self._settings, self._layers, self._unrounded = settings, layers, unrounded
        self._borrowed = borrowed
        self._online: OnlineSeparator | None = None

    def run(self, source: FrameSource, log: RunLog) -> Iterator[Split]:
        """One clip's splits, in order."""
        return self._exact(source, log) if self._settings.exact else self._streamed(source, log)

    def push(
        self,
        frame: Frame,
        fps: float,
        log: RunLog,
        sample_ahead: SampleAhead | None = None,
        learning_rate: float = -1,
    ) -> Iterator[Split]:
        """Add a frame to the online separator, and give the splits whose delay is over.

        A `learning_rate` of 0 freezes the model. A positive one absorbs objects in 1/rate frames.
        """
        settings = self._settings
        if self._online is None:
            renderer = Renderer(
                settings, self._layers, self._unrounded, keep_background=self._borrowed
            )
            self._online = OnlineSeparator(frame, fps, settings, renderer, borrowed=self._borrowed)
        online, ahead = self._online, self._look_ahead(frame, fps)
        absorb = 1 / (learning_rate * fps) if learning_rate > 0 else settings.absorb_at(fps)
        online.push(frame, log, frozen=learning_rate == 0)
        while len(online) > ahead or (settings.live and online.seconds > settings.delay + 1e-6):
            yield online.pop(sample_ahead, log, None if learning_rate == 0 else absorb)

    def background(self) -> Planes | None:
        """That of the last split from `push`."""
        return None if self._online is None else self._online.background()

    def _exact(self, source: FrameSource, log: RunLog) -> Iterator[Split]:
        """The solver gives the pictures, but for objects on black, which need the mask."""
        cut_out = {"foreground"} if self._settings.foreground == "objects" else set()
        rendered = [layer for layer in self._layers if layer in {"mask", "boxes", *cut_out}]
        solved = [layer for layer in self._layers if layer not in rendered]
        splits = exact_splits(source, self._settings, log, solved, self._unrounded)
        if not rendered:
            return splits
        renderer = Renderer(self._settings, rendered, self._unrounded)
        return with_objects(splits, self._settings, renderer, log)

    def _streamed(self, source: FrameSource, log: RunLog) -> Iterator[Split]:
        sample_ahead, end = None if self._settings.live else source.sample_ahead, 0.0
        for frame in source:
            yield from self.push(frame, source.fps, log, sample_ahead)
            end = frame.time
        if (online := self._online) is not None:
            while len(online):
                yield online.pop(sample_ahead, log, self._settings.absorb_at(source.fps))
            online.finish(end, log)

    def _look_ahead(self, frame: Frame, fps: float) -> int:
        least, most = LOOK_AHEAD_FRAMES
        most = min(most, LOOK_AHEAD_BYTES // sum(plane.nbytes for plane in frame.planes))
        if self._settings.live:
            return min(int(self._settings.delay * fps), most)
        return max(min(round(LOOK_AHEAD * fps), most), least)
