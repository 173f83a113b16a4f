"""Draw the manual's picture of a rendered pan: python -m scripts.figures.pan_figure"""

import warnings

import numpy as np
from PIL import Image

import vidrpca
from tests.support.scenes import Pan, Scene, Sway

FRAMES = 40, 85, 160


def main() -> None:
    scene = Scene((480, 270), effects=[Pan(0, 10, 0.4), Sway(0.01)])
    with warnings.catch_warnings(action="ignore"):  # that the camera moves
        results = list(vidrpca.separate(list(scene.pictures()), fps=scene.fps))
    rows = [
        np.hstack([r.frame, r.background, r.foreground]) for r in map(results.__getitem__, FRAMES)
    ]
    Image.fromarray(np.vstack(rows)).save("docs/images/pan.jpg", quality=82)


if __name__ == "__main__":
    main()
