"""What runs on a Dask worker.

A task only supervises one of our own worker processes, so a clip that crashes takes no Dask worker
with it.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

from vidrpca import __version__
from vidrpca.batch.plan import Batch, Chain, News, Outcome, Progress
from vidrpca.batch.records import MARK
from vidrpca.batch.workers.pool import Crew, environment

PROGRESS_SECONDS = 1.0

_crew = Crew()
"""Used by all the Dask worker's threads."""


def check_worker(out: Path, clips: list[Path], version: str) -> str | None:
    """Why this worker cannot take part."""
    if version != __version__:
        return f"it has vidrpca {__version__}, not {version}"
    if not (out / MARK).exists():
        return f"it does not see the output folder {out}"
    if not os.access(out, os.W_OK):
        return f"it may not write in {out}"
    if clips and not any(os.access(clip, os.R_OK) for clip in clips):
        return f"it cannot read the clips, such as {str(clips[0])!a}"
    command = [
        sys.executable,
        "-P",
        "-c",
        f"import {__package__}.sequence, vidrpca.stream.separator",
    ]
    trial = subprocess.run(command, env=environment(), capture_output=True, text=True)
    cause = (trial.stderr.strip().splitlines() or [f"exit status {trial.returncode}"])[-1]
    return f"its install is broken ({cause})" if trial.returncode else None


def run_chain(chain: Chain, batch: Batch, topic: str) -> list[Outcome]:
    from distributed import get_client, get_worker

    worker = get_worker()
    key, outcomes = worker.get_current_task(), dict[str, Outcome]()
    told = asked = time.monotonic()
    wanted = True

    def report(name: str, share: float) -> None:
        worker.log_event(topic, (os.fsencode(name), share))  # Dask takes only valid Unicode as text

    def tell(news: News) -> None:
        nonlocal told
        if isinstance(news, Outcome):
            outcomes[news.clip.name] = news
            report(news.clip.name, 1.0)
        elif isinstance(news, Progress) and time.monotonic() > told + PROGRESS_SECONDS:
            told = time.monotonic()
            report(news.name, news.share)

    def stopped() -> bool:
        """Dask cannot stop a running task; its scheduler only forgets one whose client is gone."""
        nonlocal asked, wanted
        if wanted and time.monotonic() > asked + PROGRESS_SECONDS:
            asked = time.monotonic()
            wanted = key in get_client().processing([worker.address]).get(worker.address, ())
        return not wanted

    _crew.split(batch, chain, tell, stopped)
    return [outcomes.get(clip.name, Outcome(clip, error="it was cancelled")) for clip in chain]


def dismiss_idle() -> None:
    _crew.dismiss_idle()
