"""Scores by the CDnet 2014 rules. In the truth 0 is background, 255 foreground, 128 not scored."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np

from vidrpca.core.frames import Array

WRONG_BY = 20
"""The SBI benchmark's threshold, in grey levels."""
MARGIN = np.ones((9, 9), np.uint8)
LEAST_SIGHTINGS = 3


def grey_frames(path: Path) -> Iterator[Array]:
    with av.open(str(path)) as container:
        for frame in container.decode(video=0):
            yield frame.to_ndarray(format="gray")


@dataclass
class Tally:
    """Counts pooled over a clip."""

    hits: int = 0
    false_alarms: int = 0
    objects: int = 0

    def add(self, truth: Array, mask: Array) -> None:
        found, foreground = mask > 127, truth > 191
        self.hits += np.count_nonzero(found & foreground)
        self.false_alarms += np.count_nonzero(found & (truth < 64))
        self.objects += np.count_nonzero(foreground)

    @property
    def f(self) -> float:
        return 2 * self.hits / max(self.hits + self.false_alarms + self.objects, 1)


def uncovered_scene(clip: Path, truth: Path) -> Array:
    """Each pixel's median luma over the frames that show it uncovered; NaN where hardly any do."""
    pairs = zip(grey_frames(clip), grey_frames(truth), strict=True)
    seen = np.ma.stack(
        [np.ma.array(f, mask=cv2.dilate(t, MARGIN) > 63) for f, t in pairs if t.min() < 64][::3]
    )
    median = np.ma.median(seen, axis=0).astype(float).filled(np.nan)
    return np.where(seen.count(axis=0) >= LEAST_SIGHTINGS, median, np.nan)


def wrong_behind_objects(clip: Path, truth: Path, background: Path) -> float:
    """The share of foreground pixels at which a background video is wrong."""
    scene = uncovered_scene(clip, truth)
    wrong = hidden = 0
    for label, picture in zip(grey_frames(truth), grey_frames(background), strict=True):
        behind = (label > 191) & ~np.isnan(scene)
        wrong += np.count_nonzero(np.abs(picture[behind] - scene[behind]) > WRONG_BY)
        hidden += np.count_nonzero(behind)
    return wrong / hidden
