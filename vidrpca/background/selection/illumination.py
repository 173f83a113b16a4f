"""Telling a change of light from an object: light keeps the scene's texture, an object hides it."""

import cv2
import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.jit import kernel
from vidrpca.imaging.filters import DARK, distance, filled, halved, local_mean, logs, resize

PATCH = 5
LEAST_TEXTURE = 0.035
"""Standard deviation of log luma in a patch."""
KEPT, LOST = 0.75, 0.4
"""Correlations with the background above and below which a patch's texture is kept or lost."""
FILL = 0.5
"""The share of the residual around an object that is spread behind it; some is its shadow."""
TONE_STEP = 16.0
"""Grey levels between the knots of a tone curve."""
WIDESPREAD = 0.12
"""The share of the picture beyond which a change of light may have touched any of the rest."""


class TextureComparison:
    """A picture and its background, compared patch by patch at half their size."""

    def __init__(self, picture: Array, background: Array) -> None:
        now, then = logs(halved(picture[0])), logs(halved(background[0]))
        moments = (now, then, now * now, then * then, now * then)
        self._log_gain, self._kept, self._lost = _compare(*(local_mean(m, PATCH) for m in moments))
        self._shape = picture.shape

    def lit_regions(self, changed: Array) -> Array:
        """Those of the changed regions that still show the scene, in another light."""
        count, labels = cv2.connectedComponents(changed)
        small = resize(labels, self._kept.shape, nearest=True)
        kept, lost = (
            np.bincount(small[test], minlength=count) for test in (self._kept, self._lost)
        )
        lit = kept > 1.5 * lost
        lit[0] = False
        labels = np.asarray(labels, np.int32)
        if cv2.countNonZero(lit.view(np.uint8).take(labels)) > WIDESPREAD * labels.size:
            return changed
        # A lesser darkening may be someone's shadow. If it is not, it will come to rest.
        lit &= np.bincount(small[self._kept], self._log_gain[self._kept], count) > 0
        return lit.view(np.uint8).take(labels)

    def lost(self) -> Array:
        """Where the texture is more lost than kept."""
        balance = local_mean(self._lost.astype(np.float32) - self._kept, 2 * PATCH + 1)
        return resize(balance, self._shape) > 0

    def relit(self, picture: Array, *, undo: bool = False) -> Array:
        """`picture` under the smooth change of light that the kept patches show."""
        if not self._kept.any():
            return picture
        gain = np.exp(filled(self._log_gain, self._kept) * (-1 if undo else 1))
        factor = resize(gain, picture.shape)
        result = picture * factor
        result[0] += DARK * (factor - 1)
        return result


@kernel
def _compare(a: Array, b: Array, aa: Array, bb: Array, ab: Array) -> tuple[Array, Array, Array]:
    kept, lost = np.empty(a.shape, np.bool_), np.empty(a.shape, np.bool_)
    gain = np.empty_like(a)
    for y in range(a.shape[0]):
        for x in range(a.shape[1]):
            now, then = aa[y, x] - a[y, x] ** 2, bb[y, x] - b[y, x] ** 2
            likeness = 2 * (ab[y, x] - a[y, x] * b[y, x]) / (now + then + 1e-6)
            kept[y, x] = (then > LEAST_TEXTURE**2) & (likeness > KEPT)
            lost[y, x] = (now + then > 8 * LEAST_TEXTURE**2) & (likeness < LOST)
            gain[y, x] = a[y, x] - b[y, x]
    return gain, kept, lost


@kernel
def _toned(background: Array, picture: Array, covered: Array, where: Array) -> Array:
    """The background, corrected at `where` by the tone curve of what is not `covered`.

    A camera's exposure is no pure gain, so a pixel is best predicted by others of its brightness.
    """
    step = TONE_STEP
    bins = int(256 / step) + 2
    sums, weights = np.zeros((3, bins), np.float32), np.zeros(bins, np.float32)
    for y in range(0, covered.shape[0], 3):
        for x in range(0, covered.shape[1], 3):
            if not covered[y, x]:
                k = int(min(max(background[0, y, x], 0), 255) / step + 0.5)
                weights[k] += 1
                for c in range(3):
                    sums[c, k] += picture[c, y, x] - background[c, y, x]
    for c in range(3):
        for k in range(bins):
            sums[c, k] /= weights[k] + 20  # a level that is seldom seen is left as it is
    result = background.copy()
    for y in range(covered.shape[0]):
        for x in range(covered.shape[1]):
            if where[y, x]:
                place = min(max(background[0, y, x], 0), 255) / step
                k = int(place)
                for c in range(3):
                    low, high = sums[c, k], sums[c, k + 1]
                    result[c, y, x] += low + (place - k) * (high - low)
    return result


def relit_like(picture: Array, target: Array) -> Array:
    """A picture from another day or device, with the target's tones, colours and broad light.

    Objects in either are outliers of each fit.
    """
    for _ in range(2):  # patches are compared better once the gain is nearly right
        gain = np.median((np.abs(target[0]) + DARK) / (np.abs(picture[0]) + DARK))
        picture = picture * gain
        picture[0] += DARK * (gain - 1)
        picture = TextureComparison(target, picture).relit(picture)
    everywhere = np.ones(picture.shape[1:], bool)
    for _ in range(3):
        apart = local_mean(distance(picture, target), PATCH)
        shared = apart <= 2 * np.median(apart)
        picture = _toned(picture, target, ~shared, everywhere)
        picture += np.stack([resize(filled(c, shared), c.shape) for c in target - picture])
    return picture


def inpainting(background: Array, picture: Array, covered: Array) -> Array:
    """What to show where the picture is `covered`: the background, in the picture's own light."""
    visible = halved(covered.view(np.uint8)) == 0
    if visible.all() or not visible.any():
        return background
    result = _toned(background, picture, covered, covered)
    result[0] += resize(filled(halved(picture[0] - background[0]), visible), picture.shape) * FILL
    return result
