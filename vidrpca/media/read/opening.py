"""Opens any input. Each reader is imported only when it is needed."""

import os
import re
import stat
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vidrpca.core.errors import VidrpcaError
from vidrpca.core.options import ReadOptions
from vidrpca.media.addresses import PIPE, is_address
from vidrpca.media.read.source import VIDEO_NAME, Source, check_choice

Input = str | os.PathLike[str] | Iterable[Any]

MOST_THREADS = 8
"""Each decoding thread holds pictures of its own, and more would outrun the other stages."""
PATTERN = re.compile(r"%[0-9]*d|[*?]|#{2,}|\[.+\]|\{.*\}")
NPY_MARK = b"\x93NUMPY"
TIFF_MARKS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def open_source(
    source: Input,
    *,
    threads: int = 2,
    stop: threading.Event | None = None,
    tapped: Sequence[str] = (),
    **options: Any,
) -> Source:
    """Open a file, a folder, an address, a camera device, "-" or an iterable of arrays.

    `options` are the fields of `ReadOptions`. Setting `stop` ends a live source, even a silent one.
    A video hands on its packets to each name that it is `tapped` for, and they must be taken.
    """
    chosen, threads = ReadOptions(**options), min(threads, MOST_THREADS)
    if not isinstance(source, str | os.PathLike):
        from vidrpca.media.read.stills.arrays import ArrayIterator, ArraySequence

        _has_no_choice("the input", chosen, "stream", "channel")
        if isinstance(source, Sequence | np.ndarray):
            return ArraySequence(source, chosen)
        return ArrayIterator(source, chosen)
    if is_live(source):
        from vidrpca.media.read.live.live_source import LiveSource

        _has_no_choice("a live source", chosen, "channel")
        return LiveSource(os.fspath(source), chosen, stop or threading.Event(), tapped)
    if not os.fspath(source):
        raise VidrpcaError("the input's name is empty")
    try:
        return _open_path(Path(source), chosen, threads, tapped)
    except OSError as error:
        if isinstance(error, FileNotFoundError) and (advice := _pattern_advice(Path(source))):
            raise VidrpcaError(f"{source}: {advice}") from error
        raise VidrpcaError(f"{source}: {error.strerror}") from error


def is_live(source: str | os.PathLike[str]) -> bool:
    """Whether it is an address, a pipe or a device."""
    if source == PIPE or is_address(source):
        return True
    try:
        mode = Path(source).stat().st_mode
    except OSError:
        return False
    return stat.S_ISFIFO(mode) or stat.S_ISCHR(mode)


def _open_path(path: Path, options: ReadOptions, threads: int, tapped: Sequence[str]) -> Source:
    if path.is_dir():
        from vidrpca.media.read.stills.folder import ImageFolder

        return ImageFolder(path, options, threads)
    with path.open("rb") as file:
        head = file.read(8)
    if head.startswith(TIFF_MARKS):
        from vidrpca.media.read.stills.stacks import TiffStack

        return TiffStack(path, options)
    if head.startswith(NPY_MARK):
        from vidrpca.media.read.stills.stacks import NpyStack

        _has_no_choice(str(path), options, "stream", "channel")
        return NpyStack(path, options)
    from vidrpca.media.read.video.video_file import VideoFile

    _has_no_choice(str(path), options, "channel")
    return VideoFile(path, options, threads, tapped)


def _has_no_choice(name: str, options: ReadOptions, *names: str) -> None:
    for option in names:
        check_choice(name, option, getattr(options, option), 1)


def _pattern_advice(path: Path) -> str | None:
    """For a name that FFmpeg, OpenCV or a shell would have taken for a series of files."""
    if not PATTERN.search(path.name):
        return None
    if VIDEO_NAME.fullmatch(path.name):
        return "no such file, and a pattern is not expanded; give it to vidrpca batch"
    return f"no such file, and a pattern is not expanded; name the images' folder, {path.parent}"
