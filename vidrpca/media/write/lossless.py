"""Writers that keep every value: numbered PNGs, TIFF stacks and NumPy arrays."""

import io
import re
from collections.abc import Callable
from typing import Any, BinaryIO, cast

import cv2
import numpy as np
from numpy.lib import format as npy

from vidrpca.core.frames import Array, Frame, Planes
from vidrpca.media.formats import Calibration, to_deep_picture, to_picture
from vidrpca.media.write.files import OUR_CHUNK, PNG_HEADER_BYTES, write_all
from vidrpca.media.write.track import LastResult, Track, stretch

CLASSIC_TIFF_BYTES = 3 << 30


def _picture(planes: Planes, track: Track) -> Array:
    convert = to_deep_picture if track.quality.bits > 8 else to_picture
    return convert(planes, track.format)


class PngWriter:
    """Each file is named by its frame's number in the input. Floats are stretched to 16 bits."""

    def __init__(self, save: Callable[[str, bytes], None], track: Track) -> None:
        self._save, self._track = save, track
        self._encoded = LastResult(self._encode)

    def write(self, planes: Planes, frame: Frame) -> None:
        self._save(f"{frame.index:06}.png", self._encoded(planes))

    def close(self) -> None:
        pass

    def _encode(self, planes: Planes) -> bytes:
        format = self._track.format
        picture = planes[0]
        if format.alpha:
            picture = cv2.cvtColor(picture, cv2.COLOR_RGBA2BGRA)
        elif format.space in ("yuv", "rgb"):
            picture = cv2.cvtColor(_picture(planes, self._track), cv2.COLOR_RGB2BGR)
        if picture.dtype == np.float32:
            picture = stretch(picture, self._track.shown_range, np.uint16)
        png = cv2.imencode(".png", picture)[1].tobytes()
        return png[:PNG_HEADER_BYTES] + OUR_CHUNK + png[PNG_HEADER_BYTES:]


class _WholeWrites(io.BufferedWriter):
    """tifffile ignores short writes. Given a descriptor it uses NumPy, which names no cause."""

    def fileno(self) -> int:
        raise io.UnsupportedOperation


class TiffWriter:
    """One uncompressed page a frame. BigTIFF, which fewer programs read, only if need be.

    A calibration is written as ImageJ does, which needs all pixels in one block.
    """

    def __init__(self, file: BinaryIO, track: Track) -> None:
        import tifffile

        format, frames = track.format, track.expected_frames
        big = frames is None or 2 * frames * format.frame_bytes > CLASSIC_TIFF_BYTES
        self._file = _WholeWrites(cast(io.RawIOBase, file))
        self._tiff = tifffile.TiffWriter(self._file, bigtiff=big)
        self._photometric = "minisblack" if format.space == "grey" else "rgb"
        self._picture = LastResult(lambda planes: _picture(planes, track))
        self._track, self._count = track, 0
        self._tags: dict[str, Any] = {}
        if calibration := track.calibration:
            self._tags = {
                "contiguous": True,
                "description": "ImageJ=",
                "resolution": calibration.resolution,
                "resolutionunit": calibration.resolution_unit,
            }

    def write(self, planes: Planes, frame: Frame) -> None:
        picture = self._picture(planes)
        self._shape, self._count = picture.shape, self._count + 1
        self._tiff.write(
            picture,
            photometric=self._photometric,
            metadata=None,
            **self._tags,
        )

    def close(self) -> None:
        if self._track.calibration:
            self._tiff.overwrite_description(self._description(self._track.calibration))
        self._tiff.close()
        self._file.detach()

    def _description(self, calibration: Calibration) -> str:
        import tifffile

        entries = dict(calibration.values)
        if calibration.unit:
            entries["unit"] = calibration.unit
        if calibration.timed:
            entries["finterval"] = float(1 / self._track.rate)
        # ImageJ's own escape, which also keeps each entry on its line.
        escaped: dict[str, Any] = {
            key: re.sub("[^ -~]", lambda match: f"\\u{ord(match[0]):04X}", str(value))
            for key, value in entries.items()
        }
        axes = "TYXS"[: 1 + len(self._shape)]
        return tifffile.imagej_description((self._count, *self._shape), axes, **escaped)


class NpyWriter:
    """One array with the frames along its first axis, valid after every frame."""

    def __init__(self, file: BinaryIO, track: Track) -> None:
        self._file, self._count = file, 0
        self._picture = LastResult(lambda planes: to_picture(planes, track.format, track.signed))

    def write(self, planes: Planes, frame: Frame) -> None:
        picture = self._picture(planes)
        if not self._count:
            self._write_header(picture)
        write_all(self._file, picture.data)
        self._count += 1
        self._write_header(picture)

    def close(self) -> None:
        pass

    def _write_header(self, picture: Array) -> None:
        """NumPy pads a header so that the first axis can grow without moving the data."""
        fields = npy.header_data_from_array_1_0(picture) | {"shape": (self._count, *picture.shape)}
        header = io.BytesIO()
        npy.write_array_header_1_0(header, fields)
        self._file.seek(0)
        write_all(self._file, header.getvalue())
        self._file.seek(0, io.SEEK_END)
