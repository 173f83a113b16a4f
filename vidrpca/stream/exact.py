"""The convex answer: every pixel of every window solved, and L and S given as they are."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from vidrpca.core.errors import VidrpcaError
from vidrpca.core.frames import Array, Frame, Layer, Planes, Split
from vidrpca.core.runlog import RunLog, WindowRecord
from vidrpca.core.settings import Settings
from vidrpca.imaging.analysis_frame import View
from vidrpca.imaging.downscaling import Reducer
from vidrpca.solvers import TOL, Decomposition, WarmStart, solve
from vidrpca.solvers.devices.choice import open_device
from vidrpca.solvers.devices.cpu import Cpu
from vidrpca.solvers.problem import working_type
from vidrpca.stream.outlier_frames import OutlierFrames

_SOLVER_MATRICES = 5  # D and the four parts of the result
_WARM_COLUMNS = 4  # the last columns of L and Y start the next window
_HEADROOM = 0.85


def exact_splits(
    frames: Iterable[Frame],
    settings: Settings,
    log: RunLog,
    layers: Collection[Layer],
    unrounded: Collection[Layer],
) -> Iterator[Split]:
    """One split for each frame: always the background, and the other pictures in `layers`."""
    pictures: list[Layer] = [name for name in ("foreground", "denoised") if name in layers]
    solver = _WindowSolver(settings, log, ["background", *pictures], unrounded)
    # Holding half a window more lets the last two share their frames, so that neither is tiny.
    lookahead = 0 if settings.live else settings.window // 2
    held: list[Frame] = []
    fitting = None
    for frame in _judged(frames, log) if settings.method == "outlier-pursuit" else frames:
        fitting = solver.most_frames(frame) if fitting is None else fitting
        held.append(frame)
        if min(len(held), settings.window) > fitting:
            raise VidrpcaError(_too_large(frame, settings, fitting))
        if len(held) == settings.window + lookahead:
            window, held = held[: settings.window], held[settings.window :]
            yield from solver.splits(window)
    middle = len(held) // 2 if len(held) > settings.window else 0
    for window in filter(None, (held[:middle], held[middle:])):
        yield from solver.splits(window)


def _judged(frames: Iterable[Frame], log: RunLog) -> Iterator[Frame]:
    """The frames, with the spoilt ones logged by the same test as in the stream."""
    judge = None
    for frame in frames:
        if judge is None:
            reducer = Reducer(frame)
            judge = OutlierFrames()
        judge.add(View(frame, reducer), log)
        yield frame
    if judge is not None:
        judge.finish(log)


def _too_large(frame: Frame, settings: Settings, fitting: int) -> str:
    height, width = frame.planes[0].shape[:2]
    memory = "memory" if settings.device == "cpu" else "GPU or main memory"
    scale = max(int(100 * (max(fitting, 0.5) / settings.window) ** 0.5), 1) / 100
    smaller = f"--window {fitting} or " if fitting > 1 else ""
    return (
        f"an exact window of {settings.window} frames of {width}×{height} does not fit in the free "
        f"{memory}; {smaller}--scale {scale:g} would"
    )


@dataclass
class _WindowSolver:
    settings: Settings
    log: RunLog
    pictures: list[Layer]
    unrounded: Collection[Layer]
    _warm: WarmStart | None = None

    def __post_init__(self) -> None:
        self._device = open_device(self.settings.device)
        self._tol = self.settings.tol or TOL

    def most_frames(self, frame: Frame) -> int:
        """How many such frames of the window the free memory holds."""
        samples, dtype = sum(plane.size for plane in frame.planes), frame.planes[0].dtype
        real = working_type(dtype, min(self.settings.window, samples), self._tol).itemsize
        pictures = sum(4 if name in self.unrounded else dtype.itemsize for name in self.pictures)
        # Frames wait before the solve, and the last window's pictures may still be in use.
        outside = 2 * dtype.itemsize + 2 * pictures
        inside = _SOLVER_MATRICES * real + dtype.itemsize
        if self.settings.method == "outlier-pursuit":
            inside += real  # its basis
        room = Cpu().free_bytes() / (outside + inside * (self.settings.device == "cpu"))
        room = min(room, self._device.free_bytes() / (inside + pictures))
        return int(np.clip(_HEADROOM * room / samples - _WARM_COLUMNS, 0, self.settings.window))

    def splits(self, frames: list[Frame]) -> Iterator[Split]:
        with self.log.timing("solve"):
            result = self._solve(frames)
        with self.log.timing("render"):
            stacks = {name: self._stack(name, result, frames[0]) for name in self.pictures}
        del result
        for i, frame in enumerate(frames):
            split = Split(frame)
            for name, stack in stacks.items():
                setattr(split, name, _planes(stack[i], frame))
            yield split

    def _solve(self, frames: list[Frame]) -> Decomposition:
        settings, matrix = self.settings, self._matrix(frames)
        warm = self._warm and self._warm._replace(columns=np.full(len(frames), -1))
        result = solve(
            settings.method, matrix, sigma=settings.sigma, tol=self._tol, warm_start=warm
        )
        if not result.converged:
            raise VidrpcaError(
                f"the window at frame {frames[0].index} reached a gap of only {result.gap:.1e} in "
                f"{result.iterations} iterations; a --tol above that would be met"
            )
        last = (part[:, -_WARM_COLUMNS:].copy() for part in (result.low_rank, result.dual))
        self._warm = WarmStart(next(last), next(last), result.rho, np.empty(0, np.intp))
        self.log.windows.append(
            WindowRecord(
                frames[0].index,
                len(matrix),
                len(frames),
                result.rank,
                result.iterations,
                result.gap,
            )
        )
        return result

    def _matrix(self, frames: list[Frame]) -> Array:
        """One column for each frame, holding all its planes, on the solver's device."""
        xp, first = self._device.xp, frames[0].planes
        stack = xp.empty((len(frames), sum(plane.size for plane in first)), first[0].dtype)
        for row, frame in zip(stack, frames, strict=True):
            for place, plane in zip(_planes(row, frame), frame.planes, strict=True):
                place[...] = self._device.adopt(plane)
        matrix = xp.empty(stack.shape[::-1], stack.dtype)
        for rows in self._device.blocks(matrix.shape):
            matrix[rows] = stack[:, rows].T
        return matrix

    def _stack(self, name: Layer, result: Decomposition, frame: Frame) -> Array:
        """(frames, samples): one layer's pictures, in main memory."""
        xp, shape = self._device.xp, result.low_rank.shape
        raw = name in self.unrounded
        dtype = np.dtype(np.float32) if raw else frame.planes[0].dtype
        black = xp.empty(shape[0], np.float32)
        for plane, value in zip(_planes(black, frame), frame.layout.black, strict=True):
            plane[...] = value
        stack = xp.empty(shape[::-1], dtype)
        for rows in self._device.blocks(shape):
            values = result.low_rank[rows]
            if name == "denoised":
                values = values + result.sparse[rows]
            elif name == "foreground":
                values = result.sparse[rows]
                values = values if raw else black[rows, None] + _drawn(values, rows, frame)
            if dtype.kind == "u":
                values = xp.rint(values.clip(0, 256**dtype.itemsize - 1))
            stack[:, rows] = values.T
        return self._device.to_host(stack)


def _drawn(sparse: Array, rows: slice, frame: Frame) -> Array:
    """|S|. Chroma, which follows the first plane, keeps its sign: there it is a hue."""
    drawn = abs(sparse)
    chroma = slice(max(frame.planes[0].size - rows.start, 0), None)
    drawn[chroma] = sparse[chroma]
    return drawn


def _planes(samples: Array, like: Frame) -> Planes:
    """Views of a frame's samples, shaped like its planes."""
    ends = np.cumsum([plane.size for plane in like.planes]).tolist()
    return tuple(
        samples[end - plane.size : end].reshape(plane.shape)
        for plane, end in zip(like.planes, ends, strict=True)
    )
