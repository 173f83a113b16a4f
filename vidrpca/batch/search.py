"""Finds the clips among files, folders and patterns, and names each one's results."""

import glob
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from vidrpca.batch.plan import Clip
from vidrpca.batch.records import MARK
from vidrpca.core.errors import VidrpcaError
from vidrpca.media.addresses import is_address, redact
from vidrpca.media.read.source import VIDEO_NAME
from vidrpca.media.read.tree import natural_key, walk

WILDCARD = re.compile(r"[*?[]")


@dataclass
class Found:
    clips: list[Clip]
    """In natural order. A folder that cannot be listed is among them, and fails as a clip does."""
    passed_over: list[Path]
    """Files without a video's extension."""


def find_clips(inputs: Sequence[str], out: Path) -> Found:
    """Names are relative to the inputs' common folder, so no two clips share one."""
    search = _Search(out.resolve())
    for text in inputs:
        search.add(text)
    if not search.paths:
        where = "" if search.bases else " outside the output folder"
        raise VidrpcaError(f"no video files{where} in {', '.join(inputs[:3])}")
    root = Path(os.path.commonpath(search.bases))
    names = {path.relative_to(root).as_posix(): path for path in search.paths}
    ordered = sorted(names, key=lambda name: [natural_key(part) for part in name.split("/")])
    clips = [Clip(name, names[name], *_stamp(names[name])) for name in ordered]
    return Found(clips, sorted(search.others - search.paths))


@dataclass
class _Search:
    out: Path
    bases: list[Path] = field(default_factory=list)
    paths: set[Path] = field(default_factory=set)
    others: set[Path] = field(default_factory=set)

    def add(self, text: str) -> None:
        """What exists is taken as it is, whatever characters its name has."""
        if is_address(text):
            raise VidrpcaError(f"{redact(text)}: a batch takes files, not live sources")
        if os.path.lexists(text):
            path = _absolute(text)
            base, matches, any_name = path if path.is_dir() else path.parent, [path], True
        else:
            fixed = takewhile(lambda part: not WILDCARD.search(part), Path(text).parts)
            base = _absolute(Path(*fixed))
            matches = [_absolute(match) for match in glob.glob(text, recursive=True)]  # noqa: PTH207
            any_name = bool(Path(text).suffix) and not WILDCARD.search(Path(text).suffix)
            if not matches:
                cause = "nothing matches" if WILDCARD.search(text) else "no such file or folder"
                raise VidrpcaError(f"{text}: {cause}")
            matches = [match for match in matches if not self._among_results(match, base)]
        matches = [match for match in matches if not match.resolve().is_relative_to(self.out)]
        if matches:
            self.bases.append(base)
        for match in matches:
            if match.is_dir():
                self._add_folder(match)
            else:
                self._add_file(match, any_name)

    def _add_folder(self, root: Path) -> None:
        def unlisted(error: OSError) -> None:
            if Path(error.filename) == root:
                raise VidrpcaError(f"{root}: {error.strerror}") from error
            self.paths.add(Path(error.filename))

        for folder, names in walk(root, self._holds_results, unlisted):
            for name in names:
                self._add_file(folder / name, any_name=False)

    def _add_file(self, path: Path, any_name: bool) -> None:
        (self.paths if any_name or VIDEO_NAME.fullmatch(path.name) else self.others).add(path)

    def _holds_results(self, folder: Path) -> bool:
        """Whether it is the output folder of this batch or of an earlier one."""
        return folder.resolve() == self.out or os.path.exists(folder / MARK)  # noqa: PTH110

    def _among_results(self, match: Path, base: Path) -> bool:
        below_base = takewhile(lambda path: path != base, [match, *match.parents])
        return any(os.path.exists(path / MARK) for path in below_base)  # noqa: PTH110


def _absolute(name: str | Path) -> Path:
    """A link keeps its own name, unless `..` follows it."""
    parts = Path(name).absolute().parts
    after = max((place + 1 for place, part in enumerate(parts) if part == ".."), default=1)
    return Path(*parts[:after]).resolve().joinpath(*parts[after:])


def _stamp(path: Path) -> tuple[int, int]:
    try:
        status = path.stat()
    except OSError:
        return 0, 0  # the worker that opens it names the cause
    return status.st_size, status.st_mtime_ns
