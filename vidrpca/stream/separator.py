"""The stream's front door: frames in, and one split for each of them out."""

from collections.abc import Collection, Iterator

from vidrpca.core.frames import Frame, FrameSource, Layer, Split
from vidrpca.core.runlog import RunLog
from vidrpca.core.settings import Settings
from vidrpca.stream.exact import exact_splits
from vidrpca.stream.exact_objects import with_objects
from vidrpca.stream.online import Line
from vidrpca.stream.renderer import Painter

LOOK_AHEAD = 2.5
"""Seconds for which a file's frames are held, so that cuts and new lights are known in time."""
LOOK_AHEAD_FRAMES = (6, 64)
LOOK_AHEAD_BYTES = 1 << 30


class Separator:
    """Splits one camera's clips, of one size and layout, carrying the background along."""

    def __init__(
        self, settings: Settings, layers: Collection[Layer], *, unrounded: Collection[Layer] = ()
    ) -> None:
        self._settings, self._layers, self._unrounded = settings, layers, unrounded
        self._line: Line | None = None

    def run(self, source: FrameSource, log: RunLog) -> Iterator[Split]:
        return self._exact(source, log) if self._settings.exact else self._streamed(source, log)

    def _exact(self, source: FrameSource, log: RunLog) -> Iterator[Split]:
        """The solver gives the pictures, but for objects on black, which need the mask."""
        cut_out = {"foreground"} if self._settings.foreground == "objects" else set()
        painted = [layer for layer in self._layers if layer in {"mask", "boxes", *cut_out}]
        solved = [layer for layer in self._layers if layer not in painted]
        splits = exact_splits(source, self._settings, log, solved, self._unrounded)
        if not painted:
            return splits
        painter = Painter(self._settings, painted, self._unrounded)
        return with_objects(splits, self._settings, painter, log)

    def _streamed(self, source: FrameSource, log: RunLog) -> Iterator[Split]:
        settings = self._settings
        survey = None if settings.live else source.survey
        line, end, ahead = self._line, 0.0, None
        for frame in source:
            if line is None:
                painter = Painter(settings, self._layers, self._unrounded)
                line = self._line = Line(frame, source.fps, settings, painter)
            line.admit(frame, log)
            end = frame.time
            if ahead is None:
                ahead = self._look_ahead(frame, source.fps)
            while len(line) > ahead or (settings.live and line.seconds > settings.delay + 1e-6):
                yield line.release(survey, log)
        if line is not None:
            while len(line):
                yield line.release(survey, log)
            line.finish(end, log)

    def _look_ahead(self, frame: Frame, fps: float) -> int:
        least, most = LOOK_AHEAD_FRAMES
        most = min(most, LOOK_AHEAD_BYTES // sum(plane.nbytes for plane in frame.planes))
        if self._settings.live:
            return min(int(self._settings.delay * fps), most)
        return max(min(round(LOOK_AHEAD * fps), most), least)
