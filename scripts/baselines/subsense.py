"""Baseline: SuBSENSE's masks a second. Run it with a Python that has pybgs and OpenCV.

    python subsense.py VIDEO FRAMES

pybgs builds against Debian's libopencv-dev and NumPy 1, so it needs an environment of its own.
Only `apply` is timed. The rate is the last line printed.
"""

import sys
import time

import cv2
import pybgs


def main(video: str, most: int) -> None:
    capture, frames = cv2.VideoCapture(video), []
    while len(frames) < most and (frame := capture.read()[1]) is not None:
        frames.append(frame)
    model = pybgs.SuBSENSE()
    model.apply(frames[0])
    started = time.perf_counter()
    for frame in frames[1:]:
        model.apply(frame)
    rate = (len(frames) - 1) / (time.perf_counter() - started)
    del model  # its destructor prints
    print(rate)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
