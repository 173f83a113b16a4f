"""The convex answer: every pixel of every window solved, and L and S given as they are."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from vidrpca.core.errors import VidrpcaError
from vidrpca.core.frames import Array, Frame, Layer, Split
from vidrpca.core.machine import available_memory
from vidrpca.core.runlog import RunLog, WindowRecord
from vidrpca.core.settings import Settings
from vidrpca.imaging.analysis_frame import AnalysisFrame
from vidrpca.imaging.downscaling import Downscaler
from vidrpca.solvers import TOL, Decomposition, WarmStart, solve
from vidrpca.solvers.devices.choice import open_device
from vidrpca.solvers.problem import working_type
from vidrpca.solvers.storage.choice import free_disk
from vidrpca.stream.footprint import exact_footprint
from vidrpca.stream.layers import as_planes, solved_layer
from vidrpca.stream.outlier_frames import OutlierFrames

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
    for frame in (
        _with_outlier_frames(frames, log) if settings.method == "outlier-pursuit" else frames
    ):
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


def _with_outlier_frames(frames: Iterable[Frame], log: RunLog) -> Iterator[Frame]:
    """The frames, with the spoilt ones logged by the same test as in the stream."""
    finder = None
    for frame in frames:
        if finder is None:
            downscaler = Downscaler(frame)
            finder = OutlierFrames()
        finder.add(AnalysisFrame(frame, downscaler), log)
        yield frame
    if finder is not None:
        finder.finish(log)


def _too_large(frame: Frame, settings: Settings, fitting: int) -> str:
    height, width = frame.planes[0].shape[:2]
    memory = "memory and disk" if settings.device == "cpu" else "GPU or main memory"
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
        """How many such frames of the window the free memory and disk hold."""
        samples, dtype = sum(plane.size for plane in frame.planes), frame.planes[0].dtype
        real = working_type(dtype, min(self.settings.window, samples), self._tol).itemsize
        pictures = sum(4 if name in self.unrounded else dtype.itemsize for name in self.pictures)
        cost = exact_footprint(self.settings, dtype.itemsize, real, pictures)
        memory = available_memory()
        if self.settings.device == "cpu":  # the solver goes to disk if it must
            solver = max(memory / sum(cost), free_disk() / cost.solver)
        else:
            solver = self._device.free_bytes() / cost.solver
        room = min(memory / cost.frames, solver)
        return int(np.clip(_HEADROOM * room / samples - _WARM_COLUMNS, 0, self.settings.window))

    def splits(self, frames: list[Frame]) -> Iterator[Split]:
        with self.log.timing("solve"):
            result = self._solve(frames)
        with self.log.timing("render"):
            stacks = {
                name: solved_layer(
                    name, result, frames[0], self._device, unrounded=name in self.unrounded
                )
                for name in self.pictures
            }
        del result
        for i, frame in enumerate(frames):
            split = Split(frame)
            for name, stack in stacks.items():
                setattr(split, name, as_planes(stack[i], frame))
            yield split

    def _solve(self, frames: list[Frame]) -> Decomposition:
        settings, matrix = self.settings, self._matrix(frames)
        warm = self._warm and self._warm._replace(columns=np.full(len(frames), -1))
        weights = {"sigma": settings.sigma, "lam": settings.lam, "mu": settings.mu}
        result = solve(settings.method, matrix, tol=self._tol, warm_start=warm, **weights)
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
            for place, plane in zip(as_planes(row, frame), frame.planes, strict=True):
                place[...] = self._device.adopt(plane)
        matrix = xp.empty(stack.shape[::-1], stack.dtype)
        for rows in self._device.blocks(matrix.shape):
            matrix[rows] = stack[:, rows].T
        return matrix
