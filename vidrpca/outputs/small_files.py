"""Writes small files and tables, whole or not at all."""

import csv
import io
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from vidrpca.core.errors import VidrpcaError
from vidrpca.media.write.files import write_all
from vidrpca.outputs.protection import Protection
from vidrpca.outputs.staging import StagedFile

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", " ")


def write_file(path: Path, data: bytes, durable: bool = True) -> None:
    """Replace `path` with the data. Only if `durable` is the disk waited for."""
    staged = None
    try:
        staged = StagedFile(path, Protection(overwrite=True))
        write_all(staged.file, data)
        if durable:
            staged.seal()
        staged.file.close()
        staged.commit()
    except OSError as error:
        raise VidrpcaError(f"cannot write {path}: {error.strerror}") from error
    finally:
        if staged:
            staged.discard()


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A CSV file in which no text becomes a formula in a spreadsheet."""
    text = io.StringIO()
    table = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    table.writerows([_as_text(cell, "'") for cell in row] for row in [columns, *rows])
    write_file(path, text.getvalue().encode(errors="backslashreplace"))


def relative_or_absolute(path: Path, start: Path | str = os.curdir) -> str:
    """On Windows no relative path leads to another drive."""
    try:
        return os.path.relpath(path, start)
    except ValueError:
        return os.fspath(path)


def as_path_cell(path: str) -> object:
    """A relative path that is no formula, and still names its file."""
    return _as_text(path, "./")


def _as_text(cell: object, prefix: str) -> object:
    return prefix + cell if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell
