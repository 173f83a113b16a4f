"""The entry to both paths: frames in, and one split for each of them out."""

import math
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from vidrpca.core.blas import THREAD_PREFIX
from vidrpca.core.errors import VidrpcaError
from vidrpca.core.frames import Array, Frame, FrameSource, Layer, Planes, Split
from vidrpca.core.runlog import RunLog
from vidrpca.core.settings import Settings
from vidrpca.core.stored import State
from vidrpca.stream.exact import exact_splits
from vidrpca.stream.exact_objects import with_objects
from vidrpca.stream.online import OnlineSeparator
from vidrpca.stream.prior import Prior
from vidrpca.stream.renderer import Renderer

LOOK_AHEAD = 4.5
"""Seconds for which a file's frames are held, so that cuts, light and tracks are known in time."""
LOOK_AHEAD_FRAMES = (12, 112)
LOOK_AHEAD_BYTES = 1 << 30
EXPECTED = 8
"""Frames by which the helper may run ahead, so that it has work during a key frame's solve."""


class Separator:
    """Splits one camera's clips, of one size and layout, carrying the background along."""

    def __init__(
        self,
        settings: Settings,
        layers: Collection[Layer],
        *,
        unrounded: Collection[Layer] = (),
        borrowed: bool = False,
        prior: Prior | None = None,
        shown_from: float = -math.inf,
    ) -> None:
        """Frames before the time `shown_from` get no pictures.

        `borrowed` is for a caller of `push` who reuses each frame's memory, and may ask for the
        `background` or objects. It needs live settings with no delay."""
        self._settings, self._layers, self._unrounded = settings, layers, unrounded
        self._borrowed, self._prior, self._shown_from = borrowed, prior or Prior(), shown_from
        self._online: OnlineSeparator | None = None
        self._final: State | None = None

    def run(
        self, source: FrameSource, log: RunLog, *, threaded: bool = False,
        following: Iterable[Frame] | None = None,
    ) -> Iterator[Split]:  # fmt: skip
        """One clip's splits, in order. They are the same if it is `threaded`.

        The frames `following` the clip only help to decide on its last tracks. They get no splits
        and leave no trace in the `state`, from which a new separator must then go on.
        """
        if self._settings.exact:
            return self._exact(source, log)
        return self._streamed(source, log, threaded, following)

    def push(
        self,
        frame: Frame,
        fps: float,
        log: RunLog,
        learning_rate: float = -1,
        known: Array | None = None,
    ) -> Iterator[Split]:
        """Add a frame to the online separator, and give the splits whose delay is over.

        A `learning_rate` of 0 freezes the model. A positive one absorbs objects in 1/rate frames.
        Nothing is learnt in the region `known`, of any size.
        """
        online = self._online_for(frame, fps, log)
        learning_rate *= not self._settings.freeze
        absorb = 1 / (learning_rate * fps) if learning_rate > 0 else self._settings.absorb_at(fps)
        online.push(frame, log, frozen=learning_rate == 0, known=known)
        while self._is_due(online, frame, fps):
            yield online.pop(None, log, None if learning_rate == 0 else absorb)

    def background(self) -> Planes | None:
        """That of the last split from `push`."""
        return None if self._online is None else self._online.background()

    def state(self) -> State | None:
        """What has been learnt, for a later separator's `Prior`; None before the first frame."""
        return self._final or (
            self._online.state() if self._online is not None else self._prior.model
        )

    def _exact(self, source: FrameSource, log: RunLog) -> Iterator[Split]:
        """The solver gives the pictures, but for objects on black, which need the mask."""
        cut_out = {"foreground"} if self._settings.foreground == "objects" else set()
        found = {"mask", "boxes", "identities", "objects", "traces", *cut_out}
        rendered = [layer for layer in self._layers if layer in found]
        solved = [layer for layer in self._layers if layer not in rendered]
        splits = exact_splits(source, self._settings, log, solved, self._unrounded)
        if not rendered:
            return splits
        renderer = Renderer(self._settings, rendered, self._unrounded)
        return with_objects(splits, self._settings, renderer, log)

    def _streamed(
        self, source: FrameSource, log: RunLog, threaded: bool, following: Iterable[Frame] | None
    ) -> Iterator[Split]:
        live, fps, end = self._settings.live, source.fps, 0.0
        sample_ahead, frozen = None if live else source.sample_ahead, self._settings.freeze
        absorb = None if frozen else self._settings.absorb_at(fps)
        with ThreadPoolExecutor(1, THREAD_PREFIX + "helper") as helper:
            for frame, coming in _with_next(source, EXPECTED * (not live)):
                online, end = self._online_for(frame, fps, log), frame.time
                online.helper = helper if threaded and not live else None
                online.push(frame, log, frozen=frozen, coming=coming)
                online.expect(coming)
                while self._is_due(online, frame, fps):
                    yield online.pop(sample_ahead, log, absorb)
            if self._online is None:
                return
            online, pop = self._online, partial(self._online.pop, sample_ahead, log, absorb)
            waiting = len(online)
            if following is not None:
                online.score_held(sample_ahead, log, absorb)
                self._final = online.state()
                for frame in following:
                    online.push(frame, log, frozen=frozen)
                    if waiting > len(online) - waiting:
                        waiting -= 1
                        yield pop()
                online.score_held(sample_ahead, log, absorb)
            for _ in range(waiting):
                yield pop()
            if self._final:
                self._final |= online.rendering_state()
            online.finish(end, log)

    def _online_for(self, frame: Frame, fps: float, log: RunLog) -> OnlineSeparator:
        if self._online is None:
            settings, borrowed = self._settings, self._borrowed
            renderer = Renderer(settings, self._layers, self._unrounded, on_demand=borrowed)
            renderer.shown_from = self._shown_from
            online = OnlineSeparator(frame, fps, settings, renderer, self._prior, borrowed=borrowed)
            if self._prior.model is not None:
                self._restore(online, frame, log)
            self._online, self._prior = online, Prior()
        return self._online

    def _restore(self, online: OnlineSeparator, first: Frame, log: RunLog) -> None:
        with self._prior.restoring(first) as state:
            if self._prior.is_continued and state["is_away"]:
                online.restore_views(state, first)
                return
            if online.restore(state, first) or self._prior.is_continued:
                return
        problem = f"the first frame does not show the view at which {self._prior.name} was saved"
        if self._settings.freeze:
            raise VidrpcaError(f"{problem}, and a frozen model cannot learn another")
        log.notes.append(problem)

    def _is_due(self, online: OnlineSeparator, frame: Frame, fps: float) -> bool:
        late = self._settings.live and online.seconds > self._settings.delay + 1e-6
        is_sparse = online.seconds > 2 * LOOK_AHEAD and len(online) > LOOK_AHEAD_FRAMES[0]
        return late or is_sparse or len(online) > self._look_ahead(frame, fps)

    def _look_ahead(self, frame: Frame, fps: float) -> int:
        least, most = LOOK_AHEAD_FRAMES
        most = min(most, LOOK_AHEAD_BYTES // sum(plane.nbytes for plane in frame.planes))
        if self._settings.live:
            return min(int(self._settings.delay * fps), most)
        return max(min(round(LOOK_AHEAD * fps), most), least)


def _with_next(frames: Iterable[Frame], count: int) -> Iterator[tuple[Frame, Iterable[Frame]]]:
    """Each frame with up to `count` of those after it."""
    queue: deque[Frame] = deque()
    for frame in frames:
        queue.append(frame)
        if len(queue) > count:
            yield queue.popleft(), queue
    while queue:
        yield queue.popleft(), queue
