"""Compiles the usual kernels on a first run, on the cores that would wait for the first one.

`kernels.json` lists them in the order in which a run needs them; `scripts/list_kernels.py` writes
it. Each process takes its share from the end, and leaves the results in Numba's cache.
"""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from vidrpca.core.machine import available_memory
from vidrpca.workers.pool import launch

KERNELS = Path(__file__).with_name("kernels.json")
MOST_PROCESSES, PROCESS_BYTES = 7, 1e9
"""Each needs a third of that, and the run itself has yet to grow."""


@contextmanager
def compilers(cores: int) -> Iterator[Callable[[], None]]:
    """Gives a function that starts a process for each core. They end with the block."""
    with ExitStack() as processes:

        def start() -> None:
            count = int(min(cores, MOST_PROCESSES, available_memory() / PROCESS_BYTES))
            for number in range(count):
                process = processes.enter_context(launch(__name__, str(number), str(count)))
                processes.callback(process.kill)

        yield start


def numba_type(description: Any) -> Any:
    """From a number type's name, a list for a tuple, or an array's properties."""
    import numba
    from numpy.lib.format import descr_to_dtype

    match description:
        case str(name):
            return getattr(numba.types, name)
        case list(items):
            return numba.types.Tuple(list(map(numba_type, items)))
    dtype = numba.from_dtype(descr_to_dtype(description["dtype"]))
    return numba.types.Array(**description | {"dtype": dtype})


def main(number: int, count: int) -> None:
    kernels = json.loads(KERNELS.read_bytes())
    # One process has all the forms of a kernel, since they share an index in the cache.
    for name in list(kernels)[::-1][number::count]:
        module, _, function = name.rpartition(".")
        for arguments in kernels[name]:
            getattr(import_module(module), function).compile(tuple(map(numba_type, arguments)))


if __name__ == "__main__":
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # if this fails, the run compiles them itself
    main(*map(int, sys.argv[1:]))
