"""The progress bar of the commands that work through many things."""

from vidrpca.cli.console import ProgressBar, say


class CountingBar(ProgressBar):
    """Counts clips or subjects, with fractions of those in hand, and goes on after a failure."""

    def __init__(self, quiet: bool, things: str) -> None:
        super().__init__(quiet)
        self._format = f"{{l_bar}}{{bar}}| {{n:.1f}}/{{total}} {things} [{{elapsed}}<{{remaining}}]"

    def update(self, done: float, total: int | None) -> None:
        if self._wanted and self._bar is None:
            from tqdm import tqdm

            self._bar = tqdm(
                total=total, bar_format=self._format, smoothing=0, dynamic_ncols=True, leave=False
            )
        if self._bar is not None:
            self._bar.update(min(done, self._bar.total) - self._bar.n)

    def warn(self, message: str) -> None:
        """A line above the bar, even when quiet."""
        if self._bar is not None:
            self._bar.clear()
        say(message)
