"""`vidrpca batch INPUT... --out DIR`: split many clips, and show which ones to watch."""

import argparse
import os
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from vidrpca.batch.plan import FORMATS, PICTURES, Batch, Outcome
from vidrpca.cli import arguments
from vidrpca.cli.config import parse_with_config
from vidrpca.cli.console import Stop, say
from vidrpca.cli.progress import ProgressBar
from vidrpca.core.job import VideoJob, check_skimmable
from vidrpca.core.options import EventOptions, Quality, ReadOptions
from vidrpca.core.settings import Settings
from vidrpca.workers.orders import Notice

DESCRIPTION = """\
Split many clips. Each gets a folder under DIR, in a mirror of the input tree.
DIR/summary.csv and DIR/index.html show what happened, and when.
Run it again to do only what is missing or has changed."""

EXAMPLES = """\
examples:
  vidrpca batch recorder --out results
  vidrpca batch recorder --out results --events-only
  vidrpca batch "recorder/**/gate-*.mp4" --out results --write foreground,mask --continuous
  vidrpca batch /mnt/clips --out /mnt/results --scheduler tcp://scheduler.example:8786"""

KINDS = (*PICTURES, "clips", "tracks", "report")


def build_parser() -> argparse.ArgumentParser:
    parser = arguments.Parser(
        prog="vidrpca batch",
        usage="vidrpca batch INPUT... --out DIR [options]",
        description=DESCRIPTION,
        epilog=EXAMPLES,
    )
    add = parser.add_argument
    add("inputs", nargs="*", metavar="INPUT", help="files, folders (searched in depth), patterns")
    add("-q", "--quiet", action="store_true", help="print only warnings and errors")
    add(
        "--continuous",
        action="store_true",
        help="each folder is one camera's recording: carry the background from clip to clip",
    )
    add("--live", action="store_true", help="use only the past, as for a camera")
    add("--delay", type=arguments.seconds, metavar="TIME", help="how far --live may look ahead")
    arguments.add_config_option(parser)
    _add_output_options(parser)
    _add_worker_options(parser)
    arguments.add_reading_options(parser)
    arguments.add_object_options(parser)
    arguments.add_event_options(parser)
    arguments.add_solver_options(parser)
    arguments.add_encoder_options(parser)
    return parser


def _add_output_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("outputs")
    group.add_argument("--out", metavar="DIR", help="where the results go")
    choice = group.add_mutually_exclusive_group()
    choice.add_argument(
        "--write",
        type=_kinds,
        default=Batch.kinds,
        metavar="KIND,...",
        help=f"any of {', '.join(KINDS)} (default {','.join(Batch.kinds)})",
    )
    choice.add_argument(
        "--events-only",
        dest="write",
        action="store_const",
        const=(),
        help="write only the summary, events and thumbnails; faster",
    )
    group.add_argument("--digest", metavar="PATH", help="one .mp4 of all the clips' events")
    group.add_argument(
        "--format", choices=FORMATS, default=Batch.format, help="of pictures (default %(default)s)"
    )
    group.add_argument(
        "--overwrite", action="store_true", help="replace files that are not these clips' results"
    )


def _add_worker_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("workers")
    place = group.add_mutually_exclusive_group()
    place.add_argument(
        "--jobs",
        type=arguments.count,
        metavar="N",
        help="clips at a time (default: what the cores and memory allow)",
    )
    place.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on a Dask cluster that sees the same files"
    )
    group.add_argument(
        "--threads",
        type=arguments.count,
        metavar="N",
        help="cores for each clip (default: an equal share; 1 on a cluster)",
    )


def _kinds(text: str) -> tuple[str, ...]:
    kinds = [kind.strip() for kind in text.split(",")]
    for kind in kinds:
        if kind not in KINDS:
            raise argparse.ArgumentTypeError(f"{kind!r} is not one of {', '.join(KINDS)}")
    return tuple(kind for kind in KINDS if kind in kinds)


def batch_from(args: argparse.Namespace) -> Batch:
    template = VideoJob(
        "",
        settings=arguments.from_args(Settings, args),
        reading=arguments.from_args(ReadOptions, args),
        quality=arguments.from_args(Quality, args),
        roi=_regions(args.roi),
        overwrite=args.overwrite,
        threads=args.threads,
        ignore=_regions(args.ignore),
        events=arguments.from_args(EventOptions, args),
    )
    out, digest = Path(args.out).resolve(), Path(args.digest).resolve() if args.digest else None
    kinds = ("clips",) if args.skim and args.write is Batch.kinds else args.write
    if args.skim:
        check_skimmable(kinds)
    return Batch(out, template, kinds, args.format, args.continuous, digest)


def _regions(regions: list[str]) -> tuple[str, ...]:
    """A cluster's workers have other working folders."""
    return tuple(os.path.realpath(r) if os.path.lexists(r) else r for r in regions)


def main(argv: list[str]) -> int:
    parser = build_parser()
    args = parse_with_config(parser, argv, "inputs")
    if args.out is None:
        parser.error("the following arguments are required: --out")
    batch, stop, started = batch_from(args), Stop(), time.perf_counter()
    with stop.on_signals(), closing(ProgressBar(args.quiet, "clips")) as bar:
        from vidrpca.batch.coordinator import run_batch
        from vidrpca.batch.summary import PAGE

        def on_message(message: Outcome | Notice) -> None:
            if isinstance(message, Notice):
                bar.notify(message)
            elif message.result is None:
                where = f" (tried on {', '.join(message.workers)})" * bool(message.workers)
                bar.warn(f"failed: {message.clip.name}: {message.error}{where}")
            else:
                for warning in message.result.warnings:
                    bar.warn(f"warning: {message.clip.name}: {warning}")

        summary = run_batch(
            batch,
            args.inputs,
            jobs=args.jobs,
            scheduler=args.scheduler,
            stop=stop,
            progress=bar.update,
            on_message=on_message,
        )
    counts = Counter(outcome.status for outcome in summary.outcomes)
    if counts["failed"] or counts["pending"] or not args.quiet:
        tally = _tally(summary.outcomes, summary.reused)
        say(f"{tally} in {time.perf_counter() - started:.1f} s; see {Path(args.out, PAGE)}")
    if counts["pending"]:
        say("interrupted; run the same command again to do the rest")
        return stop.status or 1
    return 1 if counts["failed"] else 0


def _tally(outcomes: list[Outcome], reused: int) -> str:
    results = [outcome.result for outcome in outcomes if outcome.result]
    failed = sum(outcome.status == "failed" for outcome in outcomes)
    parts = {
        "split": len(results) - reused,
        "already done": reused,
        "failed": failed,
        "left": len(outcomes) - len(results) - failed,
    }
    active = sum(bool(result.events) for result in results)
    done = ", ".join(f"{count} {what}" for what, count in parts.items() if count)
    warned = sum(bool(result.warnings) for result in results)
    found = f"{active} with activity" + f", {warned} with warnings" * bool(warned)
    return f"{len(outcomes)} clip{'s' * (len(outcomes) != 1)}, {found}: {done}"
