"""Baseline: the same job as `vidrpca IN --out BG FG`, done with OpenCV's MOG2.

    python -m scripts.baselines.mog2_pipeline IN BG FG [--preset P] [--crf N] [--x264-params K=V]

The decoder, MOG2 and both encoders are threaded. The benchmarks give it the encoder settings that
vidrpca uses by default.
"""

import argparse
import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import av
import cv2
import numpy as np

QUEUED_FRAMES = 8
SPECK = np.ones((3, 3), np.uint8)


class Encoder:
    """An H.264 file fed from a background thread."""

    def __init__(self, path: str, source: av.VideoStream, options: dict[str, str]) -> None:
        self.container = av.open(path, "w")
        self.stream = self.container.add_stream("libx264", source.average_rate, options=options)
        encoder = self.stream.codec_context
        encoder.width, encoder.height = source.codec_context.width, source.codec_context.height
        encoder.pix_fmt = "yuv420p"
        encoder.thread_type = "AUTO"
        self.worker = ThreadPoolExecutor(1)
        self.pending: deque[Future[None]] = deque()

    def write(self, bgr: np.ndarray) -> None:
        self.pending.append(self.worker.submit(self._encode, bgr))
        if len(self.pending) > QUEUED_FRAMES:
            self.pending.popleft().result()

    def _encode(self, bgr: np.ndarray) -> None:
        planes = cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_I420)
        self.container.mux(self.stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))

    def close(self) -> None:
        for job in self.pending:
            job.result()
        self.container.mux(self.stream.encode())
        self.container.close()


def bgr_frames(path: str) -> Iterator[np.ndarray]:
    with av.open(path) as container:
        container.streams.video[0].codec_context.thread_type = "AUTO"
        for frame in container.decode(video=0):
            yield frame.to_ndarray(format="bgr24")


def subtract(frames: Iterable[np.ndarray]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Background and cut-out foreground of each frame."""
    model = cv2.createBackgroundSubtractorMOG2()
    for frame in frames:
        _, mask = cv2.threshold(model.apply(frame), 200, 255, cv2.THRESH_BINARY)
        mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, SPECK)
        yield model.getBackgroundImage(), cv2.bitwise_and(frame, frame, mask=mask)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("outputs", nargs=2)
    parser.add_argument("--preset", default="veryfast")
    parser.add_argument("--crf", default="20")
    parser.add_argument("--x264-params", default="")
    args = parser.parse_args()

    start, count = time.perf_counter(), 0
    options = {"preset": args.preset, "crf": args.crf, "x264-params": args.x264_params}
    with av.open(args.source) as source:
        encoders = [Encoder(path, source.streams.video[0], options) for path in args.outputs]
    for layers in subtract(bgr_frames(args.source)):
        for encoder, layer in zip(encoders, layers, strict=True):
            encoder.write(layer)
        count += 1
    for encoder in encoders:
        encoder.close()
    print(f"{count} frames, {count / (time.perf_counter() - start):.1f} frames/s")


if __name__ == "__main__":
    main()
