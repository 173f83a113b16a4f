"""What one face under many lights tells: its shadows, its most even light, and any strangers."""

import math
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.settings import Align, Method, Settings
from vidrpca.faces.loader import Faces
from vidrpca.solvers import Decomposition, solve

TOL = 1e-3
"""A tighter gap changes the pictures by less than a grey level."""
FIRST_TOL = 1e-2
SHADOW = 0.65
"""A pixel with less than this share of the light that the first solve gave it is in shadow."""
DARKNESS = 0.02
"""Below this share of the mean level, a pixel's darkness says nothing."""
SECOND_LAM = 1.3
"""With the shadows out of the way, λ can be this much larger, which keeps more of the face."""
FEATURE_GRID = (56, 64)
"""Fine enough for a face's features, and too coarse for noise."""
STRANGE = 2.6
"""An image does not belong if it lies this many times as far off as the median one."""
NEGLIGIBLE = 0.002
PORTRAIT_WHITE = 0.9


@dataclass(frozen=True)
class FacesJob:
    method: Method = Settings.method
    sigma: float | None = None
    tol: float = TOL
    overwrite: bool = False
    align: Align = "auto"
    lam: float | None = None
    mu: float | None = None


def remove_shadows(matrix: Array, job: FacesJob, covered: Array | None = None) -> Decomposition:
    """Solve twice, the second time with the shadows that the first found as missing entries.

    In one solve a shadow still pulls L down by a little, however large it is; a missing entry
    does not. Outlier Pursuit judges whole images, and is solved once.
    """
    if job.method == "outlier-pursuit":
        return solve(job.method, matrix, lam=job.lam, tol=job.tol)
    solver = partial(solve, job.method, matrix, mu=job.mu)
    first = solver(sigma=job.sigma, lam=job.lam, observed=covered, tol=max(job.tol, FIRST_TOL))
    lit = matrix >= SHADOW * first.low_rank - DARKNESS * matrix.mean()
    lit = lit if covered is None else lit & covered
    lam = job.lam or SECOND_LAM / math.sqrt(max(matrix.shape) * np.count_nonzero(lit) / lit.size)
    sigma = None if job.mu else first.weights.get("sigma")
    return solver(sigma=sigma, lam=lam, observed=lit, tol=job.tol, warm_start=first)


def portrait(images: Array, white: int) -> Array:
    """The mix of the images, in positive amounts, whose light is the most even."""
    coarse = np.stack([cv2.resize(image, (6, 6), interpolation=cv2.INTER_AREA) for image in images])
    light = coarse.reshape(len(images), 36, -1).mean(axis=2)
    amounts = np.ones(len(images))
    for _ in range(100):  # least squares towards 1; stopping early keeps many images in the mix
        amounts *= light.sum(axis=1) / np.maximum(light @ (amounts @ light), 1e-12)
    mix = np.tensordot(amounts.astype(np.float32), images, 1)
    mix *= PORTRAIT_WHITE * white / max(float(np.percentile(mix, 99)), 1e-12)
    return np.rint(mix.clip(0, white)).astype(images.dtype)


def strangeness(faces: Faces, basis: Array) -> Array:
    """Each image's mean absolute distance from the subspace, over the median image's.

    A stranger differs in the features, all over the face. A grazing light differs far more, but
    only in a few highlights, so the Euclidean distance would rank it higher.
    """
    residuals = (faces.matrix - basis @ (basis.T @ faces.matrix)).T.reshape(-1, *faces.shape)
    coarse = (cv2.resize(image, FEATURE_GRID, interpolation=cv2.INTER_AREA) for image in residuals)
    distances = np.array([abs(image).mean() for image in coarse], float)
    return distances / max(float(np.median(distances)), NEGLIGIBLE * faces.white)
