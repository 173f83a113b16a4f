"""A run's warnings and its JSON report."""

import json
from dataclasses import asdict, replace

from vidrpca import __version__
from vidrpca.core.job import Summary, VideoJob
from vidrpca.core.runlog import RunLog
from vidrpca.core.settings import Settings
from vidrpca.media.read.source import Source

REPORT_FORMAT = 1
LISTED = 3
"""Times named in a warning; the report has them all."""


def run_warnings(source: Source, settings: Settings, log: RunLog) -> list[str]:
    """What the user should know of the input, the settings and the camera."""
    lines = source.warnings() + settings.unused() + log.notes
    if log.cuts:
        times = [f"{time:.1f} s" for time in log.cuts]
        lines.append(f"a new background starts after a cut or a new view at {_some(times)}")
    if log.camera_moves:
        spans = _spans(log.camera_moves)
        lines.append(f"the camera moves {spans}; tiny or very slow objects may be missed there")
    if log.unfollowed:
        spans = _spans(log.unfollowed)
        lines.append(f"the camera cannot be followed {spans}; no objects were looked for there")
    return lines


def _spans(spans: list[tuple[float, float]]) -> str:
    return _some([f"from {start:.1f} to {end:.1f} s" for start, end in spans])


def _some(items: list[str]) -> str:
    more = f" and {len(items) - LISTED} more" if len(items) > LISTED else ""
    return ", ".join(items[:LISTED]) + more


def report_text(job: VideoJob, settings: Settings, threads: int, summary: Summary) -> str:
    """The report as JSON. `settings` are those in effect."""
    log, reading = summary.log, asdict(summary.reading)
    del reading["notes"]  # they are among the warnings
    report = {
        "format_version": REPORT_FORMAT,
        "vidrpca": __version__,
        "input": summary.input,
        "outputs": summary.written,
        "settings": {
            **asdict(replace(settings, roi=job.roi)),
            **asdict(job.reading),
            **asdict(job.quality),
            **asdict(job.events),
            "ignore": job.ignore,
            "scene": job.scene and str(job.scene),
            "model": job.model and str(job.model),
            "segment": job.segment,
            "threads": threads,
        },
        "width": summary.width,
        "height": summary.height,
        "fps": summary.fps,
        "frames": summary.frames,
        "duration": round(summary.duration, 6),
        "clock": summary.clock_source,
        "parts": summary.parts,
        "partial": summary.partial,
        "warnings": summary.warnings,
        **reading,
        "seconds": {
            stage: round(seconds, 4)
            for stage, seconds in (dict(log.seconds) | {"total": summary.elapsed}).items()
        },
        "cuts": log.cuts,
        "camera_moves": [{"start": start, "end": end} for start, end in log.camera_moves],
        "unfollowed": [{"start": start, "end": end} for start, end in log.unfollowed],
        "outlier_frames": log.outlier_frames,
        "windows": [asdict(window) for window in log.windows],
    }
    return json.dumps(report, indent=1, default=lambda number: number.item()) + "\n"
