"""What an object has learnt, as arrays and plain data that a model file can hold."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from vidrpca.core.frames import Array

State = dict[str, Any]
"""Its values are arrays, numbers, text, None, and lists and states of those."""


class Stored:
    """The names in `STORED`, less a leading underscore, are keys of the model file's format."""

    STORED: ClassVar[tuple[str, ...]] = ()

    def state(self) -> State:
        """A copy, which stays as it is while the object goes on learning."""
        return {name.lstrip("_"): _copy(getattr(self, name)) for name in self.STORED}

    def restore(self, state: State) -> None:
        """Take on a state. The object must have been made for frames of the same format."""
        for name in self.STORED:
            own, value = getattr(self, name), state[name.lstrip("_")]
            if isinstance(own, Stored):
                own.restore(value)
            elif isinstance(own, np.ndarray):
                shape = own.shape if own.dtype.names is None else (None,)
                setattr(self, name, checked(value, own.dtype, shape))
            elif isinstance(value, Real) or value is own is None:
                setattr(self, name, value)
            else:
                raise ValueError(f"{name} is no number")


def checked(array: Any, dtype: Any, shape: Sequence[int | None]) -> Array:
    """A stored array, which kernels read without checking bounds. None stands for any length."""
    if not (
        isinstance(array, np.ndarray)
        and array.dtype == dtype
        and all(wanted in (None, side) for wanted, side in zip(shape, array.shape, strict=True))
    ):
        raise ValueError("an array has the wrong type or shape")
    return np.ascontiguousarray(array)


def optional(array: Any, dtype: Any, shape: Sequence[int | None]) -> Array | None:
    return None if array is None else checked(array, dtype, shape)


def _copy(value: Any) -> Any:
    if isinstance(value, Stored):
        return value.state()
    return value.copy() if isinstance(value, np.ndarray) else value
