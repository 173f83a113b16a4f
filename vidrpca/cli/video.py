"""`vidrpca INPUT`: split one video or live source."""

import argparse
import os
from contextlib import closing
from dataclasses import fields

from vidrpca import __version__
from vidrpca.cli import arguments
from vidrpca.cli.config import parse_with_config
from vidrpca.cli.console import COMPILING, Stop, say
from vidrpca.cli.progress import ProgressBar
from vidrpca.core.clocks import CLOCK_SOURCES
from vidrpca.core.job import Outputs, Summary, VideoJob
from vidrpca.core.options import EventOptions, Quality, ReadOptions
from vidrpca.core.settings import Settings
from vidrpca.media.addresses import stem_of

DESCRIPTION = """\
Split a video into background and foreground by robust PCA.

other commands:
  vidrpca batch INPUT... --out DIR   many clips, with a summary page
  vidrpca faces DIR --out DIR        remove shadows from photos of a face"""

EXAMPLES = """\
examples:
  vidrpca gate.mp4                          writes gate_bg.mp4 and gate_fg.mp4
  vidrpca gate.mp4 --out bg.mp4 fg.mp4 --mask masks
  vidrpca gate.mp4 --events events.csv --roi "0,300 640,300 640,720 0,720"
  vidrpca gate.mp4 --clips clips --digest night.mp4 --min-event 1
  vidrpca thermal.tif --fps 9 --exact --out L.npy S.npy
  vidrpca rtsp://camera.example/stream --out bg.mp4 fg.mp4 --segment 1h
  vidrpca gate.mp4 --preview - | ffplay -"""

DISCONNECTED = "the connection is lost; trying again until it is back"
RECONNECTED = "connected again"

OUTPUT_KINDS = """\
A picture output is a video (.mp4 .mov .mkv .webm .avi .ts), a stack (.tif),
unrounded values (.npy), a folder of PNGs (no extension), or - for a pipe."""

LONG_FILES = """\
A file of ten minutes or more is split in parts, side by side.
After a kill or Ctrl-C, the same command carries on."""


def build_parser() -> argparse.ArgumentParser:
    parser = arguments.Parser(
        prog="vidrpca",
        usage="vidrpca INPUT [--out BG FG] [options]",
        description=DESCRIPTION,
        epilog=EXAMPLES,
    )
    add = parser.add_argument
    add(
        "input",
        nargs="?",
        metavar="INPUT",
        help="a video, a folder of images, a .npy or TIFF stack, an rtsp:// or http:// address, "
        "a camera device, or - for standard input",
    )
    add("--version", action="version", version=f"vidrpca {__version__}")
    add("-q", "--quiet", action="store_true", help="print only warnings and errors")
    add("--threads", type=arguments.count, metavar="N", help="cores to use (default: all)")
    arguments.add_config_option(parser)
    _add_output_options(parser)
    arguments.add_reading_options(parser)
    arguments.add_object_options(parser)
    arguments.add_event_options(parser)
    _add_part_options(parser)
    _add_model_options(parser)
    _add_live_options(parser)
    arguments.add_solver_options(parser)
    arguments.add_encoder_options(parser)
    return parser


def _add_output_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("outputs", OUTPUT_KINDS).add_argument
    add("--out", nargs=2, metavar=("BG", "FG"), help="the background and the foreground")
    add("--mask", metavar="PATH", help="white on objects; lossless in .mkv")
    add("--denoised", metavar="PATH", help="the input without its noise")
    add("--preview", metavar="PATH", help="input, background and foreground side by side")
    add("--cutout", metavar="PATH", help="the objects with a soft alpha: .mov, .webm or PNGs")
    add("--erased", metavar="PATH", help="the input without objects and shadows, with its sound")
    add("--still", metavar="PATH", help="the empty scene as one picture: .png, .jpg or .tif")
    add("--events", metavar="PATH", help="stretches of activity, as .csv or .json; - for lines")
    add("--clips", metavar="DIR", help="each event as a file, with its own picture and sound")
    add("--digest", metavar="PATH", help="one video of all events, with boxes and the clock")
    add("--tracks", metavar="PATH", help="objects with identities: .csv, .txt (MOT), .json (COCO)")
    add("--annotated", metavar="PATH", help="the input with boxes, identities and trails")
    add("--report", metavar="PATH", help="settings, timings, losses and solves, as JSON")
    add("--overwrite", action="store_true", help="replace existing outputs")


def _add_part_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("long files", LONG_FILES).add_mutually_exclusive_group()
    group.add_argument(
        "--scheduler", metavar="ADDRESS", help="run the parts on a Dask cluster that sees the files"
    )
    group.add_argument("--one-pass", action="store_true", help="do not use parts")


def _add_model_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("keeping the background").add_argument
    add("--scene", metavar="PATH", help="start from this picture of the empty scene")
    add("--model", metavar="PATH", help="start from this saved model")
    add("--save-model", metavar="PATH", help="save all that was learnt; may be the same as --model")
    add("--freeze", action="store_true", help="learn nothing after the start")


def _add_live_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("live sources")
    add = group.add_argument
    add("--live", action="store_true", help="use only the past on a file too")
    add(
        "--delay",
        type=arguments.seconds,
        metavar="TIME",
        help=f"the longest that a frame is held back (default {Settings.delay:g})",
    )
    add(
        "--segment", type=arguments.seconds, metavar="TIME", help="start new files at this interval"
    )
    add(
        "--timeout",
        type=arguments.seconds,
        metavar="TIME",
        help=f"give up on a silent connection after this long (default {ReadOptions.timeout:g})",
    )
    trust = group.add_mutually_exclusive_group().add_argument
    trust("--ca-file", metavar="PATH", help="trust this PEM certificate, such as a camera's own")
    trust("--insecure", action="store_true", help="do not check the server's certificate")


def job_from(args: argparse.Namespace) -> VideoJob:
    background, foreground = args.out or (None, None)
    others = {kind.name: getattr(args, kind.name) for kind in fields(Outputs)[2:]}
    outputs = Outputs(background, foreground, **others)
    if not outputs.named():
        stem = stem_of(args.input)
        outputs = Outputs(f"{stem}_bg.mp4", f"{stem}_fg.mp4")
    return VideoJob(
        args.input,
        outputs,
        arguments.from_args(Settings, args),
        arguments.from_args(ReadOptions, args),
        arguments.from_args(Quality, args),
        roi=tuple(args.roi),
        overwrite=args.overwrite,
        segment=args.segment,
        threads=args.threads,
        ignore=tuple(args.ignore),
        events=arguments.from_args(EventOptions, args),
        scene=args.scene,
        model=args.model,
        one_pass=args.one_pass,
        scheduler=args.scheduler,
    )


def main(argv: list[str]) -> int:
    args = parse_with_config(build_parser(), argv, "input")
    job, stop = job_from(args), Stop()
    if not job.settings.exact:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin at start-up
    with stop.on_signals(), closing(ProgressBar(args.quiet)) as bar:
        from vidrpca.jobs.run import RESUMABLE, Stopped, run_video

        try:
            summary = run_video(
                job,
                stop=stop,
                progress=bar.update,
                on_compile=lambda: bar.say(COMPILING),
                on_connection=lambda up: bar.say(RECONNECTED if up else DISCONNECTED),
                on_notice=bar.notify,
            )
        except Stopped as error:
            bar.close()
            say(str(error))
            return stop.status
    for warning in summary.warnings:
        say(f"warning: {warning}")
    if summary.partial or not args.quiet:
        say(closing_line(summary) + _clock_remark(job.outputs, summary))
    if summary.partial and summary.parts:
        say(RESUMABLE)
    return stop.status if summary.partial else 0


def _clock_remark(outputs: Outputs, summary: Summary) -> str:
    if not (outputs.events or outputs.clips or outputs.digest):
        return ""
    if summary.clock_source is None:
        return "; no clock time is known (see --clock)"
    return f"; clock times are from {CLOCK_SOURCES[summary.clock_source]}"


def closing_line(summary: Summary) -> str:
    *others, last = summary.written or ["nothing"]
    names = f"{', '.join(others)} and {last}" if others else last
    if summary.segments > 1:
        names = f"{summary.segments} segments, ending with {names}"
    frames = f"{summary.frames} frame{'s' * (summary.frames != 1)}"
    if not summary.log.windows and summary.frames == 1:  # a still, from samples
        return f"wrote {names}: {summary.width}x{summary.height} in {summary.elapsed:.1f} s"
    pace = f"in {summary.elapsed:.1f} s ({summary.frames / summary.elapsed:.0f} frames/s)"
    opening = "interrupted: wrote the partial" if summary.partial else "wrote"
    return f"{opening} {names}: {frames} of {summary.width}x{summary.height} {pace}"
