"""Has a long file's parts split, and gives their splits in order as the pieces are finished."""

import math
import threading
from collections.abc import Callable, Generator
from functools import partial
from itertools import chain
from typing import Any, BinaryIO

from vidrpca.core.errors import VidrpcaError
from vidrpca.core.frames import Split
from vidrpca.core.machine import available_cores
from vidrpca.core.runlog import ReadLog, RunLog
from vidrpca.jobs.parts.cuts import Part, Piece
from vidrpca.jobs.parts.journal import logs_of, split_of
from vidrpca.jobs.parts.renumbering import Renumbering
from vidrpca.jobs.parts.store import PartsOrder, PieceStore
from vidrpca.jobs.threads import Task
from vidrpca.media.read.source import Source
from vidrpca.media.write.pieces import JoinedWriter
from vidrpca.media.write.track import Track
from vidrpca.workers.cluster import run_on_cluster
from vidrpca.workers.local import jobs_in_memory, run_locally
from vidrpca.workers.orders import Message, Notice, Progress, Reply

POLL_SECONDS = 0.05
PACKETS_AHEAD = 5.0
"""Seconds by which the input's packets are read before their frames' splits are given."""


class Joiner:
    """The workers start at once. Any thread may close it, which ends them and the splits."""

    def __init__(
        self, store: PieceStore, parts: list[Part], source: Source, notify: Callable[[Notice], None]
    ) -> None:
        self._store, self._source, self._notify = store, source, notify
        self.parts, self._pieces = len(parts), list(chain(*parts))
        self._shares = {piece.name: float(bool(store.record(piece))) for piece in self._pieces}
        self._notices, self._error, self._stop = set[Notice](), "", threading.Event()
        self.is_complete = False
        """Whether all splits have been given."""
        if 0 < self.done < self.total:
            notify(
                Notice(f"carrying on from an earlier run, which did {self.done / self.total:.0%}")
            )
        left = [part for part in parts if not all(self._shares[piece.name] for piece in part)]
        self._task = Task("parts", partial(self._dispatch, left))

    @property
    def total(self) -> int:
        """In frames, as `done` is."""
        return sum(piece.size for piece in self._pieces)

    @property
    def done(self) -> int:
        return round(sum(piece.size * self._shares[piece.name] for piece in self._pieces))

    def open_video(self, kind: str, file: BinaryIO, muxer: str, track: Track) -> JoinedWriter:
        pieces = (self._store.videos(piece)[kind] for piece in self._pieces)
        return JoinedWriter(file, muxer, track, pieces)

    def splits(self, log: RunLog) -> Generator[Split]:
        """They have no pictures."""
        source, renumbering = self._source, Renumbering()
        offset = source.first_stamp - source.first_time
        restored = partial(split_of, layout=source.format.layout, stamp_offset=offset)
        source.log = ReadLog(notes=source.log.notes)  # the first piece has read the same
        for piece in self._pieces:
            if (record := self._await(piece)) is None:
                return
            splits, (learnt, read) = list(map(restored, record["rows"])), logs_of(record)
            source.log.extend(read)
            if not splits:
                continue
            frames = range(splits[0].frame.index, splits[-1].frame.index + 1)
            log.extend(learnt, (piece.start, piece.end or math.inf), frames)
            if record["lead_in"] is not None:
                renumbering.start_part(map(restored, record["lead_in"]))
            for split in splits:
                source.pass_packets(split.frame.time + PACKETS_AHEAD)
                renumbering.apply(split)
                yield split
        self.is_complete = True

    def close(self) -> None:
        self._stop.set()
        self._task.join()
        if not any(map(self._store.record, self._pieces)):
            self._store.remove()

    def _dispatch(self, parts: list[Part]) -> None:
        store, format = self._store, self._source.format
        stores = {self._pieces[0].path: store}
        if parts and store.job.scheduler:
            order = PartsOrder(stores, store.job.threads or 1)
            run_on_cluster(order, parts, store.job.scheduler, self._hear, self._stop)
        elif parts:
            cores = store.job.threads or available_cores()
            fitting = jobs_in_memory(store.job.settings, format.width * format.height)
            jobs = min(cores, len(parts), max(int(fitting * store.job.memory_share), 1))
            run_locally(PartsOrder(stores, cores // jobs), parts, jobs, self._hear, self._stop)

    def _hear(self, message: Message) -> None:
        if isinstance(message, Progress):
            self._shares[message.name] = max(message.share, self._shares[message.name])
        elif isinstance(message, Reply):
            self._error = self._error or message.error
            self._shares[message.clip.name] = 1.0
        elif message not in self._notices:
            self._notices.add(message)
            self._notify(message)

    def _await(self, piece: Piece) -> dict[str, Any] | None:
        """None once it is closed."""
        while True:
            was_busy = self._task.is_alive()
            if record := self._store.record(piece):
                return record
            self._task.check()
            if self._stop.is_set():
                return None
            if self._error or not was_busy:
                raise VidrpcaError(self._error or f"{self._store.folder}: a finished part is gone")
            self._task.join(POLL_SECONDS)
