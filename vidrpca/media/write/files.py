"""Whole writes, and the mark that tells our PNG frames from anyone else's."""

import struct
import zlib
from pathlib import Path
from typing import BinaryIO

PNG_HEADER_BYTES = 33
_MARK = b"tEXtSoftware\0vidrpca"
OUR_CHUNK = struct.pack(">I", len(_MARK) - 4) + _MARK + struct.pack(">I", zlib.crc32(_MARK))
"""Follows the header of each PNG that we write, and tells our frames from anyone else's."""


def is_our_frame(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(PNG_HEADER_BYTES + len(OUR_CHUNK)).endswith(OUR_CHUNK)


def write_all(file: BinaryIO, data: bytes | memoryview) -> None:
    """An unbuffered file may take only a part at a time."""
    rest = memoryview(data).cast("B")
    while rest:
        rest = rest[file.write(rest) :]
