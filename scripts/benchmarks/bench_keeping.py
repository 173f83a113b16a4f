"""Stills, given scenes and stored models."""

import sys
from argparse import Namespace
from functools import partial

import cv2
import numpy as np

import vidrpca
from scripts.benchmarks.common.figures import at_least, at_most, holds
from scripts.benchmarks.common.inputs import decoded, run_rows
from scripts.benchmarks.common.measure import VIDRPCA, baseline, medians, run, seconds
from tests.support.scores import Tally, grey_frames, wrong_behind_objects

PLAZA = "video/plaza_1080p.mp4"


def stills(args: Namespace) -> None:
    args.work.mkdir(parents=True, exist_ok=True)
    videos = args.work / "bg.mp4", args.work / "fg.mp4"
    for name in "Board", "CaVignal", "PeopleAndFoliage":
        clip, truth = (args.data / f"labelled/{name}{end}" for end in (".mp4", ".truth.mkv"))
        run([*VIDRPCA, clip, "--quiet", "--overwrite", "--out", *videos])
        still = cv2.cvtColor(vidrpca.empty_scene(clip), cv2.COLOR_RGB2GRAY)
        ours = wrong_behind_objects(clip, truth, (still for _ in grey_frames(truth)))
        video = wrong_behind_objects(clip, truth, grey_frames(videos[0]))
        at_most(f"The still wrong behind objects, {name}", 100 * ours, round(100 * video, 2), "%")


def speed(args: Namespace) -> None:
    clip, out = args.data / PLAZA, args.work / "still.png"
    commands = [*VIDRPCA, clip, "--overwrite", "--still", out], baseline("median_still", clip, out)
    ours, theirs = (done.seconds for done in medians(3, *(partial(run, c) for c in commands)))
    at_least("--still against a median, 1080p", theirs / ours, 2, detail=f"{ours:.1f} s")


def scene(args: Namespace) -> None:
    clip = args.data / "labelled/CaVignal.mp4"
    empty = vidrpca.empty_scene(clip)[..., ::-1]
    shifted = cv2.warpAffine(empty, np.array([[1.0, 0, 3], [0, 1, -2]]), empty.shape[1::-1])
    other = cv2.resize((shifted / 255) ** 1.3 * (150, 170, 190), None, None, 2, 2).astype(np.uint8)
    for name, picture in ("its own still", empty), ("darker, tinted, larger and shifted", other):
        subtractor, tally = vidrpca.Subtractor(scene=picture), Tally()
        truths = grey_frames(clip.with_suffix(".truth.mkv"))
        for frame, truth in zip(decoded(clip), truths, strict=True):
            tally.add(truth, subtractor.apply(frame))
        at_least(f"F on CaVignal from {name}", tally.f, 0.95, "", f"{tally.f:.3f}")


def model(args: Namespace) -> None:
    capture, path = cv2.VideoCapture(str(args.data / PLAZA)), args.work / "model.zip"
    frames = iter(lambda: capture.grab() and capture.retrieve(), False)
    unbroken = vidrpca.Subtractor(fps=10)
    for _ in range(600):
        unbroken.apply(next(frames)[1])
    saving = seconds(partial(unbroken.save, path))
    at_most("The model at 1080p", path.stat().st_size / 1e6, 30, " MB", f"saved in {saving:.1f} s")
    load = partial(vidrpca.Subtractor.load, path, fps=10)
    at_most("Loading it", float(np.median([seconds(load) for _ in range(5)])), 0.3, " s")
    loaded = load()
    same = [np.array_equal(loaded.apply(frame), unbroken.apply(frame)) for _, frame in frames]
    holds("The masks go on as in an unbroken run", all(same), f"{len(same)} frames")


def main(argv: list[str]) -> None:
    run_rows(__doc__, (stills, speed, scene, model), argv)


if __name__ == "__main__":
    main(sys.argv[1:])
