"""Objects with blurred and thin parts that cross a street, with their true alpha and colours."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from tests.support.scenes.scene import Scene
from vidrpca.core.frames import Array

OVERSAMPLING, SHUTTER_STEPS = 3, 6


class Matted(NamedTuple):
    picture: Array
    alpha: Array
    """From 0 to 1."""
    premultiplied: Array


def spinners(size: tuple[int, int], frames: int, seed: int = 0) -> Iterator[Matted]:
    """Three bodies of two colours, with thin spokes that turn, filmed with an open shutter."""
    street, random = Scene(size, actors=(), seed=seed)[0].background, np.random.default_rng(seed)
    width, height = (OVERSAMPLING * side for side in size)
    colours = random.choice([20, 40, 215, 240], (3, 2, 3)).tolist()
    for index in range(frames):
        total = np.zeros((size[1], size[0], 4), np.float32)
        for time in (index + np.linspace(0, 0.8, SHUTTER_STEPS)) / frames:
            canvas = np.zeros((height, width, 4), np.uint8)
            for lane, (body, stripe) in enumerate(colours):
                x = (1.3 * time - 0.15 if lane % 2 else 1.15 - 1.3 * time) * width
                centre, radius = np.array([x, (0.2 + 0.3 * lane) * height]), height // 14
                middle = centre.astype(int).tolist()
                for angle in 9 * time + np.arange(7) * 2 * np.pi / 7:
                    tip = centre + 1.8 * radius * np.array([np.cos(angle), np.sin(angle)])
                    thickness = max(height // 180, 2)
                    cv2.line(canvas, middle, tip.astype(int).tolist(), (*body, 255), thickness)
                cv2.circle(canvas, middle, radius, (*body, 255), -1)
                cv2.ellipse(canvas, middle, (radius, radius), 0, 0, 120, (*stripe, 255), -1)
            total += cv2.resize(canvas, size, interpolation=cv2.INTER_AREA)
        premultiplied, alpha = total[..., :3] / SHUTTER_STEPS, total[..., 3] / (255 * SHUTTER_STEPS)
        picture = (
            premultiplied + (1 - alpha[..., None]) * street + random.normal(0, 2, street.shape)
        )
        yield Matted(picture.clip(0, 255).round().astype(np.uint8), alpha, premultiplied)
