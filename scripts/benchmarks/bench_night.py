"""An hour of noisy 1080p with 4% activity: its events against bare decoding, and skimmed.

The night is one rendered stretch of five minutes, twelve times over. `peer` needs DVR-Scan's
command, and runs on that stretch alone.
"""

import json
import shutil
import sys
from argparse import Namespace
from functools import partial
from pathlib import Path

from scripts.baselines.codecs_alone import decode
from scripts.benchmarks.common.figures import at_least, at_most, holds, show
from scripts.benchmarks.common.inputs import CAMERA_CRF, cached, remuxed, run_rows
from scripts.benchmarks.common.measure import VIDRPCA, precompile, run, seconds
from tests.support.scenes import Car, Scene, Walker


def _stretch(args: Namespace) -> Path:
    actors = [Walker(time=100.7, pace=3), Car(time=230.3)]
    scene = Scene((1920, 1080), seconds=300, actors=actors, noise=4, seed=8)
    return cached(args.work / "stretch.mp4", lambda path: scene.write(path, CAMERA_CRF))


def _events(args: Namespace, clip: Path, *options: str) -> tuple[float, list[tuple[float, float]]]:
    out = args.work / "events.json"
    elapsed = run([*VIDRPCA, clip, "--overwrite", "--events", out, *options]).seconds
    return elapsed, [(e["start"], e["end"]) for e in json.loads(out.read_text())["events"]]


def night(args: Namespace) -> None:
    precompile()
    clip = remuxed(args.work, _stretch(args), 1 if args.quick else 12)
    bare = seconds(partial(decode, str(clip)))
    (full, wanted), (skimmed, found) = _events(args, clip), _events(args, clip, "--skim")
    at_most("Events over bare decoding", full / bare, 1.15, detail=f"{full:.0f} s")
    show("Skimming against a full run", f"{full / skimmed:.1f}×", detail=f"{skimmed:.0f} s")
    holds("It gives the same events", found == wanted, f"{len(found)} of {len(wanted)}")


def peer(args: Namespace) -> None:
    if not (program := shutil.which("dvr-scan")):
        return show("Skimming against DVR-Scan", "no peer")
    clip = _stretch(args)
    theirs = 12 * run([program, "-i", clip, "--scan-only"]).seconds
    ours, _ = _events(args, remuxed(args.work, clip, 12), "--skim")
    detail = f"{ours:.0f} s against 12 × {theirs / 12:.0f} s"
    return at_least("Skimming against DVR-Scan", theirs / ours, 20, detail=detail)


def main(argv: list[str]) -> None:
    run_rows(__doc__, (night, peer), argv)


if __name__ == "__main__":
    main(sys.argv[1:])
