"""What an output may replace: the one rule for videos, faces and batches."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from vidrpca.core.errors import VidrpcaError


class Protection:
    """Never an input, by whatever name or link, and anything else only with `overwrite`."""

    def __init__(self, overwrite: bool, inputs: Sequence[Path] = ()) -> None:
        self._overwrite, self._inputs = overwrite, inputs

    def check_file(self, path: Path) -> None:
        """Refuse a file that may not or cannot be written."""
        if not path.exists():
            return
        self.check_not_input(path)
        if not path.is_file():
            raise VidrpcaError(f"{path}: it exists and is not a regular file")
        self.check_free(path)
        if not os.access(path, os.W_OK):
            raise VidrpcaError(f"cannot write {path}: it is read-only")

    def check_folder(self, path: Path) -> None:
        """Refuse a folder that may not or cannot be written in. It need not exist."""
        if not path.exists():
            return
        if not path.is_dir():
            raise VidrpcaError(f"{path}: it exists and is not a folder")
        if not os.access(path, os.W_OK):
            raise VidrpcaError(f"cannot write in {path}: it is read-only")

    def check_free(self, path: Path) -> None:
        """Refuse a name that is taken, by a file or a folder."""
        if os.path.lexists(path):
            self.check_not_input(path)
            if not self._overwrite:
                raise VidrpcaError(f"{path} exists; use --overwrite to replace it")

    def check_not_input(self, path: Path) -> None:
        if path.exists() and _identity(path) in self._identities:
            raise VidrpcaError(f"{path} is an input, and is never replaced; name another output")

    @cached_property
    def _identities(self) -> set[tuple[int, int]]:
        return {_identity(path) for path in self._inputs if path.exists()}


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
