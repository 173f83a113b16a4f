"""A street with crossings and stops, its true boxes, and the scores of a MOTChallenge file."""

import warnings

import cv2
import numpy as np

from tests.support.scenes import Car, Scene, Walker


def crossing_street(seed, size=(320, 180), seconds=40, fps=15):
    """Someone comes every two or three seconds, and a third of the walkers stop."""
    random, actors, time = np.random.default_rng(seed), [], 4.0
    while time < seconds:
        is_car, near = random.random() < 0.3, random.random() < 0.5
        stay = random.uniform(1, 5) * (random.random() < 0.33 and not is_car)
        leftward = not near if is_car else random.random() < 0.5
        pace = 1 if is_car else random.uniform(0.8, 1.5)
        at = random.uniform(0.2, 0.8)
        actors.append(
            (Car if is_car else Walker)(time, at, stay, leftward, pace, near, len(actors))
        )
        time += random.uniform(1.5, 3.5)
    return Scene(size, fps, seconds, actors, seed=seed)


def true_boxes(scene, index):
    """Each actor's box, even where another hides it. One that is hardly in view has none."""
    boxes = {}
    for actor, placed in scene.placed(index / scene.fps):
        x, y, width, height = cv2.boundingRect((placed.body[..., 3] > 127).astype(np.uint8))
        if width > scene.size[0] / 80:
            rows, columns = placed.region
            boxes[scene.actors.index(actor)] = x + columns.start, y + rows.start, width, height
    return boxes


def mot_scores(scene, path):
    """MOTA and IDF1 by `motmetrics`, at an overlap of a half."""
    import motmetrics

    with warnings.catch_warnings(action="ignore"):  # its own use of pandas
        found = motmetrics.io.loadtxt(str(path), fmt="mot15-2D")
    frames = {number: rows.droplevel(0) for number, rows in found.groupby(level=0)}
    tally = motmetrics.MOTAccumulator(auto_id=True)
    for index in range(len(scene)):
        truth = true_boxes(scene, index)
        rows = frames.get(index + 1, found[:0].droplevel(0))
        first = np.reshape(list(truth.values()), (-1, 1, 4)).astype(float)
        overlaps = motmetrics.distances.boxiou(
            first, rows[["X", "Y", "Width", "Height"]].to_numpy()[None]
        )
        tally.update(list(truth), list(rows.index), np.where(overlaps >= 0.5, 1 - overlaps, np.nan))
    scores = motmetrics.metrics.create().compute(tally, metrics=["mota", "idf1"])
    return scores["mota"].item(), scores["idf1"].item()
