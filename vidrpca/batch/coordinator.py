"""Runs a batch: finds what is left to do, has it done, and sums it all up."""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from vidrpca.batch import records
from vidrpca.batch.dispatch import dispatch
from vidrpca.batch.joined_digest import check_digest, write_digest
from vidrpca.batch.keys import keyed
from vidrpca.batch.plan import Batch, Clip, ClipSequence, Outcome
from vidrpca.batch.search import find_clips
from vidrpca.batch.summary import PAGE, PHOTO_TABLE, TABLE, write_summary
from vidrpca.core.clocks import given_time
from vidrpca.core.errors import VidrpcaError
from vidrpca.jobs.roi import parse_regions, region_mask
from vidrpca.media.formats import MAX_SIDE
from vidrpca.workers.orders import Message, Notice, Progress, Reply


@dataclass(frozen=True)
class BatchSummary:
    outcomes: list[Outcome]
    reused: int
    """Clips that an earlier run had finished."""


def run_batch(
    batch: Batch,
    inputs: Sequence[str],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    stop: threading.Event | None = None,
    progress: Callable[[float, int], None] = lambda done, total: None,
    on_message: Callable[[Outcome | Notice], None] = lambda message: None,
) -> BatchSummary:
    """Split every clip that is not finished, and write the summary, even after a stop or an error.

    `progress` gets the clips done, with fractions, and the clips to do. `on_message` gets each new
    outcome and notice once. Both are called on any thread, but never on two at a time.
    """
    job = batch.template
    if job.roi or job.ignore:  # a mistake in them would fail every clip in turn
        for region in parse_regions(job.roi, job.ignore):
            region_mask([region._replace(is_ignored=False)], MAX_SIDE, MAX_SIDE, scale=1)
    found = find_clips(inputs, batch.out, batch.digest)
    if len(found.clips) > 1 and given_time(job.reading.clock):
        raise VidrpcaError("one --clock time cannot suit several clips; give a pattern with %")
    check_digest(batch, [clip.path for clip in found.clips])
    sequences = keyed(batch, _sequences(found.clips, batch.continuous))
    records.claim(batch, [TABLE, PAGE, PHOTO_TABLE, *(clip.name for clip in found.clips)])
    ledger = _Outcomes(
        batch, [clip for sequence in sequences for clip in sequence], progress, on_message
    )
    if found.passed_over:
        ledger.send(_passed_over(found.passed_over))
    left = [
        sequence for sequence in sequences if any(clip.name in ledger.shares for clip in sequence)
    ]
    left.sort(
        key=lambda sequence: -sum(clip.size for clip in sequence)
    )  # no long one is left till last
    try:
        if left:
            dispatch(batch, left, jobs, scheduler, ledger.send, stop or threading.Event())
    finally:
        outcomes = [ledger.outcomes[clip.name] for clip in found.clips]
        write_summary(batch.out, outcomes)
    if batch.digest and not any(outcome.status == "pending" for outcome in outcomes):
        write_digest(batch, batch.digest, outcomes)
    return BatchSummary(outcomes, len(outcomes) - len(ledger.shares))


def _sequences(clips: list[Clip], continuous: bool) -> list[ClipSequence]:
    sequences = defaultdict(list)
    for clip in clips:
        sequences[clip.path.parent if continuous and not clip.is_photos else clip.path].append(clip)
    return list(sequences.values())


def _passed_over(paths: list[Path]) -> Notice:
    kinds = Counter(path.suffix.lower() or "no extension" for path in paths).most_common(5)
    listed = ", ".join(f"{count} {suffix}" for suffix, count in kinds)
    return Notice(f"passed over files without a video's extension: {listed}")


class _Outcomes:
    """Every clip's outcome so far, gathered from all workers."""

    def __init__(
        self,
        batch: Batch,
        clips: list[Clip],
        progress: Callable[[float, int], None],
        on_message: Callable[[Outcome | Notice], None],
    ) -> None:
        self.outcomes = {clip.name: Outcome(clip, records.finished(batch, clip)) for clip in clips}
        self.shares = {name: 0.0 for name, outcome in self.outcomes.items() if not outcome.result}
        """How much is done of each clip that this run has to split."""
        self._progress, self._on_message = progress, on_message
        self._done = 0.0
        self._notices: set[Notice] = set()
        self._lock = threading.Lock()

    def send(self, message: Message) -> None:
        with self._lock:
            if isinstance(message, Progress):
                self._advance(message.name, message.share)
            elif isinstance(message, Reply):
                if self.outcomes[message.clip.name].status == "pending":
                    outcome = self.outcomes[message.clip.name] = Outcome(**vars(message))
                    self._advance(message.clip.name, 1.0)
                    self._on_message(outcome)
            elif message not in self._notices:
                self._notices.add(message)
                self._on_message(message)

    def _advance(self, name: str, share: float) -> None:
        if name in self.shares and share >= self.shares[name]:
            self._done += share - self.shares[name]
            self.shares[name] = share
            self._progress(min(self._done, len(self.shares)), len(self.shares))
