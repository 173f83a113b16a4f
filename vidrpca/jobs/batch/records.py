"""What a batch stores, so that another run can carry on from it."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from vidrpca.errors import VidrpcaError
from vidrpca.jobs.batch.plan import THUMBNAIL, Batch, Chain, Clip, Result
from vidrpca.jobs.files import write_file

FORMAT = 1
MARK = ".vidrpca-batch.json"
"""In the output folder: says that the results under it are a batch's, and may be replaced."""
RECORD = "record.json"
"""In a clip's folder: written last, so it vouches for all the rest."""


def claim(batch: Batch, names: Sequence[str]) -> None:
    """Make or take over the output folder, unless these names in it are someone else's."""
    mark, overwrite = batch.out / MARK, batch.template.overwrite
    if _read(mark):
        return
    if mark.exists() and not overwrite:
        raise VidrpcaError(f"{mark} is not in format {FORMAT}; use another folder, or --overwrite")
    for name in () if overwrite else names:
        if os.path.lexists(batch.out / name):
            raise VidrpcaError(f"{batch.out / name} exists; use another folder, or --overwrite")
    if batch.out.exists() and not batch.out.is_dir():
        raise VidrpcaError(f"{batch.out}: it exists and is not a folder")
    batch.out.mkdir(parents=True, exist_ok=True)
    _write(mark, {})


def keyed(batch: Batch, chains: list[Chain]) -> list[Chain]:
    """Give each clip its key. It covers the clips before it, which shaped its background."""
    job = batch.template
    regions = [Path(name).read_bytes() if os.path.isfile(name) else name for name in job.roi]  # noqa: PTH113
    settings = _digest(job.settings, job.reading, job.quality, regions)
    keyed_chains = []
    for chain in chains:
        key, clips = settings, []
        for clip in chain:
            key = _digest(key, clip.stamp)
            clips.append(replace(clip, key=key))
        keyed_chains.append(clips)
    return keyed_chains


def finished(batch: Batch, clip: Clip) -> Result | None:
    """The clip's result, if it is up to date and every wanted output is still whole."""
    result = _surviving(batch, clip)
    wanted = {*batch.files().values(), THUMBNAIL}
    return result if result and wanted <= result.files.keys() else None


def begin(batch: Batch, clip: Clip) -> dict[str, int]:
    """Prepare the clip's folder, and return the earlier outputs that stay valid."""
    folder = batch.out / clip.name
    old = _read(folder / RECORD)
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
    return earlier.files if earlier else {}


def save(batch: Batch, clip: Clip, result: Result) -> None:
    origin = {"source": str(clip.path), "stamp": clip.stamp, "key": clip.key}
    _write(batch.out / clip.name / RECORD, origin | {"result": asdict(result)})


def extent(path: Path) -> int | None:
    """A file's bytes or a folder's frames; None if it is gone."""
    try:
        return sum(1 for _ in path.glob("*.png")) if path.is_dir() else path.stat().st_size
    except OSError:
        return None


def _surviving(batch: Batch, clip: Clip) -> Result | None:
    """The stored result for this key, listing only the outputs that are as they were written."""
    folder = batch.out / clip.name
    record = _read(folder / RECORD)
    if not record or record.get("key") != clip.key:
        return None
    result = Result(**record["result"])
    whole = {name: size for name, size in result.files.items() if extent(folder / name) == size}
    return replace(result, files=whole)


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def _read(path: Path) -> dict[str, Any] | None:
    """None for a file that is missing, damaged or in another format."""
    try:
        stored = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    return stored if isinstance(stored, dict) and stored.get("format_version") == FORMAT else None


def _write(path: Path, fields: dict[str, Any]) -> None:
    write_file(path, json.dumps({"format_version": FORMAT} | fields).encode() + b"\n")
