"""The error that users can act on."""


class VidrpcaError(Exception):
    """Bad input, a bad setting or a failed write. The message is one line that names the cause."""


def explain(error: BaseException) -> str:
    """Any error's cause, in one line."""
    if isinstance(error, VidrpcaError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory; try a smaller --window or --scale"
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else str(error)
    return f"unexpected {type(error).__name__}: {error} (VIDRPCA_DEBUG=1 shows where)"
