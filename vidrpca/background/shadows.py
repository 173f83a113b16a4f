"""How dark the shadows of one scene are, learnt from the darkenings that keep its texture."""

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.jit import kernel
from vidrpca.core.stored import Stored
from vidrpca.imaging.filters import local_mean, logs

STEPS = 24
STEP = 1 / 12
"""Darkenings are counted in steps of this much log luma."""
UNEVEN = 0.12
"""Standard deviation of the log gain, beyond which a patch is no single shadow."""
FAINT = 0.02
"""Texture is clipped to this, in log luma, so that one strong edge has one vote."""
SHADOW_LIKENESS = 0.2
"""A step of darkening is mostly shadow if this share of the scene's texture shows through."""
FORGETTING = 0.98
WARM_UP, LEARN_EVERY = 32, 3
FIRST_GUESS = 0.62
"""The share of the light that a shadow is taken to leave, until shadows have been seen."""


def shadows_are_due(count: int) -> bool:
    """Whether to learn from this column with objects: from all at first, and later from some."""
    return count <= WARM_UP or count % LEARN_EVERY == 0


class ShadowModel(Stored):
    """The depth of shadows, from a histogram of darkenings and the texture that each keeps.

    One patch cannot tell a shadow from a dark coat, but all patches of equal darkness can.
    """

    STORED = ("_moments", "depth")

    def __init__(self) -> None:
        self._moments = np.zeros((2, STEPS))
        self.depth = _shadow_depth(FIRST_GUESS)
        """The share of the light that masks let a shadow take."""

    def add(self, picture: Array, background: Array) -> None:
        now, then = logs(picture[0]), logs(background[0])
        gain = now - then
        self._moments *= FORGETTING
        mean, square = local_mean(gain, 7), local_mean(gain * gain, 7)
        _gather(mean, square, _texture(now), _texture(then), self._moments)
        shared, own = (np.convolve(m, (0.25, 0.5, 0.25), "same") for m in self._moments)
        # Steps that have been seen little keep to the first guess.
        prior_weight = 100 * FAINT**2
        guessed = np.arange(STEPS) * STEP < -np.log(FIRST_GUESS)
        likeness = (shared + 2 * SHADOW_LIKENESS * prior_weight * guessed) / (own + prior_weight)
        steps = np.cumsum(np.clip(likeness / SHADOW_LIKENESS - 1, -0.25, 1)).argmax() + 0.5
        self.depth = _shadow_depth(float(np.exp(-steps * STEP)))


def _shadow_depth(left: float) -> float:
    """Faint shadows pass within luma's own tolerance, and deep ones need all the room they take."""
    return max(1.2 * (0.83 - left), 0.0)


def _texture(plane: Array) -> Array:
    fine = local_mean(plane, 3)
    return fine - local_mean(fine, 5)


@kernel
def _gather(mean: Array, square: Array, now: Array, then: Array, moments: Array) -> None:
    for y in range(0, mean.shape[0]):
        for x in range(y % 2, mean.shape[1], 2):
            step = int(0.5 - mean[y, x] / STEP)
            if 0 < step < STEPS and square[y, x] - mean[y, x] ** 2 < UNEVEN**2:
                a, b = min(max(now[y, x], -FAINT), FAINT), min(max(then[y, x], -FAINT), FAINT)
                moments[0, step] += a * b
                moments[1, step] += b * b
