"""The low-rank part of new columns, under a decomposition that has been found.

With L = UΣVᵀ held, each column x of the problem stands alone. Its coordinates c minimise
½·cᵀΣ⁻¹c + g(x − Uc), by the engine's iteration with a linear map in place of the SVT.
"""

from typing import NamedTuple

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.solvers.devices.cpu import Cpu
from vidrpca.solvers.devices.protocol import row_blocks

_BOUNDS = np.geomspace(1000, 0.1, 150)
"""λ/ρ at each iteration, in the fit's last. The first ones reach outliers larger than it saw."""
_RELAXATION = 1.7
_BLOCK_ENTRIES = 1 << 18


class Projector(NamedTuple):
    left: Array
    """U."""
    values: Array
    lam: float
    rho: float
    noise_bound: float
    """Residuals up to this size are noise, and cost their square."""

    def coordinates(self, samples: Array) -> Array:
        """Of each row, in which NaN marks a missing entry. No row affects another."""
        blocks = (samples[rows] for rows in row_blocks(samples.shape, _BLOCK_ENTRIES))
        return np.concatenate([self._block(np.array(block, order="C")) for block in blocks])

    def _block(self, data: Array) -> Array:
        run, left, seen = Cpu().run, self.left.astype(data.dtype), ~np.isnan(data)
        data[~seen] = 0
        state, reflection = data - data @ left @ left.T, np.empty_like(data)
        bounds = _BOUNDS * self.lam / self.rho
        steps = [(1 / (1 + self.noise_bound / bound), bound) for bound in bounds]
        run("reflect", state, seen, *steps[0], data, reflection)
        for step, following in zip(steps, [*steps[1:], steps[-1]], strict=True):
            shrink = self.values / (self.values + step[1] / self.lam)
            found = reflection @ left * shrink.astype(data.dtype)
            drift = following[1] / step[1] - 1
            low_rank = found @ left.T
            run(
                "relax",
                state,
                seen,
                *step,
                data,
                low_rank,
                _RELAXATION,
                drift,
                *following,
                reflection,
            )
        return found
