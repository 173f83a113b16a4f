"""The stream's parts, each against an answer worked out another way."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import vidrpca
from scripts.scenes import Car, Scene
from vidrpca.detect.events import Event, EventFinder
from vidrpca.detect.labelling import solid_regions
from vidrpca.errors import VidrpcaError
from vidrpca.frames import Box, Frame, Layout, Split
from vidrpca.settings import Settings
from vidrpca.stream.ghosts import judge
from vidrpca.stream.lift import lift, robust_fit
from vidrpca.stream.reduction import Reducer
from vidrpca.stream.registration import Landmarks
from vidrpca.stream.view import View

RGB = Layout("rgb", (0,), 255)
seeds = st.integers(0, 2**16)


def analysed(picture):
    frame = Frame((picture,), RGB, 0, 0)
    return Reducer(frame).picture(frame.planes)


@given(seeds, st.integers(1, 4), st.integers(1, 2500))
@settings(max_examples=20)
def test_the_lift_recovers_planted_components_despite_an_outlier(seed, rank, pixels):
    random = np.random.default_rng(seed)
    basis = np.linalg.qr(random.normal(size=(32, rank)))[0].astype("f")
    components = random.uniform(-500, 500, (rank, pixels)).astype("f")
    columns = basis @ components
    columns[np.argmin((basis**2).sum(1))] += 100
    least_squares = np.abs(basis.T @ columns - components).max()
    assert (
        np.abs(lift(columns, np.ascontiguousarray(basis)) - components).max()
        < 0.1 * least_squares + 0.01
    )


@given(seeds, st.floats(0.3, 1.5), st.floats(0, 0.35))
@settings(max_examples=30)
def test_a_frames_light_is_found_behind_a_dark_crowd(seed, gain, covered):
    scene = np.random.default_rng(seed).uniform(20, 170, (1, 1000)).astype("f")
    samples = gain * scene[0]
    samples[: int(1000 * covered)] = 15
    fit, _ = robust_fit(scene, samples, 1000, np.ones(1, "f"))
    assert fit[0] == pytest.approx(gain, abs=0.02)


@given(st.floats(-12, 12), st.floats(-8, 8), st.floats(0.5, 1.1))
@settings(max_examples=20)
def test_a_shift_is_measured_in_any_light(x, y, gain):
    luma = analysed(Scene(actors=[])[0].picture)[0]
    moved = gain * cv2.warpAffine(luma, np.array([[1, 0, x], [0, 1, y]]), luma.shape[::-1])
    frame = Frame((moved,), Layout("grey", (0,), 255), 0, 0)
    pose = Landmarks(luma).locate(View(frame, Reducer(frame))).pose
    centre = np.zeros(2) if pose is None else pose @ (160, 90, 1) - (160, 90)
    assert centre == pytest.approx((x, y), abs=0.45)


def test_the_ghost_test_tells_which_picture_holds_the_object():
    shot = Scene(actors=[Car()], shadow=0)[0]
    busy, empty, where = analysed(shot.picture), analysed(shot.background), shot.mask > 0
    assert judge(empty, busy, where).ghosts[where].mean() > 0.98
    assert not np.any(judge(busy, empty, where))


def test_small_holes_are_filled_and_large_ones_kept_with_their_islands():
    score = np.zeros((100, 100), "f")
    score[5:95, 5:95] = 1
    score[10:16, 10:16] = score[30:80, 30:80] = 0
    score[50:60, 50:60] = 1
    mask, boxes = solid_regions(score, 1, lambda *_: True)
    assert (mask[13, 13], mask[40, 40], mask[55, 55], mask[2, 2]) == (255, 0, 255, 0)
    assert sorted(boxes) == [Box(5, 5, 90, 90), Box(50, 50, 10, 10)]


@given(
    seeds,
    st.integers(1, 40),
    st.integers(1, 40),
    st.integers(1, 12),
    st.sampled_from(["u1", "u2", "f4"]),
)
@settings(max_examples=30)
def test_any_small_clip_gives_one_whole_result_a_frame(seed, height, width, count, dtype):
    frames = np.random.default_rng(seed).uniform(0, 255, (count, height, width)).astype(dtype)
    results = list(vidrpca.separate(iter(frames)))
    assert len(results) == count
    for frame, result in zip(frames, results, strict=True):
        assert (result.background.shape, result.background.dtype) == (frame.shape, frame.dtype)
        assert np.isfinite(result.background).all()
        assert np.array_equal(result.foreground, np.where(result.mask, frame, 0))


def test_events_bridge_short_pauses_and_ignore_flickers():
    finder = EventFinder()
    active = {*range(10, 20), *range(30, 35), 80, *range(150, 160)}
    for i in range(160):
        finder.add(Split(Frame((), RGB, i, i / 10), (Box(i, 5, 4, 6),) * (i in active)))
    assert finder.finish() == [
        Event(1.0, pytest.approx(3.5), 10, 34, Box(10, 5, 28, 6)),
        Event(15.0, pytest.approx(16), 150, 159, Box(150, 5, 13, 6)),
    ]


@pytest.mark.parametrize(
    "wrong",
    [
        {"method": "svd"},
        {"window": 1},
        {"window": 2.5},
        {"sigma": -1},
        {"sensitivity": float("nan")},
        {"absorb": None},
    ],
)
def test_wrong_settings_are_named(wrong):
    with pytest.raises(VidrpcaError, match=next(iter(wrong))):
        Settings(**wrong)
