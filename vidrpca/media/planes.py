"""PyAV's pictures as NumPy arrays, with no copy."""

from typing import cast

import av
import numpy as np

from vidrpca.core.frames import Planes


def plane_views(picture: av.VideoFrame) -> Planes:
    """A planar picture's own memory, which the views keep alive."""
    dtype = np.dtype(np.uint8 if picture.format.components[0].bits == 8 else np.uint16)
    return tuple(
        np.ndarray((p.height, p.width), dtype, cast(bytes, p), 0, (p.line_size, dtype.itemsize))
        for p in picture.planes
    )
