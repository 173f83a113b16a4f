"""Cameras that pan, zoom, sway and patrol: masks, backgrounds, false events, memory and speed."""

import csv
import math
import sys
import warnings
from argparse import Namespace
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import mean

import numpy as np

import vidrpca
from scripts.benchmarks.bench_masks import file_score, live_score
from scripts.benchmarks.common.figures import at_least, at_most, holds, show
from scripts.benchmarks.common.inputs import CAMERA_CRF, cached, run_rows
from scripts.benchmarks.common.measure import OUR_ENCODING, VIDRPCA, baseline, medians, run
from tests.support import scenes
from tests.support.scenes import Scene
from tests.support.scores import WRONG_BY

SIZE = 640, 360
MOVES = {
    "pan": [scenes.Pan(0, 14, 0.6)],
    "zoom": [scenes.Zoom(0, 14)],
    "sway": [scenes.Sway()],
    "all three": [scenes.Pan(0, 14, 0.4), scenes.Zoom(0, 14, 1.3), scenes.Sway()],
}
TURN_WIDTHS, TURN_SECONDS = 3, 24
"""The mirrored street repeats itself after so many widths, as a full turn does.

One turn has enough frames to fill the queues, whose size is fixed.
"""


def masks(args: Namespace) -> None:
    clips = sorted(args.data.glob("moving/*.mp4"))[: 1 if args.quick else None]
    scorers = ("File", partial(file_score, work=args.work), 85), ("Subtractor", live_score, 70)
    for title, score, target in scorers:
        found = {clip.stem: score(clip) for clip in clips}
        each = " ".join(f"{name} {value:.3f}" for name, value in found.items())
        at_least(f"{title}: mean F", 100 * mean(found.values()), target, "%", each)


def backgrounds(args: Namespace) -> None:
    for name, effects in MOVES.items():
        scene, wrong, behind = Scene(SIZE, seconds=14, effects=effects, seed=3), 0, 0
        with warnings.catch_warnings(action="ignore"):
            results = vidrpca.separate(_written(args, name.replace(" ", "-"), scene))
            for shot, result in zip(scene, results, strict=True):
                errors = np.abs(result.background.astype(int) - shot.background).mean(axis=-1)
                wrong += np.count_nonzero(errors[shot.mask > 0] > WRONG_BY)
                behind += np.count_nonzero(shot.mask)
        at_most(f"Background wrong behind objects, {name}", 100 * wrong / behind, 3, "%")


def patrol(args: Namespace) -> None:
    seconds = 60 if args.quick else 600
    camera = [scenes.Patrol(seconds=8, dwell=2), scenes.AutoExposure(7), scenes.Clock()]
    empty = Scene(SIZE, fps=10, seconds=seconds, actors=[], effects=camera, seed=4)
    starts = _event_starts(args, _written(args, f"patrol-{seconds}", empty))
    holds("No event in an empty patrol", not starts, f"{len(starts)} events")
    # The camera is at the far end of its round.
    left = seconds - 29
    scene = replace(empty, actors=[scenes.Parcel(time=left, at=0.4, stay=math.inf)])
    shots = (scene[i] for i in range(round(left * scene.fps), len(scene)))
    in_view = next(shot.time for shot in shots if shot.mask.any())
    starts = _event_starts(args, _written(args, f"parcel-{seconds}", scene))
    holds("A parcel left meanwhile is found", bool(starts) and starts[0] >= in_view)
    show("  after it comes into view", f"{starts[0] - in_view:.1f} s" if starts else "never")


def memory(args: Namespace) -> None:
    peaks = []
    for turns in (1, 2 if args.quick else 10):
        seconds = turns * TURN_SECONDS
        scene = Scene(SIZE, seconds=seconds, effects=[scenes.Pan(0, seconds, turns * TURN_WIDTHS)])
        clip = _written(args, f"turns-{turns}", scene)
        peaks.append(run([*VIDRPCA, clip, "--overwrite", "--out", *_outputs(args)]).gigabytes)
    detail = f"{peaks[1]:.2f} GB against {peaks[0]:.2f} GB"
    at_most("Memory over ten turns, against one", peaks[1] / peaks[0], 1.1, "×", detail)


def speed(args: Namespace) -> None:
    clip, outputs = args.data / "moving/continuousPan.mp4", _outputs(args)
    ours, peer = medians(
        1 if args.quick else 3,
        partial(run, [*VIDRPCA, clip, "--overwrite", "--out", *outputs]),
        partial(run, baseline("mog2_pipeline", clip, *outputs, *OUR_ENCODING)),
    )
    detail = f"{ours.seconds:.1f} s against {peer.seconds:.1f} s"
    at_least(
        "continuousPan against the MOG2 pipeline", peer.seconds / ours.seconds, 1.5, "×", detail
    )


def _written(args: Namespace, name: str, scene: Scene) -> Path:
    return cached(args.work / f"moving-{name}.mp4", lambda path: scene.write(path, CAMERA_CRF))


def _outputs(args: Namespace) -> tuple[Path, Path]:
    args.work.mkdir(parents=True, exist_ok=True)
    return args.work / "bg.mp4", args.work / "fg.mp4"


def _event_starts(args: Namespace, clip: Path) -> list[float]:
    events = args.work / "events.csv"
    run([*VIDRPCA, clip, "--overwrite", "--events", events])
    with events.open(newline="") as file:
        return [float(row["start"]) for row in csv.DictReader(file)]


def main(argv: list[str]) -> None:
    run_rows(__doc__, (masks, backgrounds, patrol, memory, speed), argv)


if __name__ == "__main__":
    main(sys.argv[1:])
