"""The low-rank background of one window: a few pictures, of which each frame shows a mix."""

from typing import NamedTuple

import numpy as np

from vidrpca.frames import Array
from vidrpca.stream.lift import robust_fit


class Light(NamedTuple):
    """One frame's place in a subspace."""

    mix: Array
    samples: Array
    """Its background at the sampled rows, which means the same in any subspace."""
    misfit: float
    """The share of the sampled rows that it does not explain."""


class Subspace:
    def __init__(self, components: Array, rows: Array, typical: Array) -> None:
        """`components` is (rank, 3, h, w), and `rows` indexes a flattened picture."""
        self._shape = components.shape[1:]
        self._components = components.reshape(len(components), -1)
        self._typical = typical.take(rows)
        self._design = np.ascontiguousarray(self._components[:, rows])
        self._luma_rows = int(np.count_nonzero(rows < components[0, 0].size))
        self._projection = np.linalg.pinv(self._design.astype(np.float64)).astype(np.float32)

    def light(self, samples: Array, near: Light | None) -> Light:
        start = (self._typical if near is None else near.samples) @ self._projection
        mix, misfit = robust_fit(self._design, samples, self._luma_rows, start)
        return Light(mix, mix @ self._design, misfit)

    def render(self, light: Light) -> Array:
        return np.dot(light.mix, self._components).reshape(self._shape)
