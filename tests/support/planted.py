"""The papers' test matrices."""

from itertools import islice
from pathlib import Path

import av
import numpy as np

from vidrpca.core.frames import Array

NOISES = ("Gaussian", "uniform", "Poisson 1", "Poisson 3", "Poisson 5")


def planted(
    shape: tuple[int, int], rank: int, random: np.random.Generator, share: float = 0.1
) -> tuple[Array, Array]:
    """L₀ = UVᵀ with entries of variance 1/n in U and V, and S₀ with a share of entries ±0.05."""
    left, right = (random.normal(0, max(shape) ** -0.5, (side, rank)) for side in shape)
    sparse = random.choice([-0.05, 0, 0.05], shape, p=[share / 2, 1 - share, share / 2])
    return left @ right.T, sparse


def noise(kind: str, sigma: float, shape: tuple[int, ...], random: np.random.Generator) -> Array:
    """Noise whose root mean square is σ."""
    if kind == "Gaussian":
        return random.normal(0, sigma, shape)
    if kind == "uniform":
        return random.uniform(-1, 1, shape) * 3**0.5 * sigma
    k = int(kind.split()[1])
    return random.poisson(k, shape) * sigma / (k + k * k) ** 0.5


def with_outlier_columns(
    shape: tuple[int, int], rank: int, share: float, random: np.random.Generator
) -> tuple[Array, Array, Array]:
    """A low-rank matrix with a share of its columns replaced by noise, its basis, and those."""
    left = random.standard_normal((shape[0], rank))
    matrix = left @ random.standard_normal((rank, shape[1]))
    outliers = np.sort(random.choice(shape[1], round(share * shape[1]), replace=False))
    matrix[:, outliers] = random.standard_normal((shape[0], len(outliers)))
    return matrix, np.linalg.qr(left)[0], outliers


def yale(data: Path, subject: int) -> Array:
    """The 65 images of a Yale B subject, one a column."""
    from vidrpca import load_faces

    return load_faces(data / "faces" / f"yaleB{subject:02}").matrix


def luma(video: Path, first: int, count: int) -> Array:
    """So many frames in grey, one a column, as float32."""
    with av.open(str(video)) as container:
        frames = islice(container.decode(video=0), first, first + count)
        stack = np.stack([frame.to_ndarray(format="gray").ravel() for frame in frames])
    return np.ascontiguousarray(stack.T).astype(np.float32)


def relative_error(found: Array, true: Array) -> float:
    return float(np.linalg.norm((found - true).astype(float)) / np.linalg.norm(true.astype(float)))
