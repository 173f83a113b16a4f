"""The stream's parts, each against an answer worked out another way."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import vidrpca
from tests.support.scenes import Car, Scene
from vidrpca.background.lowrank.lift import lift
from vidrpca.background.lowrank.subspace_fit import robust_fit
from vidrpca.background.selection.ghosts import ghost_test
from vidrpca.background.selection.static_foreground import StaticForegroundTimer
from vidrpca.camera.registration import PatchTracker
from vidrpca.core.errors import VidrpcaError
from vidrpca.core.frames import Box, Frame, Layout
from vidrpca.core.settings import Settings
from vidrpca.detect.detector import SPOT_CRITERIA
from vidrpca.detect.outline import LEAST_COVER, trimmed
from vidrpca.detect.tracks import REGION, Tracker
from vidrpca.imaging.analysis_frame import AnalysisFrame
from vidrpca.imaging.downscaling import Downscaler
from vidrpca.imaging.filters import distance, halved_picture
from vidrpca.imaging.labelling import CLEAR_SCORE, LARGEST_HOLE, Regions
from vidrpca.imaging.median import lower_quartile, observed_median

RGB = Layout("rgb", (0,), 255)
seeds = st.integers(0, 2**16)


def every_region(score):
    regions = Regions.of(score)
    every = np.ones(len(regions.peaks), bool)
    return regions.mask(every), regions.boxes(every)


def analysed(picture):
    frame = Frame((picture,), RGB, 0, 0)
    return Downscaler(frame).picture(frame.planes)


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
    fit = robust_fit(scene, np.linalg.pinv(scene.T), samples, 1000, scene[0])
    assert fit.coefficients[0] == pytest.approx(gain, abs=0.02)
    assert fit.samples == pytest.approx(fit.coefficients[0] * scene[0], abs=1e-3)


@given(st.floats(-12, 12), st.floats(-8, 8), st.floats(0.5, 1.1))
@settings(max_examples=20)
def test_a_shift_is_measured_in_any_light(x, y, gain):
    luma = analysed(Scene(actors=[])[0].picture)[0]
    moved = gain * cv2.warpAffine(luma, np.array([[1, 0, x], [0, 1, y]]), luma.shape[::-1])
    frame = Frame((moved,), Layout("grey", (0,), 255), 0, 0)
    pose = PatchTracker(luma).locate(AnalysisFrame(frame, Downscaler(frame))).pose
    centre = np.zeros(2) if pose is None else pose @ (160, 90, 1) - (160, 90)
    assert centre == pytest.approx((x, y), abs=0.45)


def test_the_ghost_test_tells_which_picture_holds_the_object():
    shot = Scene(actors=[Car()], shadow=0)[0]
    busy, empty, where = analysed(shot.picture), analysed(shot.background), shot.mask > 0
    assert ghost_test(empty, busy, where).ghosts[where].mean() > 0.98
    assert not np.any(ghost_test(busy, empty, where))


def test_small_holes_are_filled_and_large_ones_kept_with_their_islands():
    score = np.zeros((100, 100), "f")
    score[5:95, 5:95] = 1
    score[10:16, 10:16] = score[30:80, 30:80] = 0
    score[50:60, 50:60] = 1
    mask, boxes = every_region(score)
    assert (mask[13, 13], mask[40, 40], mask[55, 55], mask[2, 2]) == (255, 0, 255, 0)
    assert sorted(boxes) == [Box(5, 5, 90, 90), Box(50, 50, 10, 10)]


@pytest.mark.filterwarnings("ignore:.*a new background")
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


def blobs(seed, height, width):
    noise = np.random.default_rng(seed).normal(size=(height, width)).astype("f")
    return cv2.GaussianBlur(noise, (0, 0), 0.5 + seed % 3) + np.float32(0.03 * (seed % 5))


@given(seeds, st.integers(2, 120), st.integers(2, 120))
def test_regions_agree_with_opencv_and_scipy(seed, height, width):
    score, square = blobs(seed, height, width), np.ones((3, 3), "u1")
    smooth = cv2.morphologyEx(cv2.medianBlur((score > 0).view("u1"), 3), cv2.MORPH_CLOSE, square)
    # What lies in a filled hole is filled with it.
    expected, (gaps, count) = smooth > 0, ndimage.label(np.pad(smooth, 1) == 0)
    for gap in range(2, count + 1):
        inside = score[gaps[1:-1, 1:-1] == gap]
        if len(inside) <= LARGEST_HOLE * score.size and inside.min() >= CLEAR_SCORE:
            expected |= ndimage.binary_fill_holes(gaps == gap, square)[1:-1, 1:-1]
    count, labels, stats, _ = cv2.connectedComponentsWithStats(expected.view("u1"))
    (mask, boxes), regions = every_region(score), Regions.of(score)
    seen = zip(boxes, regions.bounds[:, 4], regions.peaks, strict=True)
    assert np.array_equal(mask, 255 * expected)
    assert sorted(seen) == sorted(
        (Box(*stats[i, :4]), stats[i, 4], max(score[labels == i].max(), 0)) for i in range(1, count)
    )


@given(seeds, st.integers(3, 50), st.integers(3, 50))
@settings(max_examples=30)
def test_only_faint_pixels_of_a_rim_are_trimmed(seed, height, width):
    mask, boxes = every_region(blobs(seed, height, width))
    picture, background = (
        np.random.default_rng(seed).integers(0, 99, (2, 3, height, width)).astype("f")
    )
    apart = distance(picture, background)
    faint = apart < LEAST_COVER * ndimage.maximum_filter(apart, 3)
    expected = np.where(faint & ~ndimage.binary_erosion(mask), 0, mask)
    result = trimmed(mask, boxes, picture, background) if boxes else mask
    assert np.array_equal(result[1:-1, 1:-1], expected[1:-1, 1:-1])


@given(seeds, st.integers(2, 41), st.integers(2, 41), st.sampled_from([1, 2]))
@settings(max_examples=40)
def test_a_reduced_picture_its_half_and_its_samples_agree(seed, height, width, step):
    planes = np.random.default_rng(seed).integers(16, 236, (3, step * height, step * width), "u1")
    planes = planes[0], planes[1, ::step, ::step].copy(), planes[2, ::step, ::step].copy()
    downscaler = Downscaler(Frame(planes, Layout("yuv", (16, 128, 128), 235), 0, 0))
    levels = [(p.astype("f") - z) * 255 / 219 for p, z in zip(planes, (16, 128, 128), strict=True)]
    smooth, blocky = (
        np.stack([cv2.resize(p, planes[0].shape[::-1], interpolation=how) for p in levels])
        for how in (cv2.INTER_LINEAR, cv2.INTER_NEAREST)
    )
    compact = downscaler.compact(planes)
    assert downscaler.expand(compact) == pytest.approx(smooth, abs=1e-3)
    assert downscaler.expand(compact, half=True) == pytest.approx(halved_picture(blocky), abs=1e-3)
    assert downscaler.samples(compact) == pytest.approx(blocky.take(downscaler.rows), abs=1e-3)


@given(
    seeds, st.integers(1, 500), st.integers(1, 500), st.sampled_from(["flat", "mosaic", "spike"])
)
@settings(max_examples=40)
def test_a_measured_frame_is_in_its_own_range(seed, height, width, kind):
    random = np.random.default_rng(seed)
    plane = np.full((height, width), random.uniform(-1e4, 1e4), "f")
    if kind == "mosaic":
        plane += random.normal(size=plane.shape)
        plane[::2, ::2] += 5000
    plane[0, 0] += 1e6 * (kind == "spike")
    frame = Frame((plane,), Layout("grey", (0,), None), 0, 0)
    assert AnalysisFrame(frame, Downscaler(frame)).is_in_range()


@pytest.mark.parametrize(
    "wrong",
    [
        {"method": "svd"},
        {"window": 1},
        {"window": 2.5},
        {"sigma": -1},
        {"sensitivity": float("nan")},
        {"absorb": 0},
    ],
)
def test_wrong_settings_are_named(wrong):
    with pytest.raises(VidrpcaError, match=next(iter(wrong))):
        Settings(**wrong)


@given(seeds, st.integers(1, 12), st.integers(1, 9), st.sampled_from(["u1", "u2", "f4"]))
@settings(max_examples=40)
def test_quantiles_over_time_agree_with_numpy(seed, count, side, dtype):
    random = np.random.default_rng(seed)
    planes = random.uniform(0, 256, (count, 2 * side, 2 * side, 3)).astype(dtype)
    observed = random.uniform(size=(count, side, side)) < 0.5
    observed[random.integers(count)] = True
    seen = np.where(observed.repeat(2, 1).repeat(2, 2)[..., None], planes, np.nan)
    low, high = (np.nanquantile(seen, 0.5, axis=0, method=way) for way in ("lower", "higher"))
    median = observed_median(list(planes), observed)
    assert ((median == low) | (median == high)).all()
    assert np.array_equal(
        lower_quartile(list(planes)), np.quantile(planes, 0.25, 0, method="lower")
    )


@given(seeds, st.floats(0, 2 * np.pi), st.floats(0.5, 5))
@settings(max_examples=15)
def test_a_straight_track_is_an_object_and_the_rain_around_it_is_not(seed, angle, speed):
    random, tracker = np.random.default_rng(seed), Tracker(SPOT_CRITERIA, 320 * 240)
    accepted = []
    for frame in range(24):
        corners = random.integers(0, (320, 240), (41, 2))
        corners[0] = np.round((160, 120) + speed * frame * np.array([np.cos(angle), np.sin(angle)]))
        regions = np.zeros(41, REGION)
        regions["box"] = np.hstack([corners, corners + 3])
        regions["area"], regions["strength"], regions["novelty"] = 9, 2, 1
        far = np.abs(corners - corners[0]).max(axis=1) > 15
        objects = tracker.link(regions, frame / 25)[1]
        assert not objects[far].any()
        accepted.append(objects[0])
    assert sum(accepted) >= 8


@pytest.mark.parametrize("fidgets", [False, True])
def test_only_what_is_still_as_a_whole_was_left_by_the_light(fidgets):
    timer, covered = StaticForegroundTimer((40, 40)), np.zeros((40, 40), bool)
    covered[10:30, 10:30], at_rest = True, np.ones((40, 40), bool)
    at_rest[:15] = not fidgets
    left = []
    for step in range(9):
        timer.advance(0.5, covered, at_rest, relit=step < 6)
        left.append(bool(timer.left_by_light(timer.resting).any()))
    assert left == [False] * 3 + [not fidgets] * 6


@pytest.mark.parametrize("shape", [(1, 40), (40, 1)])
def test_an_exact_solve_masks_nothing_in_a_still_line_of_pixels(shape):
    frames = np.tile(np.random.default_rng(0).integers(50, 200, shape, "u1"), (12, 1, 1))
    masks = np.array([result.mask for result in vidrpca.separate(iter(frames), exact=True)])
    assert masks.shape == frames.shape
    assert not masks.any()


def test_a_lane_that_is_always_covered_does_not_absorb_a_car_that_pauses():
    timer, everywhere = StaticForegroundTimer((8, 8)), np.ones((8, 8), bool)
    for second in range(200):
        timer.advance(1, everywhere, everywhere & (second % 4 > 0), relit=False)
        assert not timer.overdue(timer.resting, absorb=180).any()
    for _ in range(6):
        timer.advance(1, everywhere, everywhere, relit=False)
    assert timer.overdue(timer.resting, absorb=180).all()
