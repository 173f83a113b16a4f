"""Every feature through the command line and the API, small and large, beside a peer.

The command line's times are of whole processes; the API's are of calls in this one, with the
kernels loaded. The videos are rendered. Their peers are the MOG2 pipeline, and for the API
reading the frames, MOG2's `apply` and `getBackgroundImage`. The peer of faces and of every solver
is PCP by pyrpca on the same matrix. No row has a target.
"""

import argparse
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple, get_args

import cv2
import numpy as np
import tifffile

import vidrpca
from scripts.baselines import mog2_pipeline
from scripts.benchmarks.bench_batch import batch, recorder
from scripts.benchmarks.bench_solvers import pyrpca
from scripts.benchmarks.common import inputs
from scripts.benchmarks.common.measure import (
    OUR_ENCODING,
    VIDRPCA,
    baseline,
    precompile,
    run,
    seconds,
)
from tests.support.scenes.portraits import photographs, write_subject
from vidrpca.core.frames import Array
from vidrpca.core.settings import Method
from vidrpca.faces.lighting import FacesJob, remove_shadows
from vidrpca.solvers import solve

Size = tuple[int, int]
TINY, SMALL, HD, FULL_HD, UHD = (160, 120), (320, 180), (1280, 720), (1920, 1080), (3840, 2160)
FRAMES = {TINY: 250, SMALL: 64, HD: 64, FULL_HD: 64, UHD: 24}
BOTH = ("--out", "bg.mp4", "fg.mp4")
PICTURES = ("background", "foreground")


class Feature(NamedTuple):
    name: str
    sizes: tuple[Size, ...]
    arguments: tuple[str, ...] = BOTH
    settings: dict[str, Any] = {}  # noqa: RUF012
    reads: tuple[str, ...] = PICTURES
    """What the API's caller looks at; nothing if the API lacks the feature."""


def _method(name: str) -> Feature:
    return Feature(f"--method {name}", (TINY, FULL_HD), (*BOTH, "--method", name), {"method": name})


FEATURES = [
    Feature("defaults (sqrt-pcp)", (TINY, FULL_HD, UHD)),
    *map(_method, get_args(Method)[1:]),
    Feature("--exact", (TINY, SMALL), (*BOTH, "--exact"), {"exact": True}),
    Feature("--denoised", (TINY, FULL_HD), ("--denoised", "denoised.mp4"), reads=()),
    Feature("masks only", (TINY, FULL_HD, UHD), ("--mask", "mask.mkv"), reads=("mask",)),
    Feature("events only", (TINY, FULL_HD, UHD), ("--events", "events.csv"), reads=("boxes",)),
    Feature("--live", (TINY, FULL_HD), (*BOTH, "--live"), {"live": True}),
]
MATRICES = {
    "tall": ((1000, 30), (8000, 60)),
    "square": ((100, 100), (400, 400)),
    "wide": ((30, 1000), (60, 8000)),
}


class Bench(NamedTuple):
    args: argparse.Namespace
    scratch: Path

    def frames(self, size: Size) -> int:
        return 4 if self.args.quick else FRAMES[size]

    def clip(self, size: Size) -> Path:
        return inputs.rendered(self.args.work, size, self.frames(size))

    def label(self, size: Size) -> str:
        return "{}x{}, {}".format(*size, self.frames(size))

    def command(self, source: Path, arguments: Iterable[str]) -> float:
        placed = [self.scratch / word if "." in word else word for word in arguments]
        return run([*VIDRPCA, source, "--overwrite", *placed]).seconds

    def mog2(self, clip: Path) -> float:
        outputs = (self.scratch / name for name in BOTH[1:])
        return run(baseline("mog2_pipeline", clip, *outputs, *OUR_ENCODING)).seconds


def row(feature: str, case: str, command: tuple[float, ...], api: tuple[float, ...]) -> None:
    """Each tuple holds our seconds and then the peer's, as far as they exist."""
    print(f"{feature:<30} {case:<17} {_cell(*command):<24} {_cell(*api)}".rstrip(), flush=True)


def _cell(ours: float | None = None, peer: float | None = None) -> str:
    if ours is None:
        return ""
    return f"{ours:6.2f}" + (f" {peer:6.2f} {peer / ours:6.1f}×" if peer else "")


def separating(source: Path, reads: tuple[str, ...] = PICTURES, **settings: Any) -> float:
    results = map(attrgetter(*reads), vidrpca.separate(source, **settings))
    return seconds(lambda: deque(results, 0))


def subtracting(frames: Iterable[Array]) -> float:
    return seconds(lambda: deque(mog2_pipeline.subtract(frames), 0))


def videos(bench: Bench) -> None:
    peers = {
        size: (bench.mog2(clip), subtracting(mog2_pipeline.bgr_frames(str(clip))))
        for size in (TINY, SMALL, FULL_HD, UHD)
        if (clip := bench.clip(size))
    }
    for name, sizes, arguments, settings, reads in FEATURES:
        if reads:  # loads this feature's kernels, and caches them for the command
            separating(bench.clip(TINY), reads, end=0.2, **settings)
        for size in sizes:
            clip, (command_peer, api_peer) = bench.clip(size), peers[size]
            api = (separating(clip, reads, **settings), api_peer) if reads else ()
            row(name, bench.label(size), (bench.command(clip, arguments), command_peer), api)


def subtractor(bench: Bench) -> None:
    def applying(model: Any, frames: list[Array]) -> float:
        return seconds(lambda: deque(map(model.apply, frames), 0))

    applying(vidrpca.Subtractor(), inputs.decoded(bench.clip(TINY)))
    for size in (TINY, FULL_HD, UHD):
        frames = inputs.decoded(bench.clip(size))
        models = vidrpca.Subtractor(), cv2.createBackgroundSubtractorMOG2()
        row("Subtractor.apply", bench.label(size), (), tuple(applying(m, frames) for m in models))


def stills(bench: Bench) -> None:
    for size in (TINY, HD):
        scene, stem = inputs.busy_street(size, bench.frames(size)), bench.clip(size).stem
        folder = inputs.cached(bench.args.work / stem, partial(_write_pngs, scene.pictures()))
        stack = inputs.cached(folder.with_suffix(".tif"), partial(_write_tiff, scene.pictures()))
        for name, source, frames in (
            ("PNG folder", folder, (cv2.imread(str(path)) for path in sorted(folder.iterdir()))),
            ("16-bit TIFF stack", stack, _pages(stack)),
        ):
            separating(source, end=0.2)
            api = separating(source), subtracting(frames)
            row(name, bench.label(size), (bench.command(source, BOTH),), api)


def _write_pngs(pictures: Iterable[Array], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for index, picture in enumerate(pictures):
        cv2.imwrite(str(folder / f"{index:05}.png"), picture[..., ::-1])


def _write_tiff(pictures: Iterable[Array], path: Path) -> None:
    pages = np.stack([picture.sum(axis=2, dtype=np.uint16) for picture in pictures])
    tifffile.imwrite(path, pages + 8000, photometric="minisblack")  # as narrow as thermal data


def _pages(stack: Path) -> Iterator[Array]:
    """In the 8 bits that MOG2's thresholds are made for."""
    for page in tifffile.imread(stack):
        yield cv2.convertScaleAbs(page, alpha=1 / 3, beta=-8000 / 3)


def batches(bench: Bench) -> None:
    for size, count in ((TINY, 8), (HD, 2)):
        folder = bench.scratch / f"clips-{count}"
        recorder(bench.args.work, folder, count, size, bench.frames(size))
        ours = run(batch(folder, folder / "out")).seconds
        peer = sum(bench.mog2(clip) for clip in folder.glob("*.mp4"))
        row(f"batch of {count}", bench.label(size), (ours, peer), ())


def faces(bench: Bench) -> None:
    remove_shadows(_spoiled((200, 20)).astype(np.float32), FacesJob())
    for size in ((84, 96), (168, 192)):
        folder = bench.args.work / "face-{}x{}".format(*size)
        inputs.cached(folder, lambda new, size=size: write_subject(new, photographs(size=size)))
        matrix = vidrpca.load_faces(folder).matrix
        command = run([*VIDRPCA, "faces", folder, "--out", bench.scratch / folder.name]).seconds
        api = seconds(partial(remove_shadows, matrix, FacesJob())), _pyrpca(matrix)
        row("faces", "{}x{}, {}".format(*size, matrix.shape[1]), (command,), api)


def solvers(bench: Bench) -> None:
    _pyrpca(_spoiled((200, 20)))
    for method in get_args(Method):
        solve(method, _spoiled((200, 20)))
    for form, shapes in MATRICES.items():
        for shape in shapes[: 1 if bench.args.quick else None]:
            matrix = _spoiled(shape)
            peer = _pyrpca(matrix)
            for method in get_args(Method):
                ours = seconds(partial(solve, method, matrix))
                row(f"{method}, {form}", "{} × {}".format(*shape), (), (ours, peer))


def _spoiled(shape: Size) -> Array:
    """Rank 5, with a twentieth of the entries far off and a little noise."""
    rng = np.random.default_rng(0)
    low_rank = rng.normal(size=(shape[0], 5)) @ rng.normal(size=(5, shape[1]))
    return low_rank + rng.normal(size=shape) * np.where(rng.random(shape) < 0.05, 10, 0.01)


def _pyrpca(matrix: Array) -> float:
    return seconds(partial(pyrpca, matrix.astype(float)))


ROWS: dict[str, Callable[[Bench], None]] = {
    rows.__name__: rows for rows in (videos, subtractor, stills, batches, faces, solvers)
}


def main(argv: list[str]) -> None:
    parser = inputs.section_parser(__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    args = parser.parse_args(argv)
    precompile()
    heads = "  ours   peer  faster"
    print(f"{'':<48} {'command line, seconds':<24} API, seconds")
    print(f"{'feature':<30} {'size, frames':<17} {heads:<24} {heads}")
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.rows:
            ROWS[name](Bench(args, Path(scratch)))


if __name__ == "__main__":
    main(sys.argv[1:])
