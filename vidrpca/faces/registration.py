"""Finds the motions that bring photos into their own low-rank model, as RASL does.

Peng, Ganesh, Wright, Xu and Ma, "RASL: Robust Alignment by Sparse and Low-rank Decomposition for
Linearly Correlated Images", PAMI 2012. A convex solve gives the subspace, and a robust Gauss–Newton
step moves each photo towards it, in turn.

A motion (a, b, x, y) is a similarity about the centre, from the aligned frame to the photo: the
matrix [[1 + a, −b], [b, 1 + a]], and a shift in units of the picture's mean side.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np
from numpy import fft

from vidrpca.core.frames import Array
from vidrpca.solvers import solve

GAP = 0.02
REWEIGHTINGS = 2
REACH = 0.15
"""Of the mean side: the largest shift that is searched for."""
DARK = 0.1
"""Of a photo's mean level. Darker parts are not amplified to the full."""
FAINT = 0.3
"""Of a photo's mean squared contrast. Likewise."""


class Stage(NamedTuple):
    side: int
    """The pictures' mean side, in pixels."""
    rank: int
    """Kept low, or the subspace would take in the shifts themselves."""
    steps: int
    searches: int = 0
    """So many of the first steps try every shift: Gauss–Newton reaches only a pixel or two."""


def refine(images: Array, motions: Array, stages: Iterable[Stage]) -> tuple[Array, Array]:
    """Better motions for grey `images`, and the share of each one's detail that is left over."""
    for stage in stages:
        motions, misfits = _refined(images, motions, stage)
    return motions, misfits


def _refined(images: Array, motions: Array, stage: Stage) -> tuple[Array, Array]:
    height, width = images.shape[1:]
    scale = min(stage.side / math.sqrt(height * width), 1)
    size = max(round(width * scale), 2), max(round(height * scale), 2)
    details = [_detail(cv2.resize(image, size, interpolation=cv2.INTER_AREA)) for image in images]
    x, y = (axis.ravel() for axis in np.meshgrid(*map(_coordinates, size, size[::-1])))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    for step in range(stage.steps):
        pairs = zip(details, matrices(motions, size), strict=True)
        warped = np.stack([cv2.warpAffine(*pair, size, flags=flags) for pair in pairs])
        values, across, down, cover = np.ascontiguousarray(
            warped.reshape(len(images), -1, 4).transpose(2, 0, 1)
        )
        inside = cover > 0.999
        if step % 2 == 0 or step <= stage.searches:
            basis = _subspace(values, inside, stage.rank)
        if step < stage.searches:
            motions = _centre(motions + _best_shifts(values, basis[:1].sum(axis=0), size))
            continue
        fits = [
            _gauss_newton(value, np.vstack([u * x + v * y, v * x - u * y, u, v, basis]), seen)
            for value, u, v, seen in zip(values, across, down, inside, strict=True)
        ]
        changes, misfits = map(np.array, zip(*fits, strict=True))
        motions = _centre(motions + changes)
    return motions, misfits


def matrices(motions: Array, size: tuple[int, int]) -> Array:
    """(photos, 2, 3), in the pixels of pictures of this width and height."""
    a, b = motions[:, :2].T
    linear = np.array([[1 + a, -b], [b, 1 + a]]).transpose(2, 0, 1)
    centre = (np.array(size) - 1) / 2
    return np.dstack(
        [linear, centre - linear @ centre + motions[:, 2:] * math.sqrt(math.prod(size))]
    )


def _centre(motions: Array) -> Array:
    """Or they could all drift together."""
    return motions - np.median(motions, axis=0)


def _best_shifts(values: Array, template: Array, size: tuple[int, int]) -> Array:
    """The motions, in whole pixels, at which each photo correlates best with the template."""
    template = template * np.sign((values @ template).sum())  # a singular vector has either sign
    photos, pattern = (fft.rfft2(stack.reshape(-1, *size[::-1])) for stack in (values, template))
    scores = fft.irfft2(photos * pattern.conj(), size[::-1])
    x, y = np.meshgrid(*(fft.fftfreq(count, 1 / count) for count in size))
    shifts = np.stack([0 * x, 0 * y, x, y], axis=2) / math.sqrt(x.size)
    near = np.abs(shifts).max(axis=2) <= REACH
    return shifts[near][scores[:, near].argmax(axis=1)]


def _coordinates(count: int, other: int) -> Array:
    return (np.arange(count, dtype=np.float32) - (count - 1) / 2) / math.sqrt(count * other)


def _detail(image: Array) -> Array:
    """The finest detail at an even contrast, its two derivatives by a shift, and ones.

    Shading and the edges of shadows move with the light, and would pull a photo with them.
    """
    light = cv2.GaussianBlur(image, (0, 0), 1.0)
    detail = (cv2.GaussianBlur(image, (0, 0), 0.7) - light) / (light + DARK * light.mean() + 1e-6)
    power = detail**2
    detail /= np.sqrt(cv2.GaussianBlur(power, (0, 0), 2.0) + FAINT * power.mean() + 1e-12)
    down, across = np.gradient(detail * math.sqrt(detail.size))
    return np.dstack([detail, across, down, np.ones_like(detail)])


def _subspace(values: Array, inside: Array, rank: int) -> Array:
    """(rank, pixels)."""
    inside = inside | ~inside.any()
    result = solve("sqrt-pcp", values.T, observed=inside.T, tol=GAP)
    leading = result.right_vectors[:, :rank] / result.singular_values[:rank]
    return leading.T.astype(np.float32) @ result.low_rank.T


def _gauss_newton(value: Array, design: Array, inside: Array) -> tuple[Array, float]:
    """Cauchy-weighted least squares for a change of motion and a point of the subspace."""
    weights = inside
    for _ in range(REWEIGHTINGS + 1):
        weighted = design * weights
        solution = np.linalg.lstsq(weighted @ design.T, -weighted @ value)[0]
        rest = np.abs(value + solution @ design) * inside
        weights = inside / (1 + (rest / (rest.mean() + 1e-9)) ** 2)
    return solution[:4], float((rest.sum() + 1e-9) / (np.abs(value[inside]).sum() + 1e-9))
