"""`vidrpca faces DIR --out DIR`: remove shadows and highlights from photos of a face."""

import argparse
import time
from contextlib import closing
from pathlib import Path
from typing import get_args

from vidrpca.cli import arguments
from vidrpca.cli.console import COMPILING, say
from vidrpca.cli.progress import ProgressBar
from vidrpca.core.errors import VidrpcaError
from vidrpca.core.settings import Align, Method, Settings

DESCRIPTION = """\
Remove cast shadows and highlights from photos of one face under many lights,
after aligning them if they need it. Each folder of images under DIR is one
subject, and gets low_rank/ (the faces), sparse/ (what was removed),
contact_sheet.png, portrait.png and transforms.json."""

EXAMPLES = """\
examples:
  vidrpca faces CroppedYale/yaleB01 --out relit
  vidrpca faces CroppedYale --out relit
  vidrpca faces photos --out checked --method outlier-pursuit"""


def build_parser() -> argparse.ArgumentParser:
    parser = arguments.Parser(
        prog="vidrpca faces",
        usage="vidrpca faces DIR --out DIR [options]",
        description=DESCRIPTION,
        epilog=EXAMPLES,
    )
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="one subject's images, or a tree of subjects")
    add("--out", type=Path, required=True, metavar="DIR", help="where the results go")
    add(
        "--method",
        choices=get_args(Method),
        default=Settings.method,
        help="the model (default %(default)s); outlier-pursuit names the images that do not belong",
    )
    arguments.add_weight_options(add)
    add(
        "--align",
        choices=get_args(Align),
        default="auto",
        help="when to move the photos into line (default: if they are clearly out of it)",
    )
    add("--tol", type=arguments.positive, metavar="GAP", help="relative duality gap to stop at")
    add("--overwrite", action="store_true", help="replace existing outputs")
    add("-q", "--quiet", action="store_true", help="print only warnings, errors and outliers")
    return parser


def main(argv: list[str]) -> int:
    args, started = build_parser().parse_args(argv), time.perf_counter()
    from vidrpca.faces.lighting import TOL, FacesJob
    from vidrpca.faces.loader import find_subjects
    from vidrpca.faces.subjects import run_subjects
    from vidrpca.jobs.runtime import watching_kernels

    if args.out.resolve() == args.folder.resolve():
        raise VidrpcaError(f"{args.out} is the input; name another folder, which may be inside it")
    settings = arguments.from_args(Settings, args)
    for remark in settings.unused():
        say(f"warning: {remark}")
    job = FacesJob(
        args.method, args.sigma, args.tol or TOL, args.overwrite, args.align, args.lam, args.mu
    )
    subjects, done, images = find_subjects(args.folder, skip=args.out), 0, 0
    bar = ProgressBar(args.quiet, "subjects")
    summaries = run_subjects(args.folder, subjects, args.out, job)
    with closing(bar), closing(summaries), watching_kernels(lambda: bar.say(COMPILING)):
        bar.update(0, len(subjects))
        for place, summary in enumerate(summaries, start=1):
            if summary.error:
                bar.warn(summary.error)
            for note in summary.notes:
                bar.warn(f"note: {note}")
            for path, score in summary.outliers:
                bar.warn(f"outlier: {path} is {score:.1f} times as far off as the median image")
            done, images = done + (not summary.error), images + summary.images
            bar.update(place, len(subjects))
    if done and not args.quiet:
        count = f"{images} images of {done} subject{'s' * (done != 1)}"
        say(f"wrote {args.out}: {count} in {time.perf_counter() - started:.1f} s")
    return int(done < len(subjects))
