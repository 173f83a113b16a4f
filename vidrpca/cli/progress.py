"""The progress bar, which shows on a terminal only, and the lines above it."""

import sys
from typing import Any

from vidrpca.cli.console import say
from vidrpca.workers.orders import Notice


class ProgressBar:
    def __init__(self, quiet: bool, things: str | None = None) -> None:
        """Counts frames, or else `things` such as clips, with fractions of those in hand."""
        self._quiet, self._wanted = quiet, not quiet and sys.stderr.isatty()
        self._style: dict[str, Any] = {"unit": " frames"}
        if things:
            count = "{n:.1f}/{total} " + things + " [{elapsed}<{remaining}]"
            self._style = {"bar_format": "{l_bar}{bar}| " + count, "smoothing": 0}
        self._bar: Any = None

    def update(self, done: float, total: int | None) -> None:
        if not self._wanted:
            return
        if self._bar is None:
            from tqdm import tqdm

            self._bar = tqdm(total=total, dynamic_ncols=True, leave=False, **self._style)
        self._bar.total = total and max(total, done)  # a header may promise too few frames
        self._bar.update(done - self._bar.n)

    def say(self, message: str) -> None:
        """A remark, unless quiet."""
        if not self._quiet:
            self.warn(message)

    def notify(self, notice: Notice) -> None:
        if notice.is_warning:
            self.warn(f"warning: {notice.text}")
        else:
            self.say(notice.text)

    def warn(self, message: str) -> None:
        if self._bar is not None:
            self._bar.clear()
        say(message)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
