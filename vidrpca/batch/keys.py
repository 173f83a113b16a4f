"""Each clip's key: a digest of all that its results depend on."""

import hashlib
import json
import os
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from vidrpca.batch.plan import Batch, ClipSequence

FORMAT_1_TEXT = (
    "(Settings(method={method!a}, sigma={sigma!a}, exact={exact!a}, tol={tol!a}, "
    "device={device!a}, window={window!a}, live={live!a}, delay={delay!a}, "
    "foreground={foreground!a}, sensitivity={sensitivity!a}, min_area={min_area!a}, "
    "absorb={absorb!a}, roi={roi!a}), ReadOptions(start={start!a}, end={end!a}, scale={scale!a}, "
    "fps={fps!a}, timeout={timeout!a}), Quality(crf={crf!a}, preset={preset!a}), {regions!a})"
)
"""What the keys in records of format 1 are digests of."""


def keyed(batch: Batch, sequences: list[ClipSequence]) -> list[ClipSequence]:
    """Give each clip its key. It covers the clips before it, which shaped its background.

    Only settings that differ from their defaults count, so a new one leaves all keys as they are.
    """
    job = batch.template
    groups = job.settings, job.reading, job.quality, job.events
    values = {f.name: getattr(group, f.name) for group in groups for f in fields(group)}
    defaults = {f.name: f.default for group in groups for f in fields(group)}
    changed = {name: value for name, value in values.items() if value != defaults[name]}
    regions = _contents(job.roi)
    if job.ignore:
        changed["ignore"] = [_digest(ascii(region)) for region in _contents(job.ignore)]
    named = changed | {"roi": [_digest(ascii(region)) for region in regions]}
    texts = [json.dumps(named, sort_keys=True), *_format_1_texts(values, changed, regions)]
    keyed_sequences = []
    for sequence in sequences:
        keys, clips = list(map(_digest, texts)), []
        for clip in sequence:
            keys = [_digest(ascii((key, clip.stamp))) for key in keys]
            clips.append(replace(clip, key=keys[0], first_keys=tuple(keys[1:])))
        keyed_sequences.append(clips)
    return keyed_sequences


def _contents(regions: tuple[str, ...]) -> list[bytes | str]:
    return [Path(name).read_bytes() if os.path.isfile(name) else name for name in regions]  # noqa: PTH113


def _format_1_texts(values: dict[str, Any], changed: dict[str, Any], regions: object) -> list[str]:
    if any(f"{{{name}!a}}" not in FORMAT_1_TEXT for name in changed):
        return []
    values = values | {"absorb": values["absorb"] or 180.0}
    foregrounds = [values["foreground"]]
    if values["exact"]:  # it wrote the sparse part, whichever was asked for
        foregrounds = ["objects", "sparse"] * (values["foreground"] == "sparse")
    return [
        FORMAT_1_TEXT.format_map(values | {"foreground": kind, "regions": regions})
        for kind in foregrounds
    ]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
