"""A batch's digest: the events of all its clips' digests, in the order of their clock times."""

import math
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from vidrpca.batch.plan import DIGEST, Batch, Outcome
from vidrpca.core.errors import VidrpcaError
from vidrpca.media.read.video.containers import open_file
from vidrpca.outputs.events.digest import JOINED_TAGS, join_digests
from vidrpca.outputs.output import writing
from vidrpca.outputs.protection import Protection
from vidrpca.outputs.staging import StagedFile


def is_digest(path: Path) -> bool:
    """Whether a batch wrote it, so that it is no input and may be replaced."""
    with suppress(OSError, VidrpcaError):
        if path.is_file():
            with path.open("rb") as file, open_file(path, file) as container:
                return JOINED_TAGS.items() <= container.metadata.items()
    return False


def check_digest(batch: Batch, inputs: list[Path]) -> None:
    if (path := batch.digest) is None:
        return
    if path.suffix.lower() != ".mp4":
        raise VidrpcaError(f"{path}: a batch's digest must end in .mp4")
    if not (path.parent.is_dir() or path.parent == batch.out):
        raise VidrpcaError(f"cannot write {path}: its folder does not exist")
    _protection(batch, path, inputs).check_file(path)


def write_digest(batch: Batch, path: Path, outcomes: list[Outcome]) -> None:
    """Events with no clock time come last, in the order of their clips."""
    parts = []
    for outcome in outcomes:
        events = outcome.result.details if outcome.result else []
        bounds = [*(event["digest_start"] for event in events), math.inf]
        for number, event in enumerate(events):
            time = datetime.fromisoformat(event["time"]).timestamp() if event["time"] else math.inf
            part = batch.out / outcome.clip.name / DIGEST, bounds[number], bounds[number + 1]
            parts.append((time, part))
    parts.sort(key=lambda part: part[0])
    with writing(str(path)):
        staged = StagedFile(path, _protection(batch, path, []))
        try:
            join_digests(staged.file, [part for _, part in parts])
            staged.seal()
            staged.commit()
        finally:
            staged.discard()


def _protection(batch: Batch, path: Path, inputs: list[Path]) -> Protection:
    return Protection(batch.template.overwrite or is_digest(path), inputs)
