"""A worker's job: split a part's pieces in order, each from the model of the one before."""

import time
from collections import deque
from contextlib import closing
from itertools import takewhile
from typing import Any

from vidrpca.core.errors import explain_failure
from vidrpca.core.runlog import ReadLog, RunLog
from vidrpca.core.stored import State
from vidrpca.jobs.parts.cuts import Part, Piece
from vidrpca.jobs.parts.journal import Row, record_of, row_of
from vidrpca.jobs.parts.overlap import WithOverlap
from vidrpca.jobs.parts.renumbering import COMPARED
from vidrpca.jobs.parts.store import PartsOrder, PieceStore, needs_masks
from vidrpca.jobs.pipeline import Pipeline
from vidrpca.jobs.recorder import Recorder
from vidrpca.jobs.runtime import library_threads, watching_kernels
from vidrpca.media.read.source import NothingInRange
from vidrpca.media.read.video.video_file import VideoFile
from vidrpca.media.write.pieces import PieceWriter
from vidrpca.outputs.destinations import layers_of
from vidrpca.stream.prior import Prior
from vidrpca.stream.separator import Separator
from vidrpca.workers.orders import COMPILING, Progress, Reply, Send

PROGRESS_SECONDS = 0.2


def split_sequence(order: PartsOrder, part: Part, send: Send) -> None:
    """A run that is resumed and one that is not both read each model back, and so agree."""
    store = order.stores[part[0].path]
    done = len(list(takewhile(store.record, part)))
    while 0 < done < len(part) and not store.model(part[done - 1]):
        done -= 1
    error = ""
    for place, piece in enumerate(part):
        if place >= done and not error:
            try:
                model = store.model(part[place - 1]) if place else None
                record, model = _split(store, piece, model, order.threads, send)
                store.save(piece, record, None if piece is part[-1] else model)
                if place:
                    store.drop_model(part[place - 1])
            except Exception as failure:
                error = explain_failure(failure)
        send(Reply(piece, None if error else True, error))


def _split(
    store: PieceStore, piece: Piece, model: State | None, threads: int, send: Send
) -> tuple[dict[str, Any], State | None]:
    job, log, masks = store.job_for(piece), RunLog(), needs_masks(store.job)
    lead_in, rows, said = deque[Row](maxlen=COMPARED), list[Row](), 0.0
    try:
        source = VideoFile(piece.path, job.reading, threads, seek_points=list(piece.seek_points))
    except NothingInRange:  # all of it is damaged
        for path in store.videos(piece).values():
            path.write_bytes(b"")
        return record_of([], None, log, ReadLog(lost_frames=piece.size)), None
    with (
        library_threads(job.settings, threads),
        watching_kernels(lambda: send(COMPILING)),
        closing(Pipeline(source, job.settings, log, threaded=threads > 1)) as pipeline,
    ):
        # A model does not hold a camera's move that is under way.
        is_carried = bool(model and not model["is_away"])
        frames = WithOverlap(pipeline, source, piece, warm_up=not model, lead_in=not is_carried)
        prior = Prior("a part's model", model=model, is_continued=True)
        separator = Separator(
            job.settings, layers_of(store.job)[0], prior=prior, shown_from=piece.start
        )
        recorder = Recorder(job, source, log, threads)
        recorder.write_videos_with(lambda kind, *target: PieceWriter(*target), encodes=True)
        try:
            following = frames.following()
            for split in separator.run(frames, log, threaded=threads > 1, following=following):
                if split.frame.time >= piece.start:
                    recorder.put(split)
                    rows.append(row_of(split, masks=masks))
                elif split.frame.stamp:
                    lead_in.append(row_of(split, masks=False))
                if time.monotonic() > said + PROGRESS_SECONDS:
                    recorder.check()
                    send(Progress(piece.name, min(recorder.frames / piece.size, 1)))
                    said = time.monotonic()
            recorder.halt(patient=lambda: True)
            recorder.check()
            recorder.commit(partial=False)
        finally:
            recorder.halt(patient=lambda: True)
            recorder.discard()
    if piece.start > piece.earliest or not store.job.reading.start:
        source.count_losses(piece.size, len(rows))
    record = record_of(rows, None if is_carried else list(lead_in), log, source.final_log())
    return record, separator.state()
