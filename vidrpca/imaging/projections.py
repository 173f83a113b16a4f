"""The surface on which a panorama lies: a plane, or for a wide one, a sphere.

A ray is a point of the reference picture in homogeneous coordinates, with its sign: what lies
behind the camera is negative. So a homography must have a positive determinant.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vidrpca.core.frames import Array

WIDE = 0.8
"""Widths by which a picture must be off the reference for a plane to stretch it too much."""


class Projection(NamedTuple):
    basis: Array
    """From a point of the plane, or a direction on the sphere, to its ray."""
    radius: float | None = None
    """The sphere's, in pixels. It is laid flat by longitude and latitude."""

    def rays(self, x: Array, y: Array) -> Array:
        x, y = np.broadcast_arrays(x, y)
        points = x, y, np.ones_like(x)
        if self.radius:
            x, y = x / self.radius, y / self.radius
            points = np.sin(x) * np.cos(y), np.sin(y), np.cos(x) * np.cos(y)
        return np.stack(points, axis=-1) @ self.basis.T

    def points(self, rays: Array) -> Array:
        x, y, z = np.moveaxis(rays @ np.linalg.inv(self.basis).T, -1, 0)
        if self.radius:
            return self.radius * np.stack([np.arctan2(x, z), np.arctan2(y, np.hypot(x, z))], -1)
        return np.stack([x / z, y / z], axis=-1)


def outline_rays(shape: tuple[int, ...], warps: Sequence[Array] | Array) -> Array:
    """(n, 9, 3): the corners, the middles of the sides and, fifth, the centre of each picture."""
    x, y = np.meshgrid(np.linspace(0, shape[1] - 1, 3), np.linspace(0, shape[0] - 1, 3))
    return np.stack([x.ravel(), y.ravel(), np.ones(9)], axis=-1) @ np.swapaxes(warps, 1, 2)


def shift_of(shape: tuple[int, ...], warp: Array) -> float:
    """The most that the outline moves along an axis; infinite if it passes the horizon."""
    before, after = outline_rays(shape, [np.eye(3), warp])
    if after[:, 2].min() <= 0:
        return np.inf
    return float(np.abs(after / after[:, 2:] - before).max())


def projection_for(shape: tuple[int, ...], warps: Sequence[Array]) -> Projection:
    if max(shift_of(shape, warp) for warp in warps) < WIDE * shape[1]:
        return Projection(np.eye(3))
    lenses = [
        np.array([[focal, 0, shape[1] / 2], [0, focal, shape[0] / 2], [0, 0, 1]])
        for focal in shape[1] * np.geomspace(0.3, 30, 80)
    ]
    # With the right focal length, each homography of a turning camera is a rotation.
    lens = min(lenses, key=lambda lens: np.log(np.linalg.cond(_turns(lens, warps))).sum())
    across, _, ahead = np.moveaxis(_turns(lens, warps), 2, 0)
    across, ahead = (way / np.linalg.norm(way, axis=1, keepdims=True) for way in (across, ahead))
    # A camera does not roll, so the vertical is square to all its rows. That levels the horizon.
    down = np.linalg.solve(across.T @ across + 1e-3 * len(across) * np.eye(3), [0, 1, 0])
    down /= np.linalg.norm(down)
    right = np.cross(down, ahead.sum(axis=0) + 1e-6)
    right /= np.linalg.norm(right)
    return Projection(lens @ np.column_stack([right, down, np.cross(right, down)]), lens[0, 0])


def _turns(lens: Array, warps: Sequence[Array]) -> Array:
    return np.linalg.inv(lens) @ np.array(warps) @ lens
