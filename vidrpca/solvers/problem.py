"""Checking a user's matrix, and putting it in the form that the engine works on."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.solvers.certificate import rounding
from vidrpca.solvers.devices.choice import open_device
from vidrpca.solvers.devices.protocol import Device, on_gpu

_SAFE_EXPONENT = 30  # squares and their sums stay far inside float32's range
_ROUNDING_SHARE = 0.2  # of the tolerance, beyond which float32 will not do


@dataclass(frozen=True)
class Problem:
    """`data` is D/unit, transposed if D is wide, C-ordered, with zeros for missing entries."""

    device: Device
    data: Array
    observed: Array | None
    share: float
    """Of the entries, those observed."""
    transposed: bool
    unit: float
    peak: float
    """The largest magnitude in `data`."""
    from_gpu: bool
    """Whether D was a CuPy array, as the result's arrays then are."""

    @property
    def shape(self) -> tuple[int, ...]:
        """D's shape."""
        return self.data.shape[::-1] if self.transposed else self.data.shape

    def turned(self, matrix: Array) -> Array:
        """From D's orientation to the engine's, or back."""
        return matrix.T if self.transposed else matrix


def pose(matrix: Any, observed: Any, tol: float, device: str | None) -> Problem:
    """Check the input. Copies it only if its type, order, scale or missing entries require."""
    require_positive(tol=tol)
    processor = open_device(device or ("cuda" if on_gpu(matrix) else "cpu"))
    xp = processor.xp
    if isinstance(matrix, np.ma.MaskedArray):
        raise ValueError("D is a masked array: pass D.data, and ~D.mask as observed")
    data = matrix if on_gpu(matrix) else np.asarray(matrix)
    if data.dtype.kind not in "biuf":
        raise ValueError(f"D must hold real numbers, not {data.dtype}")
    if data.ndim != 2 or not data.size:
        raise ValueError(f"D must be a matrix with at least one entry, not of shape {data.shape}")
    transposed = data.shape[0] < data.shape[1]
    seen = None if observed is None else _mask(processor.adopt(observed), data.shape)
    dtype = working_type(data.dtype, min(data.shape), tol)
    data = processor.adopt(data)
    data = xp.ascontiguousarray(data.T if transposed else data, dtype)
    share = 1.0
    if seen is not None:
        seen = xp.ascontiguousarray(seen.T if transposed else seen)
        data, share = xp.where(seen, data, dtype.type(0)), float(seen.mean())
    peak = float(xp.maximum(data.max(), -data.min()))
    if not math.isfinite(peak):
        raise ValueError("D holds NaN or infinity in an entry that is not marked as missing")
    exponent = math.frexp(peak)[1] - 1
    unit = 2.0**exponent if abs(exponent) > _SAFE_EXPONENT else 1.0
    data = data if unit == 1 else data / unit
    return Problem(processor, data, seen, share, transposed, unit, peak / unit, on_gpu(matrix))


def working_type(dtype: Any, columns: int, tol: float) -> np.dtype[Any]:
    """float32 if that holds the input exactly and can reach the tolerance; else float64."""
    single = np.can_cast(dtype, np.float32)
    reachable = rounding(np.float32, columns) <= _ROUNDING_SHARE * tol
    return np.dtype(np.float32 if single and reachable else np.float64)


def require_positive(**values: float | None) -> None:
    for name, value in values.items():
        if value is not None and not 0 < value < math.inf:
            raise ValueError(f"{name} must be positive and finite, not {value}")


def _mask(observed: Array, shape: tuple[int, ...]) -> Array:
    if observed.shape != shape:
        raise ValueError(f"observed has shape {observed.shape}, but D has {shape}")
    if observed.dtype != bool and ((observed != 0) & (observed != 1)).any():
        raise ValueError("observed must hold only true and false")
    if not observed.any():
        raise ValueError("observed marks every entry as missing")
    return observed.astype(bool, copy=False)
