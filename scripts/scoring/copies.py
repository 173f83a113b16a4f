"""Changed copies of a labelled clip, to show that the defaults do not fit those clips alone."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np

from scripts.benchmarks.common.inputs import cached, decoded
from tests.support.scores import grey_frames
from vidrpca.core.frames import Array

FPS = 25


def _same(picture: Array) -> Array:
    return picture


def _cropped(picture: Array) -> Array:
    height, width = (side // 16 * 2 for side in picture.shape[:2])
    return picture[height:-height, width:-width]


def _noisy(picture: Array) -> Array:
    noise = np.empty(picture.shape, np.int16)
    cv2.randn(noise, (0,) * 3, (10,) * 3)
    return cv2.add(picture, noise, dtype=cv2.CV_8U)


@dataclass(frozen=True)
class Change:
    picture: Callable[[Array], Array] = _same
    label: Callable[[Array], Array] = _same
    first: int | None = None
    step: int = 1
    crf: int = 16
    key_interval: int = 250

    def clip(self, original: Path, copy: Path) -> Path:
        def make(path: Path) -> None:
            cv2.setRNGSeed(0)
            self._encode(map(self.picture, decoded(original)[self.first :: self.step]), path)

        return original if self == Change() else cached(copy, make)

    def truth(self, original: Path) -> list[Array]:
        labels = list(grey_frames(original.with_suffix(".truth.mkv")))
        return [self.label(label) for label in labels[self.first :: self.step]]

    def _encode(self, pictures: Iterable[Array], path: Path) -> None:
        options = {"preset": "veryfast", "crf": str(self.crf), "threads": "1"}
        options |= {"g": str(self.key_interval), "sc_threshold": "0"}
        with av.open(str(path), "w") as container:
            stream = container.add_stream("libx264", FPS // abs(self.step), options)
            for picture in pictures:
                if not stream.codec_context.is_open:
                    stream.codec_context.height, stream.codec_context.width = picture.shape[:2]
                planes = cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420)
                container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
            container.mux(stream.encode())


CHANGES = {
    "reversed": Change(step=-1),
    "cropped": Change(_cropped, _cropped),
    "darkened": Change(lambda picture: cv2.convertScaleAbs(picture, alpha=0.4)),
    "noisy": Change(_noisy),
    "recompressed": Change(crf=30, key_interval=100_000),
    "fifth": Change(first=2, step=5),  # keeps WavingTrees' one scored frame
}
GREY = Change(lambda picture: cv2.merge([cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)] * 3))
TRIPLED = Change(lambda picture: cv2.resize(picture, None, fx=3, fy=3))
