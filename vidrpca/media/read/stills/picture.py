"""One picture from a file, upright, with all its bits."""

from pathlib import Path

import cv2
import numpy as np

from vidrpca.core.errors import VidrpcaError
from vidrpca.core.frames import Array


def read_picture(path: Path) -> Array:
    """(h, w) grey or (h, w, 3) RGB."""
    try:
        data = np.fromfile(path, np.uint8)
    except OSError as error:
        raise VidrpcaError(f"{path}: {error.strerror}") from error
    picture = cv2.imdecode(data, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH) if len(data) else None
    if picture is None:
        raise VidrpcaError(f"{path}: it is not a readable image")
    return picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)
