"""Writes the list of kernels that a first run compiles side by side: those that the demo needs.

python -m scripts.list_kernels
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numpy.lib.format import dtype_to_descr

from vidrpca.core.job import Outputs, VideoJob
from vidrpca.jobs.run import run_video
from vidrpca.workers.compiler import KERNELS

DEMO = Path(__file__).parents[1] / "assets/demo.mp4"


def described(kind: Any) -> Any:
    if isinstance(kind, numba.types.BaseTuple):
        return list(map(described, kind))
    if not isinstance(kind, numba.types.Array):
        return "boolean" if kind == numba.boolean else str(kind)
    is_record = isinstance(kind.dtype, numba.types.Record)
    dtype = dtype_to_descr(kind.dtype.dtype) if is_record else str(kind.dtype)
    return {"dtype": dtype, "ndim": kind.ndim, "layout": kind.layout, "readonly": not kind.mutable}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        numba.config.CACHE_DIR = folder  # before any kernel is imported
        with event.install_recorder("numba:compile") as recorder:
            run_video(VideoJob(DEMO, Outputs(f"{folder}/bg.mp4", f"{folder}/fg.mp4"), threads=1))
    kernels: dict[str, list[Any]] = {}
    for _, happening in recorder.buffer:
        dispatcher, arguments = happening.data["dispatcher"], happening.data["args"]
        if happening.is_start and (dispatcher.stats.cache_path or "").startswith(folder):
            name = f"{dispatcher.py_func.__module__}.{dispatcher.py_func.__name__}"
            kernels.setdefault(name, []).append(list(map(described, arguments)))
    lines = (f"{json.dumps(name)}: {json.dumps(forms)}" for name, forms in kernels.items())
    KERNELS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    print(f"{len(kernels)} kernels are listed in {KERNELS}", file=sys.stderr)


if __name__ == "__main__":
    main()
