"""The `vidrpca` program: picks the command, and turns its errors into one line."""

import gc
import importlib
import os
import signal
import sys

from vidrpca.cli.console import say
from vidrpca.core.errors import explain
from vidrpca.core.program import as_program

COMMANDS = ("batch", "faces")


def main(argv: list[str] | None = None) -> int:
    """Run a command and return its exit status. Set VIDRPCA_DEBUG to see tracebacks."""
    argv = sys.argv[1:] if argv is None else argv
    command, *arguments = argv if _has_command(argv) else ["video", *argv]
    try:
        with as_program(say):
            status: int = importlib.import_module(f"vidrpca.cli.{command}").main(arguments)
    except KeyboardInterrupt:
        say("interrupted")
        return 128 + signal.SIGINT
    except Exception as error:
        if os.environ.get("VIDRPCA_DEBUG"):
            raise
        say(explain(error))
        return 1
    return status


def program() -> None:
    """The entry point of the installed command."""
    gc.set_threshold(200_000)  # importing Numba makes many objects, and no garbage
    if _has_command(sys.argv[1:]):
        sys.exit(main())
    status = main()
    # All files are closed. Unloading the libraries is slow, and a thread may be left in a solve.
    os._exit(status)


def _has_command(argv: list[str]) -> bool:
    return bool(argv) and argv[0] in COMMANDS
