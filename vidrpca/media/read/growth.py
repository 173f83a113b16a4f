"""Tells whether a file is still being written."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

RECENT_SECONDS = 120
"""A recorder may buffer its frames for about so long."""


class GrowthWatch:
    def __init__(self, path: Path) -> None:
        self._path, self._opened = path, path.stat()

    def has_grown(self) -> bool:
        with suppress(OSError):
            return self._path.stat().st_size != self._opened.st_size
        return False

    def has_writer(self) -> bool:
        """Whether another program on this machine holds it open for writing. Only Linux says."""
        if sys.platform != "linux" or time.time() - self._opened.st_mtime > RECENT_SECONDS:
            return False
        import psutil

        name = os.path.realpath(self._path)
        return any(
            file.path == name and file.mode != "r"
            for process in psutil.process_iter(["open_files"])
            if process.pid != os.getpid()
            for file in process.info["open_files"] or ()
        )
