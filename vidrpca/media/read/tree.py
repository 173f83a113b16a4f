"""Searches a folder in depth, in natural order."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts `2.png` before `10.png`."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], name


def walk(
    root: Path, skip: Callable[[Path], bool], on_error: Callable[[OSError], None]
) -> Iterator[tuple[Path, list[str]]]:
    """Each folder and its files' names, in natural order, without what is hidden or skipped.

    Links to folders are followed, but no folder is visited twice.
    """
    seen = set()
    for name, folders, files in os.walk(root, onerror=on_error, followlinks=True):
        folder = Path(name)
        if (real := folder.resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = [child for child in _visible(folders) if not skip(folder / child)]
        yield folder, _visible(files)


def _visible(names: list[str]) -> list[str]:
    return sorted((name for name in names if name[0] != "."), key=natural_key)
