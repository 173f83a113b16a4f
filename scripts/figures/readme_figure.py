"""Draw the README's picture from the demo clip: python -m scripts.figures.readme_figure"""

from itertools import islice

import numpy as np
from PIL import Image

import vidrpca

FRAME = 120


def main() -> None:
    result = next(islice(vidrpca.separate("assets/demo.mp4"), FRAME, None))
    row = np.hstack([result.frame, result.background, result.foreground])
    Image.fromarray(row).save("docs/images/demo.jpg", quality=88)


if __name__ == "__main__":
    main()
