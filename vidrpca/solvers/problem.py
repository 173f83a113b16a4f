"""Checking a user's matrix, and putting it in the form that the engine works on."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.solvers.certificate import rounding
from vidrpca.solvers.devices.choice import open_device
from vidrpca.solvers.devices.protocol import on_gpu
from vidrpca.solvers.storage.choice import open_storage
from vidrpca.solvers.storage.protocol import Matrix, Storage, is_dask

_SAFE_EXPONENT = 30  # squares and their sums stay far inside float32's range
_ROUNDING_SHARE = 0.2  # of the tolerance, beyond which float32 will not do
_MATRICES = {"cpu": 4, "cuda": 6}  # beside D; a GPU's temporary arrays are whole matrices


@dataclass(frozen=True)
class Problem:
    """`data` is D/unit, transposed if D is wide, C-ordered, with zeros for missing entries."""

    storage: Storage
    data: Matrix
    observed: Matrix | None
    share: float
    """Of the entries, those observed."""
    transposed: bool
    unit: float
    peak: float
    """The largest magnitude in `data`."""
    given: Any
    """D itself. The result's arrays are of its kind."""

    @property
    def shape(self) -> tuple[int, ...]:
        """D's shape."""
        return tuple(self.given.shape)

    def turned(self, array: Array) -> Array:
        """From D's orientation to the engine's, or back."""
        return array.T if self.transposed else array

    def sample(self, matrix: Matrix, where: Any) -> Array:
        """A small part of a matrix, in main memory."""
        storage = self.storage
        return storage.device.to_host(storage.loaded(storage.array(matrix)[where]))


@contextmanager
def pose(
    matrix: Any, observed: Any, tol: float, device: str | None, workdir: str | Path | None = None
) -> Iterator[Problem]:
    """Check the input. Copies it only if its type, order, scale or missing entries require."""
    require_positive(tol=tol)
    device = device or ("cuda" if on_gpu(matrix) else "cpu")
    processor = open_device(device)
    if isinstance(matrix, np.ma.MaskedArray):
        raise ValueError("D is a masked array: pass D.data, and ~D.mask as observed")
    given, seen = _as_array(matrix), None if observed is None else _as_array(observed)
    if given.dtype.kind not in "biuf":
        raise ValueError(f"D must hold real numbers, not {given.dtype}")
    if given.ndim != 2 or not given.size > 0:
        raise ValueError(f"D must be a matrix with at least one entry, not of shape {given.shape}")
    if seen is not None and seen.shape != given.shape:
        raise ValueError(f"observed has shape {seen.shape}, but D has {given.shape}")
    transposed = given.shape[0] < given.shape[1]
    tall, dtype = given.T if transposed else given, working_type(given.dtype, min(given.shape), tol)
    usable = seen is None and tall.dtype == dtype and (is_dask(tall) or tall.flags.c_contiguous)
    copies = (not usable) + (is_dask(tall) or on_gpu(tall) != (device == "cuda"))
    needed = tall.size * dtype.itemsize * (_MATRICES[device] + copies)
    with open_storage(tall, processor, needed, workdir) as storage:
        data, columns, share = storage.placed(tall), tall.shape[1], 1.0
        if seen is not None:
            seen, share = _mask(storage, storage.placed(seen.T if transposed else seen))
        if not usable:
            data = storage.made(_known, columns, dtype, data, seen)
        peak = float(np.max(storage.total(_peak, data)))
        if not math.isfinite(peak):
            raise ValueError("D holds NaN or infinity in an entry that is not marked as missing")
        exponent = math.frexp(peak)[1] - 1
        unit = 2.0**exponent if abs(exponent) > _SAFE_EXPONENT else 1.0
        if unit != 1:
            data = storage.made(partial(_divided, unit), columns, dtype, data)
        yield Problem(storage, data, seen, share, transposed, unit, peak / unit, given)


def reachable_gap(columns: int) -> float:
    """The smallest tolerance that float32 serves."""
    return rounding(np.float32, columns) / _ROUNDING_SHARE


def working_type(dtype: Any, columns: int, tol: float) -> np.dtype[Any]:
    """float32 if that holds the input exactly and can reach the tolerance; else float64."""
    single = np.can_cast(dtype, np.float32)
    return np.dtype(np.float32 if single and reachable_gap(columns) <= tol else np.float64)


def require_positive(**values: float | None) -> None:
    for name, value in values.items():
        if value is not None and not 0 < value < math.inf:
            raise ValueError(f"{name} must be positive and finite, not {value}")


def _as_array(array: Any) -> Any:
    keep = on_gpu(array) or is_dask(array) or isinstance(array, np.memmap)
    return array if keep else np.asarray(array)


def _known(data: Array, seen: Array | None) -> Array:
    return data if seen is None else np.where(seen, data, data.dtype.type(0))


def _peak(data: Array) -> list[float]:
    return [float(data.max()), -float(data.min())]


def _divided(unit: float, data: Array) -> Array:
    return data / unit


def _mask(storage: Storage, observed: Matrix) -> tuple[Matrix, float]:
    """As C-ordered booleans, and the share that are true."""
    false, true = storage.total(
        lambda part: (int((part == 0).sum()), int((part == 1).sum())), observed
    )
    if false + true < math.prod(observed.shape):
        raise ValueError("observed must hold only true and false")
    if not true:
        raise ValueError("observed marks every entry as missing")
    return storage.made(lambda part: part, observed.shape[1], bool, observed), true / (false + true)
