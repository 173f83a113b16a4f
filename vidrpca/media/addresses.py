"""Tells addresses from file names, and keeps their secrets out of what is shown."""

import os
import re
from pathlib import Path
from urllib.parse import SplitResult, quote, urlsplit

PIPE = "-"
SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https")
_ADDRESS = re.compile(r"([a-z][a-z0-9+.-]+)://", re.IGNORECASE)


def is_address(source: object) -> bool:
    """Only a string can be one, and only if no file has that name."""
    return isinstance(source, str) and bool(_ADDRESS.match(source)) and not os.path.lexists(source)


def split_address(address: str) -> SplitResult:
    """`urlsplit`, which would take a bracket in a password for part of the host."""
    user = re.compile(r"(?<=://)[^/?#]*(?=@)")
    return urlsplit(user.sub(lambda match: quote(os.fsencode(match[0]), ":%"), address, count=1))


def redact(text: str) -> str:
    """An address as its scheme, host and port. Other text is returned as it is.

    Cameras take passwords before the host, in the query and in the path, so all three go.
    """
    match = _ADDRESS.search(text)
    if not match:
        return text
    rest = text[match.end() :]
    if re.match(r"[^/?#@]*[/?#].*@", rest, re.DOTALL) or not rest:
        return text[: match.end()] + "..."  # an unescaped password: no part is surely the host
    host = re.split(r"[/?#]", rest.rpartition("@")[2])[0]
    return text[: match.end()] + host


def stem_of(input: str | os.PathLike[str]) -> str:
    """What outputs are named after."""
    if input == PIPE:
        return "stdin"
    if is_address(input):
        host = redact(str(input)).partition("://")[2]
        return re.sub(r"[^\w.]+", "-", host).strip(".-") or "stream"
    return Path(os.path.abspath(input)).stem  # noqa: PTH100 (a link keeps its own name)
