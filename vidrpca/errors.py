"""The error that users can act on."""


class VidrpcaError(Exception):
    """Bad input, a bad setting or a failed write. The message is one line that names the cause."""
