"""Whether a job is split in parts, and where. The cuts never depend on the machine."""

import bisect
import math
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from vidrpca.core.job import VideoJob
from vidrpca.core.settings import stretch_for
from vidrpca.media.read.source import Source
from vidrpca.media.read.video.cursor import SeekPoint
from vidrpca.media.read.video.video_file import VideoFile
from vidrpca.outputs.destinations import Destination, destinations

SHORTEST_PART = 300.0
"""Seconds. Each part but the first pays for a warm-up."""
PIECE = 110.0
"""Seconds at most between the times near which pieces are cut."""
SETTLING = 60.0
"""Seconds from which a part's model is initialised, `absorb` before the part starts."""
SLOWEST = 5.0
"""Frames a second, below which those times are lengthened."""
EVEN_SHARE = 8
"""The number of parts is one that so many cores, or a half or a quarter as many, share evenly."""
ENCODED_IN_PIECES = ("background", "foreground", "mask", "denoised", "preview", "cutout", "erased")


@dataclass(frozen=True)
class Piece:
    """A stretch from one key frame to another, which is the most that a kill can lose."""

    name: str
    path: Path
    start: float
    end: float | None
    """None is the end of what the job reads."""
    size: int
    """How many frames it should have."""
    seek_points: tuple[SeekPoint, ...]
    """From `earliest` to its end, so that no worker reads the file up to there."""
    earliest: float
    """From when its warm-up or lead-in may read. Only the job's first piece has no room."""


Part = list[Piece]


def lengthened(seconds: float, fps: float) -> float:
    return stretch_for(seconds, fps / SLOWEST)


def cut_into_parts(job: VideoJob, source: Source) -> list[Part]:
    """There are none if the job is done in one pass."""
    fps, first = source.fps, source.first_time
    shortest = lengthened(SHORTEST_PART, fps)
    if not (isinstance(source, VideoFile) and _allows_parts(job, source)):
        return []
    if (source.expected_frames or math.inf) < 2 * shortest * fps:
        return []
    known = source.seek_points()
    points = known[max(bisect.bisect(known, first, key=lambda point: point.time) - 1, 0) :]
    if points[-1].number - points[0].number < 2 * shortest * fps:
        return []
    warm_up = job.settings.absorb_at(fps) + lengthened(SETTLING, fps)
    count = max(int((points[-1].time + 1 / fps - first + 1e-3) / max(shortest, warm_up)), 1)
    count -= count % min(1 << count.bit_length() - 1, EVEN_SHARE)
    times = [first, *(point.time for point in points[1:])]
    parts: list[Part] = []
    for start, end in pairwise(_cuts(times, 0, len(times) - 1, count)):
        pieces = math.ceil((times[end] - times[start]) / lengthened(PIECE, fps))
        parts.append([])
        for a, b in pairwise(_cuts(times, start, end, pieces)):
            earliest = max(times[a] - warm_up, first)
            since = max(bisect.bisect(times, earliest) - 1, 0)
            is_last = b == len(times) - 1
            piece = Piece(
                f"{len(parts)}-{len(parts[-1]) + 1}",
                source.files[0].absolute(),
                times[a],
                None if is_last else times[b],
                points[b].number - points[a].number,
                (known[0], *points[since : b + (not is_last)]),
                earliest,
            )
            parts[-1].append(piece)
    return parts if sum(map(len, parts)) > 1 else []


def is_encoded_in_pieces(destination: Destination) -> bool:
    return destination.kind in ENCODED_IN_PIECES


def _cuts(times: list[float], first: int, last: int, count: int) -> list[int]:
    """Places in `times` that divide a stretch into about `count` equal ones."""
    length = (times[last] - times[first]) / count
    inner = (bisect.bisect(times, times[first] + n * length) - 1 for n in range(1, count))
    return sorted({first, *inner, last})


def _allows_parts(job: VideoJob, source: Source) -> bool:
    settings = job.settings
    # A skim would spend half of its time on the frames around the borders.
    if job.one_pass or job.segment or job.scene or job.model or job.reading.skim:
        return False
    if settings.exact or settings.live or settings.freeze:
        return False
    # Measurements are shown and analysed in a range that each part would choose anew.
    return source.format.layout.white is not None and _can_be_joined(destinations(job))


def _can_be_joined(outputs: list[Destination]) -> bool:
    for output in outputs:
        if is_encoded_in_pieces(output):
            # WebM keeps alpha beside its packets.
            is_plain = (output.kind, output.path.suffix.lower()) != ("cutout", ".webm")
            if not (output.form == "video" and is_plain):
                return False
        elif output.form == "pipe" or output.kind in ("annotated", "still", "save_model"):
            return False
    return bool(outputs)
