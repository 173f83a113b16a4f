"""The stream's front door: frames in, one split for each of them out."""

from collections import deque
from collections.abc import Callable, Collection, Iterator

from vidrpca.frames import Frame, FrameSource, Layer, Split
from vidrpca.runlog import RunLog
from vidrpca.settings import Settings
from vidrpca.stream.learner import Learner
from vidrpca.stream.memory import COLUMNS
from vidrpca.stream.painter import Painter
from vidrpca.stream.reduction import Reducer
from vidrpca.stream.registration import Landmarks
from vidrpca.stream.shots import ShotTracker, View, colourfulness, same_colours


class Separator:
    def __init__(self, settings: Settings, layers: Collection[Layer], *, unrounded: Collection[Layer] = ()) -> None:
        self._settings, self._layers, self._unrounded = settings, layers, unrounded
        self._reducer = None
        self._held = deque()
        self._tracker = ShotTracker()
        self._shot = None

    def run(self, source: FrameSource, log: RunLog) -> Iterator[Split]:
        settings = self._settings
        if settings.exact:
            from vidrpca.stream.exact import exact_splits
            yield from exact_splits(source, settings, log, self._layers, self._unrounded)
            return
        self._survey = source.survey
        lead = min(settings.window, int(settings.delay * source.fps)) if settings.live else settings.window
        for frame in source:
            if self._reducer is None:
                self._reducer = Reducer(frame)
                self._painter = Painter(settings, self._reducer, self._layers, self._unrounded)
            with log.timing("track"):
                picture = self._reducer.picture(frame.planes)
                view = View(frame, picture, picture)
                self._tracker.track(view, log)
            self._held.append(view)
            if len(self._held) > lead:
                yield self._release(log)
        while self._held:
            yield self._release(log)

    def _release(self, log):
        view = self._held[0]
        if view.shot is not None and view.shot != self._shot:
            with log.timing("found"):
                self._shot = view.shot
                views = [view]
                lm = Landmarks(view.picture[0])
                for f in [] if self._settings.live else self._survey(view.frame.time, 120, COLUMNS):
                    if f.time <= view.frame.time or len(views) == COLUMNS: continue
                    p = self._reducer.picture(f.planes)
                    fix = lm.locate(p[0])
                    if fix.matched and same_colours(colourfulness(p), colourfulness(view.raw)):
                        views.append(View(f, p, p)); views[-1].place(view.shot, fix.pose)
                self._learner = Learner(views, self._settings, self._reducer, log, self._painter.needs_plate)
                self._studied = 1
        while self._studied < len(self._held):
            v = self._held[self._studied]
            self._studied += 1
            if v.shot == self._shot and self._learner.study(v, log):
                sub = self._learner.scene.subspace
                self._tracker.refresh(self._shot, sub.render(sub.light(v.picture, self._learner.scene._light)))
        self._last_view = self._held.popleft()
        self._studied -= 1
        return self._painter.paint(view, None if view.shot is None else self._learner, (), log)
