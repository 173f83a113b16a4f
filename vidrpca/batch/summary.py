"""Writes a batch's table and its page."""

import json
import os
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote

from vidrpca.batch.plan import THUMBNAIL, Clip, Outcome, Result
from vidrpca.outputs.small_files import as_path_cell, relative_or_absolute, write_file, write_table

TABLE, PAGE = "summary.csv", "index.html"
COLUMNS = ("path", "status", "duration", "activity", "events", "error", "warnings")
PLAYED = (".mp4", ".mov", ".mkv", ".webm")
VIEWS = ("foreground", "preview", "input", "background", "denoised")
"""The page plays the first of these that a clip has."""


def write_summary(out: Path, outcomes: list[Outcome]) -> None:
    write_table(out / TABLE, COLUMNS, map(_row, outcomes))
    # With every "<" escaped, no name can end the script element that holds the data.
    entries = [_entry(out, outcome) for outcome in outcomes]
    data = json.dumps(entries, separators=(",", ":")).replace("<", "\\u003c")
    page = files(__package__).joinpath("page.html").read_text("utf-8")
    write_file(out / PAGE, page.replace("/*CLIPS*/", data).encode())


def _row(outcome: Outcome) -> tuple[object, ...]:
    figures: tuple[object, ...] = ("", "", "")
    if result := outcome.result:
        figures = (result.duration, round(result.activity, 4), len(result.events))
    error = "" if outcome.status == "ok" else _message(outcome)
    warnings = _message(outcome) if outcome.result else ""
    return as_path_cell(outcome.clip.name), outcome.status, *figures, error, warnings


def _message(outcome: Outcome) -> str:
    return "; ".join(outcome.result.warnings) if outcome.result else outcome.error


def _entry(out: Path, outcome: Outcome) -> dict[str, Any]:
    name = outcome.clip.name
    entry = {"name": name, "status": outcome.status, "message": _message(outcome)}
    if not (result := outcome.result):
        return entry
    return entry | {
        "start": result.start,
        "duration": result.duration,
        "activity": round(result.activity, 4),
        "events": result.events,
        "timeline": [share or 0 for share in result.timeline],
        "thumbnail": _url(f"{name}/{THUMBNAIL}"),
        "views": _views(out, outcome.clip, result),
    }


def _views(out: Path, clip: Clip, result: Result) -> list[dict[str, Any]]:
    """The videos that the page can play. `start` is the input's time at the first frame."""
    urls = {Path(f).stem: _url(f"{clip.name}/{f}") for f in result.files if f.endswith(PLAYED)}
    way = relative_or_absolute(clip.path, out)
    urls["input"] = clip.path.as_uri() if Path(way).is_absolute() else _url(way)
    return [
        {"name": view, "url": urls[view], "start": 0 if view == "input" else result.start}
        for view in VIEWS
        if view in urls
    ]


def _url(path: str) -> str:
    return quote(os.fsencode(path.replace(os.sep, "/")))
