"""Run the named sections, or all of them, each in a process of its own.

    python -m scripts.benchmarks DATA
    python -m scripts.benchmarks DATA faces "video --rows speed start-up"

A section's own options go inside its quotes; "video --help" lists them.
"""

import argparse
import pkgutil
import shlex
import subprocess
import sys
from pathlib import Path

PREFIX = "bench_"


def main(argv: list[str]) -> int:
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    known = [
        module.name.removeprefix(PREFIX) for module in modules if module.name.startswith(PREFIX)
    ]
    parser = argparse.ArgumentParser(
        "python -m scripts.benchmarks",
        description=__doc__,
        formatter_class=argparse.RawTextHelpFormatter,
    )
    parser.add_argument("data", help="the folder that holds labelled/, video/ and the rest")
    parser.add_argument("sections", nargs="*", metavar="section", help=", ".join(known))
    args = parser.parse_args(argv)
    sections = [shlex.split(section) for section in args.sections or known]
    for section in sections:
        if not section or section[0] not in known:
            parser.error(f"no section {shlex.join(section)!r}; there are {', '.join(known)}")
    failed = False
    for name, *options in sections:
        print(f"\n## {name}\n", flush=True)
        command = [sys.executable, "-m", f"scripts.benchmarks.{PREFIX}{name}", args.data, *options]
        failed |= subprocess.run(command).returncode != 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
