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
from vidrpca.core.jit import ONE, ZERO, kernel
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
    x, y = (axis.ravel() for axis in np.meshgrid(*map(_coordinates, size, size[::-1], strict=True)))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warped = np.empty((4, len(images), *size[::-1]), np.float32)
    for step in range(stage.steps):
        pairs = zip(details, matrices(motions, size), strict=True)
        for number, pair in enumerate(pairs):
            cv2.split(cv2.warpAffine(*pair, size, flags=flags), list(warped[:, number]))
        values, across, down, cover = warped.reshape(4, len(images), -1)
        inside = cover > 0.999
        if step % 2 == 0 or step <= stage.searches:
            basis = _subspace(values, inside, stage.rank)
        if step < stage.searches:
            motions = _centre(motions + _best_shifts(values, basis[:1].sum(axis=0), size))
            continue
        fits = [
            _gauss_newton(_design(u, v, x, y, basis, value), seen)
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


def _gauss_newton(design: Array, inside: Array) -> tuple[Array, float]:
    """Cauchy-weighted least squares for a change of motion and a point of the subspace."""
    weights = inside.astype(np.float32)
    for _ in range(REWEIGHTINGS + 1):
        products = _products(design, weights)
        solution = np.linalg.lstsq(products[:, :-1], -products[:, -1])[0]
        misfit = _reweigh(design, solution, inside, weights)
    return solution[:4], misfit


@kernel
def _design(u: Array, v: Array, x: Array, y: Array, basis: Array, value: Array) -> Array:
    """The derivatives by a motion's four numbers, the basis, and last the values."""
    design = np.empty((len(basis) + 5, len(value)), np.float32)
    for i in range(len(value)):
        design[0, i], design[1, i] = u[i] * x[i] + v[i] * y[i], v[i] * x[i] - u[i] * y[i]
        design[2, i], design[3, i], design[-1, i] = u[i], v[i], value[i]
    for row in range(len(basis)):
        for i in range(len(value)):
            design[4 + row, i] = basis[row, i]
    return design


@kernel
def _products(design: Array, weights: Array) -> Array:
    """Of each row but the last with each row."""
    products = np.empty((len(design), len(design)), np.float32)
    for j in range(len(design) - 1):
        for k in range(j, len(design)):
            total = ZERO
            for i in range(len(weights)):
                total += weights[i] * design[j, i] * design[k, i]
            products[j, k] = products[k, j] = total
    return products[:-1]


@kernel
def _reweigh(design: Array, solution: Array, inside: Array, weights: Array) -> float:
    """Renew the weights, and give the share of the values that the solution leaves over."""
    value, rest = design[-1], design[-1].copy()
    for j in range(len(solution)):
        for i in range(len(rest)):
            rest[i] += solution[j] * design[j, i]
    left = whole = np.float32(1e-9)
    for i in range(len(rest)):
        left += abs(rest[i]) * np.float32(inside[i])
        whole += abs(value[i]) * np.float32(inside[i])
    scale = np.float32(len(rest)) / left
    for i in range(len(rest)):
        weights[i] = np.float32(inside[i]) / (ONE + (rest[i] * scale) ** 2)
    return float(left / whole)
