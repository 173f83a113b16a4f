"""The usual recipe for an empty scene: the median of 100 frames, by OpenCV and NumPy.

    python -m scripts.baselines.median_still IN OUT

Frames are skipped, or sought where they lie further apart than key frames usually do.
"""

import sys

import cv2
import numpy as np

FRAMES, SEEK_BEYOND = 100, 250


def main(video: str, out: str) -> None:
    capture, frames, place = cv2.VideoCapture(video), [], 0
    for index in np.linspace(0, capture.get(cv2.CAP_PROP_FRAME_COUNT) - 1, FRAMES, dtype=int):
        if index - place > SEEK_BEYOND:
            capture.set(cv2.CAP_PROP_POS_FRAMES, place := index)
        for _ in range(index - place):
            capture.grab()
        frames.append(capture.read()[1])
        place = index + 1
    cv2.imwrite(out, np.median(frames, axis=0).astype(np.uint8))


if __name__ == "__main__":
    main(*sys.argv[1:])
