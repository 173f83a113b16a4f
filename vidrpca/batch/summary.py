"""Writes a batch's tables and its page."""

from pathlib import Path

from vidrpca.batch.page.writing import write_page
from vidrpca.batch.plan import PHOTOS, Outcome
from vidrpca.outputs.small_files import as_path_cell, write_table

TABLE, PHOTO_TABLE, PAGE = "summary.csv", "photos.csv", "index.html"
COLUMNS = (
    *("path", "status", "duration", "activity", "events", "error", "warnings"),
    *("clock", "photos"),
)
PHOTO_COLUMNS = ("path", "time", "objects")


def write_summary(out: Path, outcomes: list[Outcome]) -> None:
    write_table(out / TABLE, COLUMNS, map(_row, outcomes))
    photos = [
        (as_path_cell(outcome.clip.name.removesuffix(PHOTOS) + name), time or "", objects)
        for outcome in outcomes
        for name, time, objects in (outcome.result.photos if outcome.result else ())
    ]
    if photos:
        write_table(out / PHOTO_TABLE, PHOTO_COLUMNS, photos)
    write_page(out / PAGE, outcomes)


def _row(outcome: Outcome) -> tuple[object, ...]:
    name, result = as_path_cell(outcome.clip.name), outcome.result
    if result is None:
        return name, outcome.status, "", "", "", outcome.error, "", "", ""
    figures = result.duration, round(result.activity, 4), len(result.events)
    messages = outcome.message * result.damaged, outcome.message
    photos = "; ".join(photo for photo, _, objects in result.photos if objects)
    return name, outcome.status, *figures, *messages, result.clock or "", photos
