"""Writes each object of each frame: as CSV, for MOTChallenge, or as COCO with masks."""

import json
from array import array
from typing import BinaryIO

import numpy as np

from vidrpca import __version__
from vidrpca.core.frames import Split, TrackedObject
from vidrpca.media.formats import PictureFormat
from vidrpca.media.write.files import write_all

TRACKS_FORMAT = 1
CSV_HEADER = "frame,time,id,x,y,width,height,cx,cy,area,score\n"


class CsvTracks:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        write_all(file, CSV_HEADER.encode())

    def write(self, split: Split) -> None:
        when = f"{split.frame.index},{round(split.frame.time, 3)}"
        lines = (
            f"{when},{o.id},{o.x},{o.y},{o.width},{o.height},"
            f"{o.cx:.2f},{o.cy:.2f},{o.area},{o.score:.3f}\n"
            for o in split.objects()
        )
        write_all(self._file, "".join(lines).encode())

    def close(self) -> None:
        pass


class MotTracks:
    """That format counts frames and pixels from 1."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def write(self, split: Split) -> None:
        lines = (
            f"{split.frame.index + 1},{o.id},{o.x + 1},{o.y + 1},{o.width},{o.height},"
            f"{o.score:.3f},-1,-1,-1\n"
            for o in split.objects()
        )
        write_all(self._file, "".join(lines).encode())

    def close(self) -> None:
        pass


class CocoTracks:
    """The annotations come first, so that they need not wait in memory."""

    def __init__(self, file: BinaryIO, format: PictureFormat) -> None:
        self._file, self._size = file, (format.height, format.width)
        self._indices, self._times, self._count = array("q"), array("d"), 0
        head = {
            "info": {"format_version": TRACKS_FORMAT, "description": f"vidrpca {__version__}"},
            "licenses": [],
            "categories": [{"id": 1, "name": "object", "supercategory": "object"}],
        }
        write_all(file, json.dumps(head)[:-1].encode() + b', "annotations": [')

    def write(self, split: Split) -> None:
        self._indices.append(split.frame.index)
        self._times.append(split.frame.time)
        for o in split.objects():
            self._count += 1
            annotation = {
                "id": self._count,
                "image_id": split.frame.index + 1,
                "category_id": 1,
                "track_id": o.id,
                "bbox": [o.x, o.y, o.width, o.height],
                "area": o.area,
                "score": round(o.score, 3),
                "iscrowd": 0,
                "segmentation": {"size": self._size, "counts": run_lengths(o, *self._size)},
            }
            self._item(annotation, is_first=self._count == 1)

    def close(self) -> None:
        write_all(self._file, b'\n], "images": [')
        height, width = self._size
        for index, time in zip(self._indices, self._times, strict=True):
            image = {"id": index + 1, "file_name": f"{index:06}.png", "width": width}
            image |= {"height": height, "frame": index, "time": round(time, 3)}
            self._item(image, is_first=index == self._indices[0])
        write_all(self._file, b"\n]}\n")

    def _item(self, item: object, *, is_first: bool) -> None:
        text = json.dumps(item, separators=(",", ":"))
        write_all(self._file, ("," * (not is_first) + "\n" + text).encode())


def run_lengths(found: TrackedObject, height: int, width: int) -> list[int]:
    """COCO's: down the picture's columns, starting with a run outside the object."""
    columns = np.zeros((found.width, height), bool)
    columns[:, found.y : found.y + found.height] = found.mask.T
    changes = np.diff(columns.ravel(), prepend=False, append=False).nonzero()[0] + found.x * height
    counts: list[int] = np.diff(changes, prepend=0, append=height * width).tolist()
    return counts if counts[-1] else counts[:-1]
