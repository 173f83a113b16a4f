"""Outputs are written under another name, and get their own only when they are complete."""

import os
import re
import secrets
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

from vidrpca.core.errors import VidrpcaError
from vidrpca.media.write.files import is_our_frame
from vidrpca.outputs.protection import Protection

FRAME_NAME = re.compile(r"[0-9]{6,}\.png")


def partial_name(path: Path) -> Path:
    """`bg.partial.mp4`, or the first of `bg.partial-2.mp4` and so on that is free."""
    tags = ("partial" if number == 1 else f"partial-{number}" for number in count(1))
    names = (path.with_name(f"{path.stem}.{tag}{path.suffix}") for tag in tags)
    return next(name for name in names if not os.path.lexists(name))


def hidden_name(path: Path) -> Path:
    """Always the same, so that a run clears away what a killed one left, and short enough."""
    return path.with_name(
        f".vidrpca-{zlib.crc32(os.fsencode(path.name)):08x}-{path.name[-40:]}.part"
    )


def _take_over(hidden: Path) -> Path:
    """A new name for a hidden folder, after clearing away those of other runs, live or killed.

    Each is renamed first, so that a live run loses it at once and never commits a part of it.
    """

    def fresh() -> Path:
        return hidden.with_name(f"{hidden.name}-{secrets.token_hex(4)}")

    for other in list(hidden.parent.iterdir()):
        if other.name.startswith(hidden.name):
            with suppress(OSError):
                shutil.rmtree(other.rename(fresh()))
    return fresh()


class InUse(VidrpcaError):
    """A finished recording cannot get its name, as on Windows while a player has it open."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is complete, but keeps that name: another program has it open")
        self.path = path


def _rename(staged: Path, target: Path, visible: bool) -> None:
    try:
        staged.replace(target)
    except PermissionError as error:
        if visible:
            raise InUse(staged) from error
        raise


def _stamps(files: Iterable[Path]) -> dict[str, tuple[int, int]]:
    return {path.name: (s.st_size, s.st_mtime_ns) for path in files for s in [path.stat()]}


class StagedFile:
    """`visible` stages it under its partial name, where it outlives a crash or a failure."""

    def __init__(self, path: Path, protection: Protection, visible: bool = False) -> None:
        self.path, self._protection, self._visible = path, protection, visible
        self._target = path.resolve()  # a link is written through, not replaced
        self._protection.check_file(self.path)
        self._staged = partial_name(self._target) if visible else hidden_name(self._target)
        self._staged.unlink(missing_ok=True)
        self.file: BinaryIO = self._staged.open("xb", buffering=0)
        self._identity = os.fstat(self.file.fileno())

    def seal(self) -> None:
        """A full disk may show only when the data really reach it."""
        os.fsync(self.file.fileno())
        self._identity = os.fstat(self.file.fileno())
        self.file.close()

    def commit(self, partial: bool = False) -> Path:
        if not self._is_ours():
            raise VidrpcaError(f"{self.path}: another run is writing it")
        if partial:
            return self._staged if self._visible else self._staged.rename(partial_name(self.path))
        self._protection.check_file(self.path)
        _rename(self._staged, self._target, self._visible)
        return self.path

    def discard(self) -> None:
        with suppress(OSError):
            self.file.close()
        with suppress(OSError):
            if self._is_ours() and not (self._visible and self._staged.stat().st_size):
                self._staged.unlink()

    def _is_ours(self) -> bool:
        return self._staged.exists() and os.path.samestat(self._identity, self._staged.stat())


class StagedFolder:
    """A folder of numbered frames. It may hold other files, which are left as they are."""

    def __init__(self, path: Path, protection: Protection, visible: bool = False) -> None:
        self.path, self._protection, self._visible = path, protection, visible
        self._target = target = path.resolve()
        self._old_frames()
        # Inside an existing folder, which may be a mount or have a read-only parent.
        beside = target / "frames" if target.is_dir() else target
        self.folder = partial_name(beside) if visible else _take_over(hidden_name(beside))
        self.folder.mkdir()
        self._beside = beside

    def write(self, name: str, data: bytes) -> None:
        with self._watching():
            (self.folder / name).write_bytes(data)

    def seal(self) -> None:
        pass

    def commit(self, partial: bool = False) -> Path:
        with self._watching():
            if partial:
                keep = self._visible
                return self.folder if keep else self.folder.rename(partial_name(self._beside))
            if not self._target.exists():
                _rename(self.folder, self._target, self._visible)
                return self.path
            ours = _stamps(self.folder.iterdir())
            for old in self._old_frames():
                old.unlink()
            for name in ours:
                (self.folder / name).replace(self._target / name)
            self.folder.rmdir()
            if _stamps(self._numbered_files()) != ours:  # two runs ended at the same moment
                raise FileNotFoundError
        return self.path

    @contextmanager
    def _watching(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError as error:
            raise VidrpcaError(f"{self.path}: another run is writing it") from error

    def discard(self) -> None:
        if self._visible:
            with suppress(OSError):
                self.folder.rmdir()  # only if there is no frame in it
        else:
            shutil.rmtree(self.folder, ignore_errors=True)

    def _old_frames(self) -> list[Path]:
        """The frames that will be replaced; raises if any may not be."""
        self._protection.check_not_input(self.path)
        self._protection.check_folder(self.path)
        frames = list(self._numbered_files())
        for frame in frames:
            if not is_our_frame(frame):
                raise VidrpcaError(f"{frame} is not a frame that vidrpca wrote; use another folder")
        if frames:
            self._protection.check_free(self.path)
        return frames

    def _numbered_files(self) -> Iterator[Path]:
        if self._target.is_dir():
            yield from (path for path in self._target.iterdir() if FRAME_NAME.fullmatch(path.name))


class StandardOutput:
    """Has nothing to stage."""

    def __init__(self, *, is_text: bool = False) -> None:
        if os.isatty(1) and not is_text:
            raise VidrpcaError("standard output is a terminal: pipe the video into a program")
        self.file: BinaryIO = open(1, "wb", buffering=0, closefd=False)  # noqa: SIM115

    def seal(self) -> None:
        pass

    def commit(self, partial: bool = False) -> None:
        pass

    def discard(self) -> None:
        pass
