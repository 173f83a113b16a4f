"""Puts the page's parts and the clips' results into one file."""

import json
import os
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote

from vidrpca.batch.plan import CLIPS, SCENE, THUMBNAIL, THUMBNAILS, Outcome, Result
from vidrpca.core.clocks import CLOCK_SOURCES
from vidrpca.outputs.small_files import relative_or_absolute, write_file

SCRIPTS = ("common.js", "player.js", "regions.js", "lists.js")
VIEWS = ("annotated", "foreground", "preview", "background", "denoised")
PLAYED = (".mp4", ".mov", ".mkv", ".webm")


def write_page(path: Path, outcomes: list[Outcome]) -> None:
    def part(name: str) -> str:
        return files(__package__).joinpath(name).read_text("utf-8")

    page = part("page.html").replace("/*STYLE*/", part("page.css"))
    page = page.replace("/*SCRIPT*/", "".join(map(part, SCRIPTS)))
    entries = [_entry(path.parent, outcome) for outcome in outcomes]
    # With every "<" escaped, no name can end the script element that holds the data.
    data = json.dumps(entries, separators=(",", ":")).replace("<", "\\u003c")
    write_file(path, page.replace("/*CLIPS*/", data).encode())


def _entry(out: Path, outcome: Outcome) -> dict[str, Any]:
    """Addresses are relative to `folder`, but for `input`."""
    clip = outcome.clip
    entry = {"name": clip.name, "status": outcome.status, "message": outcome.message}
    if not (result := outcome.result):
        return entry
    way = relative_or_absolute(clip.path, out)
    videos = {Path(name).stem: name for name in result.files if name.endswith(PLAYED)}
    return entry | {
        "folder": _url(clip.name),
        "input": clip.path.as_uri() if Path(way).is_absolute() else _url(way),
        "video": result.video,
        "start": result.start,
        "duration": result.duration,
        "size": result.size,
        "clock": CLOCK_SOURCES.get(result.clock or ""),
        "photos": len(result.photos),
        "timeline": [share or 0 for share in result.timeline],
        "thumbnail": THUMBNAIL,
        "scene": SCENE if SCENE in result.files else None,
        "views": {view: videos[view] for view in VIEWS if view in videos},
        "events": [_event(result, number) for number in range(len(result.events))],
    }


def _event(result: Result, number: int) -> dict[str, Any]:
    start, end = result.events[number]
    event: dict[str, Any] = {"start": start, "end": end}
    details = result.details[number] if result.details else {}
    event |= {key: details[key] for key in ("time", "box", "position") if details.get(key)}
    if (name := f"{THUMBNAILS}/{number + 1}.jpg") in result.files:
        event["thumbnail"] = name
    if (name := f"{CLIPS}/{details.get('clip')}") in result.files:
        event |= {"file": _url(name), "fileStart": details["clip_start"]}
    if photos := details.get("photos"):
        event["photos"] = [[photo, _url(photo)] for photo in photos]
    return event


def _url(path: str) -> str:
    return quote(os.fsencode(path.replace(os.sep, "/")))
