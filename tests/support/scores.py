"""Scores by the CDnet 2014 rules. In the truth 0 is background, 255 foreground, 128 not scored."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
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


def wrong_behind_objects(clip: Path, truth: Path, backgrounds: Iterable[Array]) -> float:
    """The share of foreground pixels at which a background video is wrong."""
    scene = uncovered_scene(clip, truth)
    wrong = hidden = 0
    for label, picture in zip(grey_frames(truth), backgrounds, strict=True):
        behind = (label > 191) & ~np.isnan(scene)
        wrong += np.count_nonzero(np.abs(picture[behind] - scene[behind]) > WRONG_BY)
        hidden += np.count_nonzero(behind)
    return wrong / hidden


def outline_share(truths: Iterable[Array], masks: Iterable[Array], within: float = 2) -> float:
    """The share of the masks' outline pixels that lie so many pixels from a true outline."""
    near = total = 0
    for truth, mask in zip(truths, masks, strict=True):
        true, found = (_outline(picture) for picture in (truth, mask))
        apart = cv2.distanceTransform((~true).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        near, total = near + np.count_nonzero(apart[found] <= within), total + found.sum()
    return near / total


def _outline(mask: Array) -> Array:
    return (mask > 127) & (cv2.erode(mask, np.ones((3, 3), np.uint8)) <= 127)


def ghost_share(background: Array, empty: Array) -> float:
    """The share of a grey background that lies in patches which the empty scene lacks.

    One tone curve allows for the exposure. Patches count from a ten-thousandth of the picture.
    """
    known, seen = empty[::8, ::8].astype(float), background[::8, ::8]
    kept = np.ones(known.shape, bool)
    for _ in range(3):
        curve = np.polyfit(known[kept], seen[kept], 2)
        error = np.abs(np.polyval(curve, known) - seen)
        kept = error <= np.quantile(error, 0.8)
    apart = cv2.blur(np.abs(background - np.polyval(curve, empty.astype(float))), (3, 3)) > WRONG_BY
    solid = cv2.morphologyEx(apart.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    areas = cv2.connectedComponentsWithStats(solid)[2][1:, cv2.CC_STAT_AREA]
    return float(areas[areas >= max(1e-4 * solid.size, 25)].sum() / solid.size)


def temporal_median(clip: Path) -> Array:
    """Of about 150 grey frames."""
    step = max(sum(1 for _ in grey_frames(clip)) // 150, 1)
    return np.median(list(islice(grey_frames(clip), 0, None, step)), axis=0)
