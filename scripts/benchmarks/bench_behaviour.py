"""The stream on scenes with known truth: lamps, warm starts, denoising, and two hours of street."""

import sys
from argparse import Namespace
from collections import defaultdict
from dataclasses import replace
from typing import Any
from unittest.mock import patch

import cv2
import numpy as np

import vidrpca
from scripts.benchmarks.common.figures import at_least, at_most, show
from scripts.benchmarks.common.inputs import cached, decoded, run_rows
from tests.support.scenes import Lamps, Scene, passers_by, two_hours
from tests.support.scores import Tally, grey_frames
from vidrpca.background.lowrank.basis import GAP
from vidrpca.core.runlog import RunLog
from vidrpca.core.settings import Settings
from vidrpca.detect.events import EventFinder
from vidrpca.media.read.opening import open_source
from vidrpca.solvers import Decomposition, solve
from vidrpca.stream.separator import Separator

PERIOD = 600
NOISE = 30


def lamps(args: Namespace) -> None:
    for name, part in (("the whole scene", None), ("a part", (0.2, 0.6))):
        effects = [Lamps(4, 9, part=part), Lamps(13, 16, part=part)]
        scene = Scene(seconds=20, actors=passers_by(0, 20, 2), effects=effects)
        truth = np.stack([shot.background for shot in scene])
        ours = np.stack([result.background for result in vidrpca.separate([*scene.pictures()])])
        # No constant picture has a smaller mean error than the median of the truth itself.
        constant = np.median(truth[::5], axis=0).astype(np.int16)
        error, floor = (np.abs(truth.astype(np.int16) - b).mean() for b in (ours, constant))
        detail = f"{error:.2f} against {floor:.2f} grey levels"
        at_most(
            f"Error against a constant background, lamps over {name}",
            error / floor,
            0.33,
            "×",
            detail,
        )


def warm_starts(args: Namespace) -> None:
    counts = []

    def both(*problem: Any, warm_start: Any, **options: Any) -> Decomposition:
        result = solve(*problem, warm_start=warm_start, **options)
        if warm_start is not None:
            counts.append((result.iterations, solve(*problem, **options).iterations))
        return result

    with patch("vidrpca.background.lowrank.basis.solve", both):
        for name in ("video/lobby_lights", "video/room_432p", "labelled/highway"):
            for _ in vidrpca.separate(args.data / f"{name}.mp4"):
                pass
    warm, cold = np.mean(counts, axis=0)
    detail = f"{warm:.1f} against {cold:.1f}, over {len(counts)} windows"
    at_most(f"Iterations to a gap of {GAP:g}, warm against cold", warm / cold, 1, "×", detail)


def denoising(args: Namespace) -> None:
    clip = args.data / "labelled/highway.mp4"
    clean = decoded(clip, "rgb24")
    random = np.random.default_rng(0)
    noisy = [
        cv2.add(c, NOISE * random.standard_normal(c.shape, "f"), dtype=cv2.CV_8U) for c in clean
    ]
    squares = np.zeros((2, 2))
    with open_source(noisy) as source:
        splits = Separator(Settings(), ["denoised"]).run(source, RunLog())
        for split, scene, truth in zip(
            splits, clean, grey_frames(clip.with_suffix(".truth.mkv")), strict=True
        ):
            assert split.denoised is not None
            for row, picture in zip(
                squares, (split.frame.planes[0], split.denoised[0]), strict=True
            ):
                objects = (truth > 191).view(np.uint8)
                row += [
                    cv2.norm(picture, scene, cv2.NORM_L2SQR, where) for where in (None, objects)
                ]
    whole, moving = 10 * np.log10(squares[0] / squares[1])
    at_least(f"Gained by denoising highway with σ = {NOISE}", whole, 10, " dB")
    at_least("  on the moving objects", moving, 3, " dB")


def long_run(args: Namespace) -> None:
    scene = replace(two_hours(), seconds=60) if args.quick else two_hours()
    tallies: defaultdict[int, Tally] = defaultdict(Tally)
    finder, ended = EventFinder(), []
    with open_source(cached(args.work / f"evening-{len(scene)}.mp4", scene.write)) as source:
        for split, shot in zip(
            Separator(Settings(), ["mask"]).run(source, RunLog()), scene, strict=True
        ):
            ended += finder.add(split)
            assert split.mask is not None
            tallies[int(shot.time // PERIOD)].add(shot.mask, split.mask)
    scores = [tally.f for tally in tallies.values() if tally.objects]
    detail = " ".join(f"{score:.3f}" for score in scores)
    at_least(
        "Two hours: the least F of ten minutes with objects", 100 * min(scores), 90, "%", detail
    )
    events, truths = ended + finder.finish(), scene.events()
    meets = np.array([[e.start < end and start < e.end for e in events] for start, end in truths])
    at_least("  events found", 100 * meets.any(axis=1).mean(), 95, "%", f"of {len(truths)}")
    false = [
        round(event.start) for event, met in zip(events, meets.any(axis=0), strict=True) if not met
    ]
    idle_hours = (scene.seconds - sum(end - start for start, end in truths)) / 3600
    at_most("  false events an idle hour", len(false) / idle_hours, 1, "", f"at seconds {false}")
    show("  idle hours", f"{idle_hours:.2f}")


def main(argv: list[str]) -> None:
    run_rows(__doc__, (lamps, warm_starts, denoising, long_run), argv)


if __name__ == "__main__":
    main(sys.argv[1:])
