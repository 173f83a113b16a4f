"""Ghosts, sharpness, glare and outlines, on footage with no labels. Nothing is timed."""

import sys
from argparse import Namespace
from itertools import islice

import cv2
import numpy as np

import vidrpca
from scripts.benchmarks.common.figures import at_least, at_most, show
from scripts.benchmarks.common.inputs import cached, decoded, run_rows
from scripts.benchmarks.common.measure import VIDRPCA, run
from tests.support.scenes import Scene
from tests.support.scores import WRONG_BY, ghost_share, grey_frames, outline_share, temporal_median
from vidrpca.core.frames import Array

TRAFFIC = {"video/junction_720p.mp4": 0, "labelled/highway.mp4": 800, "labelled/HighwayI.mp4": 20}
"""Clips of steady traffic, each with a frame that has many cars."""
FIVE_SECONDS = 125


def ghosts(args: Namespace) -> None:
    outputs = args.work / "bg.mp4", args.work / "fg.mp4"

    def shares(name: str, empty: Array) -> Array:
        run([*VIDRPCA, args.data / name, "--quiet", "--overwrite", "--out", *outputs])
        return np.array(
            [ghost_share(b, empty) for b in islice(grey_frames(outputs[0]), 0, None, 5)]
        )

    junction, room = "video/junction_720p.mp4", "video/room_432p.mp4"
    found = shares(junction, temporal_median(args.data / junction))
    at_most("Junction: frames with a ghost", 100 * np.mean(found > 0), 2, "%")
    found = shares(room, next(islice(grey_frames(args.data / room), 1, None)))
    at_most("Room: the picture in ghosts, in hundredths of a percent", 1e4 * found.mean(), 2, "")


def sharpness(args: Namespace) -> None:
    for name in "labelled/highway.mp4", "video/junction_720p.mp4":
        *_, result = islice(vidrpca.separate(args.data / name), 400)
        ours = cv2.cvtColor(result.background, cv2.COLOR_RGB2GRAY)
        ours, median = (
            np.hypot(*np.gradient(picture.astype(float))).mean()
            for picture in (ours, temporal_median(args.data / name))
        )
        at_least(f"Mean gradient over the temporal median's, {name}", ours / median, 1)


def live_start(args: Namespace) -> None:
    for name, start in TRAFFIC.items():
        empty, subtractor, backgrounds = temporal_median(args.data / name), vidrpca.Subtractor(), []
        for frame in decoded(args.data / name)[start : start + FIVE_SECONDS + 1]:
            subtractor.apply(frame)
            backgrounds.append(cv2.cvtColor(subtractor.getBackgroundImage(), cv2.COLOR_BGR2GRAY))
        first, last = backgrounds[0].astype(float), backgrounds[-1].astype(float)
        before, after = (cv2.blur(np.abs(b - empty), (3, 3)) > WRONG_BY for b in (first, last))
        cars = cv2.morphologyEx(before.view(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5))) > 0
        left = after & (np.abs(last - first) < np.abs(last - empty))
        show(f"The first frame's cars left after 5 s, {name}", f"{left[cars].mean():.1%}")


def glare(args: Namespace) -> None:
    results = vidrpca.separate(args.data / "video/night_highway_720p.mp4")
    marked = np.mean([np.count_nonzero(result.mask) / result.mask.size for result in results])
    at_most("Night highway: the picture marked", 100 * marked, 12, "%")


def outlines(args: Namespace) -> None:
    scene = Scene((1920, 1080), fps=10, seed=1)
    masks = (result.mask for result in vidrpca.separate(cached(args.work / "hd.mp4", scene.write)))
    share = outline_share((shot.mask for shot in scene), masks)
    at_least("Rendered 1080p: outline within 2 pixels of the true one", 100 * share, 90, "%")


def main(argv: list[str]) -> None:
    run_rows(__doc__, (ghosts, sharpness, live_start, glare, outlines), argv)


if __name__ == "__main__":
    main(sys.argv[1:])
