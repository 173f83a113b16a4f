"""Where a remembered view shows the scene better than the current background does."""

from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from vidrpca.background.selection.changes import changed_regions
from vidrpca.background.selection.ghosts import ghost_test
from vidrpca.core.frames import Array
from vidrpca.imaging.analysis_frame import AnalysisFrame
from vidrpca.imaging.filters import contrast, dilate, erode, local_means, touching

MOST_CHANGED = 0.12
"""The share of the overlap that may differ. Beyond it the view is another, or has parallax."""
MOST_UNEXPLAINED, MOST_HIDDEN = 0.015, 0.3
"""The same away from known objects and on them, for a view that is trusted behind them."""
MOST_MISALIGNED = 0.05
"""The share of its detail that may differ besides, in a view in which an arrival is believed."""
SOLID, BESIDE_SOLID = 10, 0.4
"""The radius of a change that no misalignment makes, and how much else may differ, in its area."""
BLUR = 2 * SOLID + 1
DEVIATION = 3.0
"""Grey levels by which two backgrounds of one place differ."""


class Recollection(NamedTuple):
    background: Array
    arrivals: Array
    """bool (h, w): where it shows a remembered view, because an object now rests there."""
    recalled: Array
    """Those places, and the ones where it does because an object is passing slowly."""
    sharp: AnalysisFrame | None = None
    """The view at full size, if it is known so."""


def recollect(
    then: Array, seen: Array, now: Array, objects: Array | None, sensitivity: float
) -> Recollection | None:
    """`then` is the view, in the position and the light of `now`. None if it does not fit."""
    deviation = np.full((2, *seen.shape), DEVIATION * contrast(then), np.float32)
    changes = partial(
        changed_regions, deviation=deviation, frame_difference=None, sensitivity=sensitivity
    )
    marks = changes(now, then)
    changed, area = marks > 0, np.count_nonzero(seen)
    # Sky and road match anywhere: it is the detail that shows it to be the same view.
    detail = np.abs(then[0] - cv2.blur(then[0], (BLUR, BLUR))) * seen
    detail /= max(detail.sum(), 1)
    if (cores := erode(marks, SOLID)).any():
        # Fine texture that is a few pixels out of line differs all over, until it is blurred.
        cores &= erode(changes(local_means(now, BLUR), local_means(then, BLUR)), SOLID)
        cores *= detail[changed].sum() < MOST_HIDDEN
    hidden = np.zeros_like(marks) if objects is None else touching(marks, objects)
    solid = touching(marks, cores)
    # With parallax much differs that is no object, so each kind counts only if little else does.
    solid *= np.count_nonzero(changed > (hidden | solid)) < BESIDE_SOLID * np.count_nonzero(solid)
    hidden *= np.count_nonzero(changed > hidden) < MOST_UNEXPLAINED * area
    explained = hidden | solid
    if (
        np.count_nonzero(changed > explained) > MOST_CHANGED * area
        or explained.mean() > MOST_HIDDEN
    ):
        return None
    test = ghost_test(then, now, changed)
    # As for a fixed camera, what has changed in a view that otherwise fits is an object.
    ghosts = (test.ghosts | (test.possible_ghosts & solid.view(bool))).view(np.uint8)
    ghosts *= detail[changed > (ghosts | explained)].sum() < MOST_MISALIGNED
    arrivals, recalled = (dilate(part, 2).view(bool) & seen for part in (ghosts, ghosts | hidden))
    return Recollection(then, arrivals, recalled)
