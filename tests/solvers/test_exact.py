"""Exact windows of video."""

import re

import numpy as np
import pytest

from vidrpca.core.errors import VidrpcaError
from vidrpca.core.frames import Frame, Layout
from vidrpca.core.runlog import RunLog
from vidrpca.core.settings import Settings
from vidrpca.solvers import sqrt_pcp
from vidrpca.solvers.devices.choice import open_device
from vidrpca.stream import exact
from vidrpca.stream.exact import exact_splits

PICTURES = ("background", "foreground", "denoised")
YUV = Layout("yuv", (16, 128, 128), 235)
KINDS = {
    "yuv": (YUV, [(24, 32), (12, 16), (12, 16)], np.uint8),
    "rgb": (Layout("rgb", (0,), 255), [(24, 32, 3)], np.uint8),
    "16 bits": (Layout("grey", (0,), None), [(24, 32)], np.uint16),
    "float": (Layout("grey", (0,), None), [(24, 32)], np.float32),
}


def clip(count, kind="yuv"):
    """A dark square crossing a noisy textured scene, and that scene."""
    layout, shapes, dtype = KINDS[kind]
    random = np.random.default_rng(0)
    scene = [random.integers(100, 200, shape) for shape in shapes]
    frames = []
    for i in range(count):
        planes = [plane + random.integers(-1, 2, plane.shape) for plane in scene]
        planes[0][8:12, 3 * i % 28 : 3 * i % 28 + 4] -= 80
        frames.append(Frame(tuple(plane.astype(dtype) for plane in planes), layout, i, i / 25))
    return frames, scene


def run(frames, unrounded=(), **settings):
    log = RunLog()
    splits = exact_splits(frames, Settings(exact=True, **settings), log, PICTURES, unrounded)
    return list(splits), log


def columns(pictures):
    return np.stack([np.concatenate([p.ravel() for p in planes]) for planes in pictures], axis=1)


def test_unrounded_layers_are_the_solvers_own(device):
    frames, _ = clip(20)
    splits, log = run(frames, PICTURES, device=device)
    result = sqrt_pcp(columns(frame.planes for frame in frames), device=device)
    parts = result.low_rank, result.sparse, result.low_rank + result.sparse
    for name, part in zip(PICTURES, parts, strict=True):
        np.testing.assert_array_equal(columns(getattr(split, name) for split in splits), part)
    assert [(w.rows, w.columns, w.gap) for w in log.windows] == [(1152, 20, result.gap)]


@pytest.mark.parametrize("kind", KINDS)
def test_pictures_show_the_scene_and_the_square_on_black(device, kind):
    frames, scene = clip(40, kind)
    split = run(frames, window=20, device=device)[0][30]
    drawn = [np.full(p.shape, b) for p, b in zip(scene, split.frame.layout.black, strict=True)]
    drawn[0][8:12, 6:10] += 80
    for found, expected in zip(split.background + split.foreground, scene + drawn, strict=True):
        assert found.dtype == KINDS[kind][2]
        np.testing.assert_allclose(found.astype(float), expected, atol=4)


@pytest.mark.parametrize("count", [0, 1, 7, 8, 9, 11, 12, 13, 16, 17, 25])
def test_every_frame_comes_once_and_no_window_is_tiny(count):
    splits, log = run(clip(count)[0], window=8)
    sizes = [window.columns for window in log.windows]
    assert [split.frame.index for split in splits] == list(range(count))
    assert [window.first_frame for window in log.windows] == np.cumsum([0, *sizes])[:-1].tolist()
    assert all(min(count, 4) <= size <= 8 for size in sizes)
    assert all(window.gap <= 1e-4 for window in log.windows)


def test_spoiled_frames_are_listed(device):
    frames, _ = clip(64)
    frames[5].planes[0][...] = 255
    frames[40].planes[0][...] = 20
    assert run(frames, window=32, method="outlier-pursuit", device=device)[1].outlier_frames == [
        5,
        40,
    ]


def test_a_window_that_cannot_fit_is_refused_with_one_that_can(device, monkeypatch):
    monkeypatch.setattr(type(open_device(device)), "free_bytes", lambda _: 1_000_000)
    if device == "cpu":
        monkeypatch.setattr(exact, "available_memory", lambda: 1_000_000)
        monkeypatch.setattr(exact, "free_disk", lambda: 1_000_000)
    frames, _ = clip(64)
    with pytest.raises(VidrpcaError, match="64 frames of 32×24 does not fit") as refusal:
        run(frames, device=device)
    window = int(re.search(r"--window (\d+)", str(refusal.value))[1])
    assert len(run(frames, window=window, device=device)[0]) == 64
    assert len(run(frames[:window], device=device)[0]) == window
