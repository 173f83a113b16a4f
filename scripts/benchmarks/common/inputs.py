"""Makes inputs once, and keeps them in a work folder."""

import argparse
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import av

from tests.support.scenes import Scene, passers_by
from vidrpca.core.frames import Array

CAMERA_CRF = 23
"""Gives the rendered clips about the bit rate of a surveillance camera."""


def section_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder with labelled/, video/ and faces/")
    parser.add_argument(
        "--work", type=Path, default=Path("build/benchmarks"), help="where made inputs are kept"
    )
    parser.add_argument(
        "--quick", action="store_true", help="check that it runs; the figures then mean nothing"
    )
    return parser


def cached(path: Path, make: Callable[[Path], object]) -> Path:
    """The file or folder at `path`, made first if it is not there."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_name(f"unfinished-{path.name}")
        make(unfinished)
        unfinished.rename(path)
    return path


def busy_street(size: tuple[int, int], frames: int, seed: int = 7) -> Scene:
    seconds = frames / Scene.fps
    return Scene(size, seconds=seconds, actors=passers_by(-4, seconds + 4, 2, seed), seed=seed)


def rendered(work: Path, size: tuple[int, int], frames: int, seed: int = 7) -> Path:
    path = work / "street{}-{}x{}-{}.mp4".format(seed, *size, frames)
    return cached(path, lambda new: busy_street(size, frames, seed).write(new, CAMERA_CRF))


def remuxed(work: Path, video: Path, times: int = 1, frames: int | None = None) -> Path:
    """A video's first frames (all by default), so many times over, without encoding again."""

    def make(path: Path) -> None:
        with av.open(str(path), "w") as out:
            stream, offset = None, 0
            for _ in range(times):
                with av.open(str(video)) as source:
                    stream = stream or out.add_stream_from_template(source.streams.video[0])
                    packets = list(islice((p for p in source.demux(video=0) if p.size), frames))
                    length = max(p.pts + p.duration for p in packets) - packets[0].pts
                    for packet in packets:
                        packet.pts, packet.dts = packet.pts + offset, packet.dts + offset
                        packet.stream = stream
                        out.mux(packet)
                    offset += length

    return cached(work / f"{video.stem}-{frames or 'all'}x{times}.mp4", make)


def frame_count(video: Path) -> int:
    with av.open(str(video)) as container:
        return sum(packet.size > 0 for packet in container.demux(video=0))


def decoded(video: Path, pixel_format: str = "bgr24") -> list[Array]:
    with av.open(str(video)) as container:
        return [frame.to_ndarray(format=pixel_format) for frame in container.decode(video=0)]


def run_rows(doc: str | None, rows: Sequence[Callable[[Any], None]], argv: list[str]) -> None:
    """Run a section whose rows each take its parsed arguments; `--rows` chooses among them."""
    named, parser = {row.__name__: row for row in rows}, section_parser(doc)
    parser.add_argument("--rows", nargs="+", choices=named, default=list(named))
    args = parser.parse_args(argv)
    for name in args.rows:
        named[name](args)
