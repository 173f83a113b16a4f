"""Speed and quality of `vidrpca faces` on the Extended Yale B subjects under DATA/faces.

Quality is measured on the PNGs that the command writes.
"""

import csv
import json
import math
import shutil
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from scripts.baselines import paper_admm
from scripts.benchmarks.common import inputs
from scripts.benchmarks.common.figures import at_most, holds, show
from scripts.benchmarks.common.measure import VIDRPCA, median_run, run
from tests.support.scenes.portraits import displaced, misalignment
from vidrpca.core.frames import Array
from vidrpca.faces.loader import Faces, load_faces

PATCH_AREA, PATCH_GAIN = 0.1, 0.2
FRONTAL_DEGREES = 25
TREE_SUBJECTS = 12
"""The timed run goes over copies of the subjects, so many in all."""


def command(folder: Path, out: Path, *options: str) -> list[str | Path]:
    return [*VIDRPCA, "faces", folder, "--out", out, "--overwrite", *options]


def speed(subjects: list[Path], scratch: Path, paper_seconds: float) -> None:
    tree = scratch / "tree"
    for number in range(TREE_SUBJECTS):
        shutil.copytree(subjects[number % len(subjects)], tree / str(number))
    alone = median_run(command(subjects[0], scratch / "alone"), 3).seconds
    each = run(command(tree, scratch / "timed")).seconds / TREE_SUBJECTS
    detail = f"start-up included; one alone takes {alone:.2f} s"
    at_most(f"One subject in a run over {TREE_SUBJECTS}, files written", each, 0.5, " s", detail)
    matrix, started = load_faces(subjects[0]).matrix.astype(float), time.perf_counter()
    for count, _ in enumerate(paper_admm.iterates(matrix), start=1):  # noqa: B007
        if (spent := time.perf_counter() - started) > paper_seconds:
            break
    bound, ending = ("> ", "cut short") if spent > paper_seconds else ("", "converged")
    detail = f"{ending} after {count} iterations, {spent:.0f} s"
    show("  against the paper's ADMM, solve alone", f"{bound}{spent / each:.0f}×", detail=detail)


def quality(subjects: list[Path], scratch: Path) -> None:
    photos = {subject.name: load_faces(subject) for subject in subjects}
    patches = {name: _patches(faces) for name, faces in photos.items()}
    for name, faces in photos.items():
        shaded = np.where(patches[name], np.rint(PATCH_GAIN * faces.matrix), faces.matrix)
        _save(scratch / "in/clean" / name, faces, faces.matrix)
        _save(scratch / "in/shaded" / name, faces, shaded)
    run(command(scratch / "in", scratch / "out"))
    for name, faces in photos.items():
        clean, shaded = (
            _low_rank(scratch / "out" / kind / name, faces) for kind in ("clean", "shaded")
        )
        added = (1 - PATCH_GAIN) * faces.matrix[patches[name]].sum()
        left, change = ((x - shaded)[patches[name]].sum() / added for x in (faces.matrix, clean))
        detail = f"{100 * change:.1f}% against the L of the clean images"
        at_most(f"{name}: patches' darkening left in L", 100 * left, 12, "%", detail)
        frontal = _degrees_off(faces) <= FRONTAL_DEGREES
        seen, error = faces.matrix[:, frontal], (faces.matrix - clean)[:, frontal]
        distances = 100 * np.linalg.norm(error, axis=0) / np.linalg.norm(seen, axis=0)
        detail = f"{frontal.sum()} images; the worst one {distances.max():.1f}%"
        distance = 100 * float(np.linalg.norm(error) / np.linalg.norm(seen))
        at_most(f"{name}: L against the frontally lit inputs", distance, 8, "%", detail)


def strangers(subjects: list[Path], scratch: Path) -> None:
    for subject in subjects:
        folder = scratch / "mixed" / subject.name
        folder.mkdir(parents=True)
        others = [next(other.glob("*A+000E+00.pgm")) for other in subjects if other != subject][:3]
        for image in [*subject.glob("*.pgm"), *others]:
            shutil.copyfile(image, folder / image.name)
    run(command(scratch / "mixed", scratch / "ranked", "--method", "outlier-pursuit"))
    for subject in subjects:
        with (scratch / "ranked" / subject.name / "outliers.csv").open() as file:
            rows = list(csv.DictReader(file))
        first = not any(row["image"].startswith(subject.name) for row in rows[:3])
        named = sum(row["outlier"] == "1" for row in rows)
        detail = f"top scores {', '.join(row['score'] for row in rows[:4])}; {named} named"
        holds(f"{subject.name}: three strangers rank first", first, detail)


def alignment(subjects: list[Path], scratch: Path) -> None:
    """Some subjects moved while they were photographed, so Yale's crops are not quite the truth."""
    for subject in subjects:
        faces, folder = load_faces(subject), scratch / "moved" / subject.name
        pictures, moves = displaced(list(faces.matrix.T.reshape(-1, *faces.shape)), 4, 3)
        _save(folder, faces, np.rint(pictures).reshape(len(pictures), -1).T)
        took = run(command(folder, scratch / "after")).seconds
        run(command(subject, scratch / "own", "--align", "always"))
        found, own = (_transforms(scratch / name) for name in ("after", "own"))
        lit = np.flatnonzero(_degrees_off(faces) <= 50)
        found_lit, own_lit = (np.array([t[faces.names[j]] for j in lit]) for t in (found, own))
        errors = misalignment(found_lit, moves[lit], faces.shape)
        undone = np.array([cv2.invertAffineTransform(matrix) for matrix in own_lit])
        both = moves[lit, :, :2] @ undone + np.pad(moves[lit, :, 2:], [(0, 0), (0, 0), (2, 0)])
        repeated = np.median(misalignment(found_lit, both, faces.shape))
        detail = f"{repeated:.2f} from its own alignment; {len(pictures) - len(found)} left out"
        at_most(
            f"{subject.name}: error against Yale's crops", np.median(errors), 0.5, " px", detail
        )
        at_most("  the whole command", took, 3, " s")
        run(command(subject, scratch / "left"))
        unmoved = all((t == np.eye(2, 3)).all() for t in _transforms(scratch / "left").values())
        holds("  as distributed, it is left as it is", unmoved)


def _transforms(out: Path) -> dict[str, Array]:
    named = json.loads((out / "transforms.json").read_text())["transforms"]
    return {Path(name).stem: np.array(rows) for name, rows in named.items()}


def _patches(faces: Faces) -> Array:
    """A square at a random place in every third image, as a mask of the matrix."""
    (height, width), rng = faces.shape, np.random.default_rng(0)
    side = round(math.sqrt(PATCH_AREA * height * width))
    mask = np.zeros((height, width, len(faces.paths)), bool)
    for column in range(0, len(faces.paths), 3):
        top, left = rng.integers((height - side, width - side))
        mask[top : top + side, left : left + side, column] = True
    return mask.reshape(faces.matrix.shape)


def _degrees_off(faces: Faces) -> Array:
    """Between each light and the camera's axis."""
    cosine = np.cos(np.radians(faces.azimuth)) * np.cos(np.radians(faces.elevation))
    return np.degrees(np.arccos(cosine)).round(3)


def _save(folder: Path, faces: Faces, matrix: Array) -> None:
    folder.mkdir(parents=True)
    for name, column in zip(faces.names, matrix.T, strict=True):
        cv2.imwrite(str(folder / f"{name}.pgm"), column.reshape(faces.shape).astype(np.uint8))


def _low_rank(out: Path, faces: Faces) -> Array:
    written = load_faces(out / "low_rank")
    return written.matrix[:, [written.names.index(name) for name in faces.names]]


def main(argv: list[str]) -> None:
    parser = inputs.section_parser(__doc__)
    rows = ["speed", "quality", "strangers", "alignment"]
    parser.add_argument("--rows", nargs="+", choices=rows, default=rows)
    parser.add_argument(
        "--paper-seconds",
        type=float,
        default=20,
        help="cut the paper's ADMM short after so long (default 20); it converges in minutes",
    )
    args = parser.parse_args(argv)
    subjects = sorted(path for path in (args.data / "faces").iterdir() if path.is_dir())
    with tempfile.TemporaryDirectory() as scratch:
        if "speed" in args.rows:
            speed(subjects, Path(scratch), 0 if args.quick else args.paper_seconds)
        if "quality" in args.rows:
            quality(subjects, Path(scratch))
        if "strangers" in args.rows:
            strangers(subjects, Path(scratch))
        if "alignment" in args.rows:
            alignment(subjects, Path(scratch))


if __name__ == "__main__":
    main(sys.argv[1:])
