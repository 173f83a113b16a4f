"""The engine's operations on an NVIDIA GPU. Importing this module needs CuPy."""

import ast
import inspect
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

import cupy
import cupyx
import numpy as np
from cupy.cuda import cublas

from vidrpca.core.blas import limited_blas
from vidrpca.core.frames import Array
from vidrpca.solvers.devices import formulas
from vidrpca.solvers.devices.protocol import MOST_GRAM_COLUMNS, Device, Sweep, on_gpu

_GRAM_ROWS = 2048  # rows summed in the working precision, by one block of threads
_SUMMING_THREADS = 1 << 18
_BLOCK_ENTRIES = 1 << 25  # bounds the temporaries outside the iteration


def _device_function(formula: Any) -> str:
    """One of the `formulas`, as CUDA C."""
    definition: Any = ast.parse(inspect.getsource(formula)).body[0]
    arguments = ", ".join(f"R {argument.arg}" for argument in definition.args.args)
    body = ast.unparse(definition.body[-1])
    return f"template <class R> __device__ R {definition.name}({arguments}) {{ {body}; }}\n"


def _kernel(name: str, inputs: str, outputs: str, code: str) -> Any:
    used = "".join(map(_device_function, (formulas.clipped, formulas.reflected, formulas.relaxed)))
    return cupy.ElementwiseKernel(inputs, outputs, code, f"vidrpca_{name}", preamble=used)


_STEP = "W seen, T t, T bound"
_U = "T u = clipped<T>(t * x * T(seen), bound);"
_EACH = "\n#pragma unroll 4\nfor (long long j = i; j < count; j += _ind.size())"
_dual = _kernel("dual", f"T x, {_STEP}", "T out", _U + "out = u")
_reflect = _kernel("reflect", f"T d, T x, {_STEP}", "T out", _U + "out = reflected<T>(d, x, u)")
_relax = _kernel(
    "relax",
    f"T d, {_STEP}, T low, T step, T drift",
    "T x",
    _U + "x = relaxed<T>(d, x, u, low, step, drift)",
)
_dot = _kernel(
    "dot",
    "raw T a, raw T b, int64 count",
    "float64 total",
    f"T sum = 0; {_EACH} sum += a[j] * b[j]; total = sum",
)
_clip_sums = _kernel(
    "clip_sums",
    "raw T x, raw bool seen, bool masked, T level, int64 count",
    "float64 excess, float64 inside, float64 outside",
    f"""T a = 0, b = 0, c = 0; {_EACH} {{
        T size = masked && !seen[j] ? T(0) : abs(x[j]);
        if (size > level) {{ a += size - level; c += 1; }} else b += size * size;
    }} excess = a; inside = b; outside = c""",
)


class Gpu(Device):
    """CuPy arrays, and one fused kernel over the whole matrix for each element-wise step."""

    xp = cupy
    block_entries = _BLOCK_ENTRIES
    in_cache = False

    def run(self, kernel: str, *arguments: Any) -> Any:
        if kernel == "clip_sums":
            return self._clip_sums(*arguments)
        real = arguments[0].dtype.type
        values: list[Any] = [
            a if on_gpu(a) else _all_seen() if a is None else real(a) for a in arguments
        ]
        if kernel == "dual":
            return _dual(*values)
        x, seen, t, bound, d, *others, out = values
        if kernel == "reflect":
            return _reflect(d, x, seen, t, bound, out)
        low, step, drift, t_next, bound_next = others
        _relax(d, seen, t, bound, low, step, drift, x)
        _reflect(d, x, seen, t_next, bound_next, out)
        mask = seen if seen.ndim and seen.dtype == bool else None  # others' sums are not used
        return self._clip_sums(x, mask, float(bound_next / t_next))

    def gram(self, block: Array, precise: bool) -> Array:
        block = cupy.ascontiguousarray(block)
        columns = block.shape[1]
        height = max(_GRAM_ROWS, 16 * columns)
        total = cupy.zeros((columns, columns))
        convert = precise and block.dtype != np.float64
        stride = max(_BLOCK_ENTRIES // (columns * height), 1) * height if convert else len(block)
        for top in range(0, len(block), stride):
            part = block[top : top + stride]
            part = part.astype(np.float64) if convert else part
            whole = len(part) // height * height
            if whole:
                total += _grams(part[:whole], height).sum(0, dtype=np.float64)
            if whole < len(part):
                total += part[whole:].T @ part[whole:]
        return total

    def dot(self, a: Array, b: Array) -> float:
        totals = cupy.empty(min(_SUMMING_THREADS, a.size))
        return float(_dot(a.ravel(), b.ravel(), a.size, totals).sum())

    def squares(self, block: Array, axis: int) -> Array:
        if axis == 0 and len(block) > _GRAM_ROWS > 8 * block.shape[1]:
            return self.gram(block, False).diagonal()  # far quicker than summing down columns
        return (block * block).sum(axis, dtype=np.float64)

    def top_eigenvalue(self, gram: Array) -> float:
        return max(float(cupy.linalg.eigvalsh(gram)[-1]), 0.0)

    def adopt(self, array: Any) -> Array:
        return cupy.asarray(array)

    def to_host(self, array: Any) -> Array:
        order = "F" if array.flags.f_contiguous and not array.flags.c_contiguous else "C"
        if array.nbytes < 1 << 20:
            return array.get(order=order)
        return array.get(order=order, out=cupyx.empty_pinned(array.shape, array.dtype, order))

    def free_bytes(self) -> float:
        return cupy.cuda.Device().mem_info[0] + cupy.get_default_memory_pool().free_bytes()

    @contextmanager
    def sweeping(self, shape: tuple[int, ...]) -> Iterator[Sweep]:
        # The CPU works on the small Gram matrices, where more threads only cost time.
        with limited_blas(1) if shape[1] <= MOST_GRAM_COLUMNS else nullcontext():
            yield lambda work: work(slice(None))

    def _clip_sums(self, x: Array, seen: Array | None, level: float) -> Array:
        sums = cupy.empty((3, min(_SUMMING_THREADS, x.size)))
        mask = cupy.empty(1, bool) if seen is None else seen.ravel()
        _clip_sums(x.ravel(), mask, seen is not None, x.dtype.type(level), x.size, *sums)
        return sums.reshape(3, -1).sum(1).get()


@cache
def _all_seen() -> Array:
    """An array, since CuPy takes no kernel's type from a scalar."""
    return cupy.ones((), bool)


def _grams(matrix: Any, height: int) -> Array:
    """The Gram matrix of every `height` rows. CuPy's matmul would first copy the transpose."""
    count, n = len(matrix) // height, matrix.shape[1]
    grams = cupy.empty((count, n, n), matrix.dtype)
    one, zero = np.ones(1, matrix.dtype), np.zeros(1, matrix.dtype)
    single = matrix.dtype == np.float32
    multiply = cublas.sgemmStridedBatched if single else cublas.dgemmStridedBatched
    stack = matrix.data.ptr, n, n * height
    sizes = cublas.CUBLAS_OP_N, cublas.CUBLAS_OP_T, n, n, height
    result = grams.data.ptr, n, n * n, count
    handle = cupy.cuda.device.get_cublas_handle()
    multiply(handle, *sizes, one.ctypes.data, *stack, *stack, zero.ctypes.data, *result)
    return grams
