"""The speed limit: decode a video and encode its background and foreground, computing nothing.

    python -m scripts.baselines.codecs_alone IN BG FG

The layers are worked out beforehand and held in memory (4 GB for 800 frames of 1080p). Then the
decoder and two encoders run side by side, with vidrpca's settings. It prints their seconds.
It encodes every frame, where vidrpca repeats an unchanged one without running the encoder.
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import numpy as np

from vidrpca.core.frames import Planes
from vidrpca.core.options import X264_CRF, X264_PARAMS, X264_PRESET
from vidrpca.core.runlog import RunLog
from vidrpca.core.settings import Settings
from vidrpca.media.read.opening import open_source
from vidrpca.stream.separator import Separator


def layers(video: str) -> tuple[Fraction, list[list[av.VideoFrame]]]:
    """The frame rate, and the frames of the background and of the foreground."""
    separator = Separator(Settings(), ("background", "foreground"))
    backgrounds, foregrounds, last = [], [], None
    with open_source(video) as source:
        for split in separator.run(source, RunLog()):
            assert split.background and split.foreground
            unchanged, last = split.background is last, split.background
            backgrounds.append(backgrounds[-1] if unchanged else _packed(split.background))
            foregrounds.append(_packed(split.foreground))
        return source.rate, [backgrounds, foregrounds]


def _packed(planes: Planes) -> av.VideoFrame:
    samples = np.concatenate([plane.ravel() for plane in planes])
    return av.VideoFrame.from_ndarray(samples.reshape(-1, planes[0].shape[1]), "yuv420p")


def decode(video: str) -> None:
    with av.open(video) as container:
        container.streams.video[0].codec_context.thread_type = "AUTO"
        for _ in container.decode(video=0):
            pass


def encode(path: str, frames: list[av.VideoFrame], rate: Fraction) -> None:
    options = {"preset": X264_PRESET, "crf": str(X264_CRF), "x264-params": X264_PARAMS}
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", rate, options)
        stream.codec_context.width, stream.codec_context.height = frames[0].width, frames[0].height
        stream.codec_context.thread_count = 1  # the three jobs already fill two cores
        for index, frame in enumerate(frames):
            frame.pts = index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def main(video: str, *outputs: str) -> None:
    rate, pictures = layers(video)
    started = time.perf_counter()
    with ThreadPoolExecutor(3) as pool:
        jobs = [pool.submit(encode, *job, rate) for job in zip(outputs, pictures, strict=True)]
        for job in [pool.submit(decode, video), *jobs]:
            job.result()
    print(time.perf_counter() - started)


if __name__ == "__main__":
    main(*sys.argv[1:])
