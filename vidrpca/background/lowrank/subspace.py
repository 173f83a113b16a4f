"""One window's low-rank model: component pictures, whose combinations are the backgrounds."""

import numpy as np

from vidrpca.background.lowrank.subspace_fit import SubspaceFit, robust_fit
from vidrpca.core.frames import Array
from vidrpca.core.stored import State, Stored, checked
from vidrpca.imaging.downscaling import luma_rows


class Subspace(Stored):
    STORED = ("_typical",)

    def __init__(self, components: Array, rows: Array, typical: Array) -> None:
        """`components` is (rank, 3, h, w), and `rows` indexes a flattened picture."""
        self._shape = components.shape[1:]
        self._rows, self._typical = rows, typical.take(rows)
        self._luma_rows = luma_rows(self._shape)
        self._span(components.reshape(len(components), -1))

    def state(self) -> State:
        return super().state() | {"components": self._components}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._span(checked(state["components"], np.float32, (None, self._components.shape[1])))

    def stored_fit(self, state: State) -> SubspaceFit:
        """The fit of which `state` is the `_asdict()`. It may be of an earlier subspace."""
        checked(state["samples"], np.float32, self._typical.shape)
        checked(state["coefficients"], np.float32, (None,))
        return SubspaceFit(**state)

    def _span(self, components: Array) -> None:
        self._components, self._design = components, np.ascontiguousarray(components[:, self._rows])
        self._projection = np.linalg.pinv(self._design.T.astype(np.float64)).astype(np.float32, "C")

    def fit(self, samples: Array, near: SubspaceFit | None) -> SubspaceFit:
        start = self._typical if near is None else near.samples
        return robust_fit(self._design, self._projection, samples, self._luma_rows, start)

    def render(self, fit: SubspaceFit) -> Array:
        # As fast as the BLAS here, and wakes none of its threads.
        return np.einsum("k,kp->p", fit.coefficients, self._components).reshape(self._shape)
