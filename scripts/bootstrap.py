"""Set up `.venv` in the checkout, then run the demo or the tests. Needs only Python 3.14 or later.

    python3 scripts/bootstrap.py demo     splits assets/demo.mp4 into demo_bg.mp4 and demo_fg.mp4
    python3 scripts/bootstrap.py test     runs the tests

Further arguments go to vidrpca or to pytest.
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
LEAST_PYTHON = (3, 14)
TASKS = {
    "demo": (".", "vidrpca assets/demo.mp4 --out demo_bg.mp4 demo_fg.mp4 --overwrite"),
    "test": (".[test]", "pytest"),
}


def run(*command: object) -> None:
    status = subprocess.run([str(part) for part in command], cwd=ROOT).returncode
    if status:
        sys.exit(status)


def install(task: str, requirement: str) -> None:
    """Skipped if it has been done for this pyproject.toml in this place."""
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    receipt = ENVIRONMENT / f"installed-{task}"
    if PYTHON.exists() and receipt.exists() and receipt.read_text() == wanted:
        return
    print(f"Installing vidrpca into {ENVIRONMENT}", flush=True)
    run(sys.executable, "-m", "venv", ENVIRONMENT)
    run(PYTHON, "-m", "pip", "install", "-q", "--disable-pip-version-check", "-e", requirement)
    receipt.write_text(wanted)


def main() -> None:
    if sys.version_info < LEAST_PYTHON:
        sys.exit("vidrpca needs Python {}.{} or later".format(*LEAST_PYTHON))
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    task, *arguments = sys.argv[1:]
    requirement, command = TASKS[task]
    install(task, requirement)
    run(PYTHON, "-m", *command.split(), *arguments)


if __name__ == "__main__":
    main()
