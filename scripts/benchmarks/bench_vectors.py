"""Which of the stream's kernels compile to packed vector arithmetic on this x86 processor."""

import os
import re
import sys
import tempfile

from scripts.benchmarks.common.figures import show
from scripts.benchmarks.common.inputs import busy_street, section_parser

PACKED = re.compile(r"\bv\w*(?:ps|pd)\b.*%[yz]mm|\bvp(?:add|sub|mul)\w+.*%[yz]mm")


def main(argv: list[str]) -> None:
    section_parser(__doc__).parse_args(argv)
    with tempfile.TemporaryDirectory() as cache:
        os.environ["NUMBA_CACHE_DIR"] = cache  # Numba cannot show the code of a cached kernel
        from numba.core.dispatcher import Dispatcher

        import vidrpca

        for _ in vidrpca.separate([*busy_street((320, 180), 150).pictures()]):
            pass
    modules = [module for name, module in sys.modules.items() if name.startswith("vidrpca.")]
    for module in modules:
        for name, kernel in vars(module).items():
            own = isinstance(kernel, Dispatcher) and kernel.__module__ == module.__name__
            if own and kernel.signatures and "nogil" in kernel.targetoptions:
                count = len(PACKED.findall(kernel.inspect_asm(kernel.signatures[0])))
                show(f"{module.__name__}.{name}", str(count), detail="packed instructions")


if __name__ == "__main__":
    main(sys.argv[1:])
