"""Draw the manual's picture: python -m scripts.figures.faces_figure docs/images/faces.jpg"""

import sys

import cv2
import numpy as np

from tests.support.scenes.portraits import photographs
from vidrpca.faces.lighting import FacesJob, remove_shadows

SHOWN = [9, 12, 19, 23, 34, 37]


def main(path: str) -> None:
    before = np.array([photo.picture for photo in photographs(size=(140, 160), colour=True)])
    matrix = before.reshape(len(before), -1).T.astype(np.float32)
    after = remove_shadows(matrix, FacesJob()).low_rank.T.reshape(before.shape)
    rows = [np.hstack(images[SHOWN]) for images in (before, after, 2 * abs(before - after))]
    cv2.imwrite(path, np.vstack(rows).clip(0, 255).astype(np.uint8)[..., ::-1])


if __name__ == "__main__":
    main(sys.argv[1])
