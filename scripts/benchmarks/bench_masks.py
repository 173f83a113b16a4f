"""Mask and background scores on the labelled clips and on changed copies. Nothing is timed."""

import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from statistics import mean

import av
import cv2

import vidrpca
from scripts.benchmarks.common.figures import at_least, at_most, show
from scripts.benchmarks.common.inputs import decoded, section_parser
from scripts.benchmarks.common.measure import VIDRPCA
from scripts.scoring.copies import CHANGES, GREY, TRIPLED, Change
from scripts.scoring.stages import WITHOUT
from tests.support.scores import Tally, grey_frames, wrong_behind_objects

BEST_PEER = {
    "highway": 0.944, "office": 0.956, "traffic": 0.835, "canoe": 0.840, "illumination": 0.470,
    "Board": 0.770, "CAVIAR1": 0.916, "CaVignal": 0.450, "Candela_m1.10": 0.872,
    "HighwayI": 0.707, "HumanBody2": 0.838, "PeopleAndFoliage": 0.688,
}  # fmt: skip
"""The best F of MOG2, KNN, SuBSENSE and PAWCS. WavingTrees has only one scored frame."""
STEADY = (
    "highway",
    "office",
    "Board",
    "CAVIAR1",
    "CaVignal",
    "Candela_m1.10",
    "HighwayI",
    "HumanBody2",
)
COPIES = {"original": Change(), "grey": GREY, "tripled": TRIPLED, **CHANGES}
ROWS = ("clips", "live", "harder", "backgrounds", "copies", "tripled", "grey", "methods", "stages")


def file_score(
    clip: Path, work: Path, copy: str = "original", without: str = "", method: str = "sqrt-pcp"
) -> float:
    change, tally = COPIES[copy], Tally()
    path = change.clip(clip, work / f"{clip.stem}-{copy}.mp4")
    with WITHOUT.get(without, nullcontext)(), warnings.catch_warnings(action="ignore"):
        results = vidrpca.separate(path, threads=1, method=method)
        for truth, result in zip(change.truth(clip), results, strict=True):
            tally.add(truth, cv2.resize(result.mask, truth.shape[::-1], None, 0, 0, cv2.INTER_AREA))
    return tally.f


def live_score(clip: Path) -> float:
    with av.open(str(clip)) as container:
        fps = float(container.streams.video[0].average_rate)
    subtractor, tally = vidrpca.Subtractor(fps=fps), Tally()
    for truth, frame in zip(Change().truth(clip), decoded(clip), strict=True):
        tally.add(truth, subtractor.apply(frame))
    return tally.f


def background_score(clip: Path) -> float:
    with tempfile.TemporaryDirectory() as folder:
        background, foreground = Path(folder, "bg.mp4"), Path(folder, "fg.mp4")
        subprocess.run([*VIDRPCA, clip, "--quiet", "--out", background, foreground], check=True)
        return wrong_behind_objects(clip, clip.with_suffix(".truth.mkv"), grey_frames(background))


def main(argv: list[str]) -> None:
    parser = section_parser(__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS)
    args = parser.parse_args(argv)
    clips = sorted(args.data.glob("labelled/*.mp4"))[: 1 if args.quick else None]
    harder = sorted(args.data.glob("harder/*.mp4"))[: 1 if args.quick else None]
    score = partial(file_score, work=args.work)
    with ProcessPoolExecutor(initializer=cv2.setNumThreads, initargs=(1,)) as pool:

        def scores(
            title: str, function: Callable[[Path], float], on: list[Path] = clips
        ) -> dict[str, float]:
            found = dict(zip((clip.stem for clip in on), pool.map(function, on), strict=True))
            each = " ".join(f"{name[:8]} {value:.3f}" for name, value in found.items())
            show(title, f"{mean(found.values()):.3f}", detail=each)
            return found

        if {"clips", "tripled"} & set(args.rows):
            plain = scores("F of each clip", score)
            at_least("Mean F", 100 * mean(plain.values()), 93, "%")
            lead = min(plain[name] - BEST_PEER[name] for name in plain.keys() & BEST_PEER)
            at_least("Least lead over a clip's best peer", 100 * lead, -2, " points")
        if "tripled" in args.rows:
            tripled = scores("F at three times the size", partial(score, copy="tripled"))
            loss = mean(plain.values()) - mean(tripled.values())
            at_most("  lost against the clips as they are", 100 * loss, 2, " points")
        if "live" in args.rows:
            at_least(
                "  mean", 100 * mean(scores("F through Subtractor", live_score).values()), 89, "%"
            )
        if "harder" in args.rows:
            at_least(
                "  mean",
                100 * mean(scores("F on the harder clips", score, harder).values()),
                78,
                "%",
            )
            at_least(
                "  mean",
                100 * mean(scores("Through Subtractor", live_score, harder).values()),
                65,
                "%",
            )
        if "backgrounds" in args.rows:
            steady = [clip for clip in clips if clip.stem in STEADY]
            wrong = scores("Background wrong behind objects", background_score, steady)
            at_most("  mean", 100 * mean(wrong.values()), 3, "%")
        if "copies" in args.rows:
            means = [mean(scores(f"F, {c}", partial(score, copy=c)).values()) for c in CHANGES]
            at_least("Mean F on the changed copies", 100 * mean(means), 88, "%")
        if "grey" in args.rows:
            scores("F in grey", partial(score, copy="grey"))
        for method in ("stable-pcp", "pcp", "outlier-pursuit") if "methods" in args.rows else ():
            scores(f"F with {method}", partial(score, method=method))
        for stage in WITHOUT if "stages" in args.rows else ():
            scores(f"F without {stage}", partial(score, without=stage), clips + harder)


if __name__ == "__main__":
    main(sys.argv[1:])
