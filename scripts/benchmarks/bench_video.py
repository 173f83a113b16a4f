"""The main job's speed, memory, picture quality and file sizes, each beside its peer and target.

Times are wall times of whole processes, unless a row says otherwise. Needs Linux, and 6 GB of
memory for the rows that hold a whole clip.
"""

import argparse
import math
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

import vidrpca
from scripts import baselines
from scripts.benchmarks.common import inputs
from scripts.benchmarks.common.figures import at_least, at_most, holds, show
from scripts.benchmarks.common.measure import (
    OUR_ENCODING,
    VIDRPCA,
    Command,
    Run,
    baseline,
    median_run,
    medians,
    precompile,
    run,
    seconds,
)
from vidrpca.core.frames import Array
from vidrpca.media.formats import to_picture
from vidrpca.media.read.opening import open_source

PUBLIC = {
    "240p": "labelled/highway.mp4",
    "720p": "video/junction_720p.mp4",
    "1080p": "video/plaza_1080p.mp4",
}
RENDERED = {"4K": (3840, 2160), "a tenth of 4K": (1214, 684)}
RENDERED_FRAMES = 150
HD = ("720p", "1080p")
PSNR_STEP = 7
"""PSNR is taken on every so many frames."""
SUBSENSE_FRAMES = {"240p": 1700, "720p": 25}
WARM_UP_CALLS = 25


@dataclass
class Bench:
    """Finds the clips, and remembers each run, since several rows share them."""

    args: argparse.Namespace
    scratch: Path
    runs: dict[tuple[str, ...], Run] = field(default_factory=dict)

    @property
    def repeats(self) -> int:
        """For the rows that lie close to their targets."""
        return 1 if self.args.quick else 5

    def clip(self, name: str) -> Path:
        work, quick = self.args.work, self.args.quick
        if name in RENDERED:
            return inputs.rendered(work, RENDERED[name], 4 if quick else RENDERED_FRAMES)
        path = self.args.data / PUBLIC[name]
        return inputs.remuxed(work, path, frames=30) if quick else path

    def outputs(self, maker: str, clip: Path) -> list[Path]:
        return [self.scratch / f"{maker}-{clip.stem}-{layer}.mp4" for layer in ("bg", "fg")]

    def once(self, command: Command) -> Run:
        key = tuple(map(str, command))
        if key not in self.runs:
            self.runs[key] = run(command)
        return self.runs[key]

    def main_job(self, clip: Path, maker: str = "ours") -> Command:
        return [*VIDRPCA, clip, "--overwrite", "--out", *self.outputs(maker, clip)]

    def ours(self, name: str) -> Run:
        return self.once(self.main_job(self.clip(name)))

    def only(self, option: str, output: str, clip: Path) -> Run:
        return self.once([*VIDRPCA, clip, "--overwrite", option, self.scratch / output])


def speed(bench: Bench) -> None:
    for name, target in (("240p", 2.5), ("720p", 5), ("1080p", 7), ("4K", 2.5)):
        clip = bench.clip(name)
        mog2 = baseline("mog2_pipeline", clip, *bench.outputs("mog2", clip), *OUR_ENCODING)
        both = partial(run, bench.main_job(clip)), partial(run, mog2)
        ours, peer = medians(bench.repeats if name == "240p" else 1, *both)
        _faster(f"Main job against the MOG2 pipeline, {name}", ours, peer, target)


def limit(bench: Bench) -> None:
    clip, ours = bench.clip("1080p"), bench.ours("1080p").seconds
    floor = float(run(baseline("codecs_alone", clip, *bench.outputs("floor", clip))).stdout)
    detail = f"{ours:.2f} s against {floor:.2f} s, which encodes unchanged backgrounds too"
    at_most("Time against decoding and encoding alone, 1080p", ours / floor, 1.5, detail=detail)


def events(bench: Bench) -> None:
    for name in HD:
        figure, clip = f"Events only against DVR-Scan, {name}", bench.clip(name)
        ours = bench.only("--events", "events.csv", clip)
        if bench.args.dvr_scan:
            _faster(figure, ours, run([bench.args.dvr_scan, "-i", clip, "--scan-only"]), 2)
        else:
            show(figure, "no peer", detail=f"{ours.seconds:.2f} s; give --dvr-scan")


def masks(bench: Bench) -> None:
    for name, frames in SUBSENSE_FRAMES.items():
        figure, clip = f"Masks a second against SuBSENSE, {name}", bench.clip(name)
        ours = inputs.frame_count(clip) / bench.only("--mask", "mask.mkv", clip).seconds
        if not bench.args.pybgs:
            show(figure, "no peer", detail=f"{ours:.0f}; give --pybgs")
            continue
        script = Path(baselines.__file__).with_name("subsense.py")
        peer = float(run([bench.args.pybgs, script, clip, str(frames)]).stdout.split()[-1])
        detail = f"{ours:.0f} (whole process) against {peer:.1f} (its apply alone)"
        at_least(figure, ours / peer, 30, detail=detail)
        calls = _apply_times(_subtractor(), inputs.decoded(clip)[:frames])[1:]
        rate = len(calls) / sum(calls)
        at_least("  apply against apply, on the same frames", rate / peer, 30, detail=f"{rate:.0f}")


def subtractor(bench: Bench) -> None:
    for name, target in (("160×120", 1), ("240p", 2), ("720p", 2), ("1080p", 6)):
        frames = inputs.decoded(bench.clip(name if name in PUBLIC else "240p"))
        if name not in PUBLIC:
            frames = [cv2.resize(f, (160, 120), interpolation=cv2.INTER_AREA) for f in frames]
        models = _subtractor(), cv2.createBackgroundSubtractorMOG2()
        ours, peer = (_apply_times(model, frames) for model in models)
        detail = f"{1000 * np.mean(ours):.1f} ms against {1000 * np.mean(peer):.1f} ms a frame"
        at_least(
            f"Subtractor.apply against MOG2's, {name}", sum(peer) / sum(ours), target, "×", detail
        )
        if name == "720p":
            at_most(
                "  its longest call after warm-up", 1000 * max(ours[WARM_UP_CALLS:]), 100, " ms"
            )


def cores(bench: Bench) -> None:
    def side_by_side(clip: Path) -> Run:
        jobs = [bench.main_job(clip, f"core{core}") for core in range(2)]
        with ThreadPoolExecutor(2) as pool:
            return max(pool.map(run, jobs, ([0], [1])))

    for name in HD:
        clip = bench.clip(name)
        pinned = (partial(run, bench.main_job(clip), range(count)) for count in (1, 2))
        one, two, pair = medians(bench.repeats, *pinned, partial(side_by_side, clip))
        _faster(f"Two cores against one, {name}", two, one, 1.7)
        ceiling = f"{2 * one.seconds / pair.seconds:.2f}×"
        show("  the machine's limit: two jobs, a core each", ceiling)
    long = bench.main_job(inputs.remuxed(bench.args.work, bench.clip("720p"), times=5))
    _faster("The same on 720p five times over", run(long, range(2)), run(long, range(1)), 1.7)


def length(bench: Bench) -> None:
    short = bench.ours("1080p")
    long = run(bench.main_job(inputs.remuxed(bench.args.work, bench.clip("1080p"), times=10)))
    at_most("Peak memory, 1080p", short.gigabytes, 1.5, " GB")
    growth = long.gigabytes / short.gigabytes
    at_most("Ten times the frames: memory", growth, 1.1, detail=f"{long.gigabytes:.2f} GB")
    _slower("Ten times the frames: time", long, short, 10.5)


def pixels(bench: Bench) -> None:
    _slower("Ten times the pixels: time", bench.ours("4K"), bench.ours("a tenth of 4K"), 10.5)
    at_most("Peak memory, 4K", bench.ours("4K").gigabytes, 4, " GB")


def start_up(bench: Bench) -> None:
    job = bench.main_job(inputs.rendered(bench.args.work, (640, 360), 50))
    at_most("--help, median of 5", median_run([*VIDRPCA, "--help"], 5).seconds, 0.2, " s")
    at_most("A two-second 360p clip, median of 3", median_run(job, 3).seconds, 1.5, " s")
    first = run(job, env={"NUMBA_CACHE_DIR": str(bench.scratch / "no-kernels-yet")})
    at_most("The same on the very first run", first.seconds, 8, " s")
    holds("  it says why", "compiling" in first.stderr.lower())


def psnr(bench: Bench) -> None:
    for name in "240p", *HD:
        bench.ours(name)
        clip = bench.clip(name)
        background, foreground = _psnr(clip, *bench.outputs("ours", clip))
        at_least(f"RGB PSNR of the background, {name}", background, 42, " dB")
        at_least(f"RGB PSNR of the foreground inside the mask, {name}", foreground, 35, " dB")


def size(bench: Bench) -> None:
    for name in HD:
        bench.ours(name)
        clip = bench.clip(name)
        files = bench.outputs("ours", clip), bench.outputs("veryfast", clip)
        run(baseline("mog2_pipeline", clip, *files[1], "--preset", "veryfast", "--crf", "20"))
        ours, peer = (sum(path.stat().st_size for path in pair) / 1e6 for pair in files)
        figure = f"Outputs' size against MOG2's at veryfast, CRF 20, {name}"
        at_most(figure, ours / peer, 1, detail=f"{ours:.2f} MB against {peer:.2f} MB")
        at_most("  longest time between key frames", max(map(_key_gap, files[0])), 10, " s")


def _subtractor() -> vidrpca.Subtractor:
    """A new one, with the kernels loaded, which is start-up and not `apply`."""
    _apply_times(vidrpca.Subtractor(), list(inputs.busy_street((320, 180), 75).pictures()))
    return vidrpca.Subtractor()


def _apply_times(model: Any, frames: list[Array]) -> list[float]:
    return [seconds(partial(model.apply, frame)) for frame in frames]


def _faster(figure: str, ours: Run, peer: Run, target: float) -> None:
    detail = f"{ours.seconds:.2f} s against {peer.seconds:.2f} s"
    at_least(figure, peer.seconds / ours.seconds, target, detail=detail)


def _slower(figure: str, large: Run, small: Run, target: float) -> None:
    detail = f"{large.seconds:.2f} s against {small.seconds:.2f} s"
    at_most(figure, large.seconds / small.seconds, target, detail=detail)


def _psnr(clip: Path, background: Path, foreground: Path) -> list[float]:
    """Of the encoded files against the same layers from the API, which loses nothing."""
    squares, samples = np.zeros(2), np.zeros(2)
    with open_source(background) as bg, open_source(foreground) as fg:
        together = zip(vidrpca.separate(clip), bg, fg, strict=True)
        for index, (exact, bg_frame, fg_frame) in enumerate(together):
            if index % PSNR_STEP:
                continue
            inside = (exact.mask > 0).astype(np.uint8)
            squares += (
                cv2.norm(exact.background, to_picture(bg_frame.planes, bg.format), cv2.NORM_L2SQR),
                cv2.norm(
                    exact.foreground, to_picture(fg_frame.planes, fg.format), cv2.NORM_L2SQR, inside
                ),
            )
            samples += 3 * inside.size, 3 * np.count_nonzero(inside)
    return [10 * math.log10(255**2 / error) for error in squares / samples]


def _key_gap(video: Path) -> float:
    with av.open(str(video)) as container:
        packets = [packet for packet in container.demux(video=0) if packet.size]
        marks = [p.pts for p in packets if p.is_keyframe] + [max(p.pts for p in packets)]
        return float(max(b - a for a, b in pairwise(marks)) * packets[0].time_base)


_ROWS = (speed, limit, events, masks, subtractor, cores, length, pixels, start_up, psnr, size)
ROWS: dict[str, Callable[[Bench], None]] = {row.__name__.replace("_", "-"): row for row in _ROWS}


def main(argv: list[str]) -> None:
    parser = inputs.section_parser(__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--dvr-scan", metavar="PROGRAM", help="DVR-Scan's dvr-scan command")
    parser.add_argument("--pybgs", metavar="PYTHON", help="a Python that has pybgs and OpenCV")
    args = parser.parse_args(argv)
    precompile()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(args, Path(scratch))
        run(bench.main_job(inputs.rendered(args.work, (640, 360), 50)))  # caches the kernels
        for row in args.rows:
            ROWS[row](bench)


if __name__ == "__main__":
    main(sys.argv[1:])
