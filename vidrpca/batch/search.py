"""Finds the clips among files, folders and patterns, and names each one's results."""

import glob
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from vidrpca.batch.joined_digest import is_digest
from vidrpca.batch.plan import MARK, PHOTOS, Clip
from vidrpca.core.errors import VidrpcaError
from vidrpca.media.addresses import is_address, redact
from vidrpca.media.read.source import VIDEO_NAME
from vidrpca.media.read.stills.folder import IMAGE_SUFFIXES, TIFF_SUFFIXES
from vidrpca.media.read.tree import natural_key, walk
from vidrpca.media.write.files import is_our_frame

FEWEST_PHOTOS = 3
WILDCARD = re.compile(r"[*?[]")


@dataclass
class Found:
    clips: list[Clip]
    """In natural order. A folder that cannot be listed is among them, and fails as a clip does."""
    passed_over: list[Path]
    """Files without a video's extension."""


def find_clips(inputs: Sequence[str], out: Path, digest: Path | None = None) -> Found:
    """Names are relative to the inputs' common folder, so no two clips share one."""
    search = _Search(out.resolve())
    for text in inputs:
        search.add(text)
    search.paths = {
        path for path in search.paths if not (path.resolve() == digest and is_digest(path))
    }
    if not (search.paths or search.photos):
        where = "" if search.bases else " outside the output folder"
        raise VidrpcaError(f"no video files or photos{where} in {', '.join(inputs[:3])}")
    root = Path(os.path.commonpath(search.bases))
    names = {path.relative_to(root).as_posix(): path for path in search.paths}
    names |= {(path / PHOTOS).relative_to(root).as_posix(): path for path in search.photos}
    ordered = sorted(names, key=lambda name: [natural_key(part) for part in name.split("/")])
    clips = [
        Clip(name, names[name], *_stamp(search.photos.get(names[name], [names[name]])))
        for name in ordered
    ]
    return Found(clips, sorted(search.others - search.paths))


@dataclass
class _Search:
    out: Path
    bases: list[Path] = field(default_factory=list)
    paths: set[Path] = field(default_factory=set)
    others: set[Path] = field(default_factory=set)
    photos: dict[Path, list[Path]] = field(default_factory=dict)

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
            if photos := _photos([folder / name for name in names]):
                self.photos[folder] = photos
            for name in set(names) - {photo.name for photo in photos}:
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


def _photos(files: list[Path]) -> list[Path]:
    """A folder's images, if it is one of photos. A recorder's previews have their videos' names."""
    images = [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES]
    videos = {path.stem for path in files if VIDEO_NAME.fullmatch(path.name)}
    own = [p for p in images if p.stem not in videos and p.suffix.lower() not in TIFF_SUFFIXES]
    with suppress(OSError):
        if len(own) < FEWEST_PHOTOS or is_our_frame(own[0]):
            return []
    return images


def _stamp(files: list[Path]) -> tuple[int, int]:
    """Their total size, and the last change to any."""
    try:
        found = [path.stat() for path in files]
    except OSError:
        return 0, 0  # the worker that opens it names the cause
    return sum(status.st_size for status in found), max(status.st_mtime_ns for status in found)
