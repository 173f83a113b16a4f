"""What a batch stores, so that another run can carry on from it."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from vidrpca.batch.plan import CLIPS, THUMBNAIL, THUMBNAILS, Batch, Clip, Result
from vidrpca.core.errors import VidrpcaError
from vidrpca.outputs.protection import Protection
from vidrpca.outputs.small_files import write_file

MARK_FORMAT, RECORD_FORMAT = 1, 3
RECORD = "record.json"
"""In a clip's folder: written last, so it vouches for all the rest."""


def claim(batch: Batch, names: Sequence[str]) -> None:
    """Make or take over the output folder, unless these names in it are someone else's."""
    mark, overwrite = batch.mark, batch.template.overwrite
    if _read(mark, MARK_FORMAT):
        return
    if mark.exists() and not overwrite:
        raise VidrpcaError(
            f"{mark} is not in format {MARK_FORMAT}; use another folder, or --overwrite"
        )
    protection = Protection(overwrite)
    protection.check_folder(batch.out)
    for name in names:
        protection.check_free(batch.out / name)
    batch.out.mkdir(parents=True, exist_ok=True)
    _write(mark, MARK_FORMAT, {})


def finished(batch: Batch, clip: Clip) -> Result | None:
    """The clip's result, if it is up to date and every wanted output is still whole."""
    result = _surviving(batch, clip)
    if result is None:
        return None
    wanted = {*batch.files(clip).values(), THUMBNAIL}
    if CLIPS in wanted:
        wanted |= {f"{CLIPS}/{event.get('clip')}" for event in result.details}
    return result if wanted <= result.files.keys() else None


def begin(batch: Batch, clip: Clip) -> Result | None:
    """Prepare the clip's folder, and return the earlier result with the outputs that stay valid."""
    folder = batch.out / clip.name
    old = _record(folder, clip)
    if old and not batch.template.overwrite:
        source = old.get("source")
        if source != str(clip.path) and old.get("stamp") != clip.stamp:
            raise VidrpcaError(
                f"{folder} holds the results of {source}; use another folder, or --overwrite"
            )
    folder.mkdir(parents=True, exist_ok=True)
    earlier = _surviving(batch, clip)
    if not earlier:
        (folder / RECORD).unlink(missing_ok=True)  # it must never vouch for a mix of old and new
        _remove_events(folder, old)
    return earlier


def save(batch: Batch, clip: Clip, result: Result) -> None:
    origin = {"source": str(clip.path), "stamp": clip.stamp, "key": clip.key}
    _write(batch.out / clip.name / RECORD, RECORD_FORMAT, origin | {"result": asdict(result)})


def extent(path: Path) -> int | None:
    """A file's bytes or a folder's frames; None if it is gone."""
    try:
        return sum(1 for _ in path.glob("*.png")) if path.is_dir() else path.stat().st_size
    except OSError:
        return None


def _remove_events(folder: Path, record: dict[str, Any] | None) -> None:
    """Their files are named one by one, so new events would not replace them."""
    for name in record["result"]["files"] if record else ():
        if (path := folder / name).parent in (folder / CLIPS, folder / THUMBNAILS):
            path.unlink(missing_ok=True)


def _surviving(batch: Batch, clip: Clip) -> Result | None:
    """The stored result for this key, listing only the outputs that are as they were written."""
    folder = batch.out / clip.name
    record = _record(folder, clip)
    if not record or record.get("key") != clip.key:
        return None
    result = Result(**record["result"])
    whole = {name: size for name, size in result.files.items() if extent(folder / name) == size}
    return replace(result, files=whole)


def _record(folder: Path, clip: Clip) -> dict[str, Any] | None:
    """In the present format. Older ones lack what `Result` has defaults for.

    Format 1 also differs in how its key was made.
    """
    record = _read(folder / RECORD, 1, 2, RECORD_FORMAT)
    if record and record["format_version"] == 1:
        return record | {"key": clip.key if record.get("key") in clip.first_keys else None}
    return record


def _read(path: Path, *formats: int) -> dict[str, Any] | None:
    """None for a file that is missing, damaged or in another format."""
    try:
        stored = json.loads(path.read_bytes())
    except OSError, ValueError:
        return None
    return stored if isinstance(stored, dict) and stored.get("format_version") in formats else None


def _write(path: Path, format: int, fields: dict[str, Any]) -> None:
    write_file(path, json.dumps({"format_version": format} | fields).encode() + b"\n")
