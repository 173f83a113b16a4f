"""A piece's splits, less their pictures, and its logs, as plain data."""

from base64 import b64decode, b64encode
from dataclasses import astuple, fields
from datetime import datetime
from typing import Any

import numpy as np

from vidrpca.core.frames import Box, Frame, Layout, Split, TrackedObject
from vidrpca.core.runlog import ReadLog, RunLog, WindowRecord

Row = list[Any]
_MEASURES = [field.name for field in fields(TrackedObject) if field.name != "mask"]


def row_of(split: Split, *, masks: bool) -> Row:
    frame = split.frame
    assert frame.stamp is not None
    clock = frame.clock and frame.clock.isoformat()
    objects = [
        [
            *(getattr(o, name) for name in _MEASURES),
            masks and b64encode(np.packbits(o.mask)).decode(),
        ]
        for o in split.objects()
    ]
    return [
        *(frame.index, frame.time, frame.stamp[1], clock, frame.position),
        *(split.boxes, split.coverage, list(split.identities.items()), objects),
    ]


def split_of(row: Row, layout: Layout, stamp_offset: float) -> Split:
    index, time, length, clock, position, boxes, coverage, identities, objects = row
    clock, stamp = clock and datetime.fromisoformat(clock), (time + stamp_offset, length)
    return Split(
        Frame((), layout, index, time, stamp, clock, position),
        tuple(Box(*box) for box in boxes),
        coverage,
        identities={id: Box(*box) for id, box in identities},
        objects=lambda: tuple(map(_object, objects)),
    )


def record_of(
    rows: list[Row], lead_in: list[Row] | None, log: RunLog, reading: ReadLog
) -> dict[str, Any]:
    """With no `lead_in`, the identities are those of the piece before."""
    logged = vars(log) | {"windows": list(map(astuple, log.windows))}
    return {"rows": rows, "lead_in": lead_in, "log": logged, "reading": vars(reading)}


def logs_of(record: dict[str, Any]) -> tuple[RunLog, ReadLog]:
    windows = [WindowRecord(*window) for window in record["log"]["windows"]]
    return RunLog(**record["log"] | {"windows": windows}), ReadLog(**record["reading"])


def _object(row: Row) -> TrackedObject:
    measures, packed = dict(zip(_MEASURES, row, strict=False)), row[-1]
    shape = (measures["height"], measures["width"]) if packed else (0, 0)
    bits = np.unpackbits(
        np.frombuffer(b64decode(packed or ""), np.uint8), count=shape[0] * shape[1]
    )
    return TrackedObject(**measures, mask=bits.view(bool).reshape(shape))
