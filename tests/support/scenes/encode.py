"""Rendered pictures into a video file."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av

from vidrpca.core.frames import Array

BT601 = 6  # FFmpeg's code for the matrix by which PyAV converts RGB unless told otherwise


def write_video(
    path: str | Path, pictures: Iterable[Array], fps: float, crf: int = 18, preset: str = "veryfast"
) -> Path:
    """Encode RGB pictures of an even size as H.264, with a key frame every two seconds or less."""
    pictures = iter(pictures)
    first = next(pictures)
    options = {"crf": str(crf), "preset": preset, "g": str(max(1, round(2 * fps)))}
    with av.open(str(Path(path).absolute()), "w") as container:
        stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1001), options)
        stream.codec_context.height, stream.codec_context.width = first.shape[:2]
        stream.codec_context.pix_fmt = "yuv420p"
        stream.codec_context.colorspace = BT601
        stream.codec_context.thread_type = "FRAME"
        for picture in chain([first], pictures):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())
    return Path(path)
