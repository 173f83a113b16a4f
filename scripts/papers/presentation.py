"""Markdown tables and plots, and the command line that the experiments share."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import Any


def arguments(description: str | None, data: bool = False) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    if data:
        parser.add_argument("data", type=Path, help="the folder with faces/ and video/")
    parser.add_argument("--plots", type=Path, default=Path("docs/images"), help="where plots go")
    return parser.parse_args()


def table(header: Iterable[object], rows: Iterable[Iterable[object]]) -> None:
    header = list(header)
    for row in header, ["---"] * len(header), *rows:
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print("|", " | ".join(cells), "|")
    print(flush=True)


def panels(count: int) -> tuple[Any, list[Any]]:
    """A figure with so many plots side by side."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4.2 * count, 3.3), layout="constrained")
    return figure, list(figure.subplots(1, count, squeeze=False)[0])


def save(figure: Any, folder: Path, name: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    figure.savefig(folder / f"papers-{name}.png", dpi=90)
