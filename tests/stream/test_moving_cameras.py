"""Cameras that pan, zoom, sway and patrol, on the rendered street."""

import json
import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import vidrpca
from tests.support import scenes
from tests.support.filming import film
from tests.support.scenes import Car, Parcel, Scene, Walker
from vidrpca.background.moving import views
from vidrpca.background.moving.recollection import recollect
from vidrpca.camera.odometry import estimate_step
from vidrpca.core.runlog import SHORTEST_PAUSE, RunLog
from vidrpca.imaging.mesh import mesh, pixel_grid, pixel_map
from vidrpca.imaging.packing import packed, texture_of
from vidrpca.stream import moving_background

STREET = Scene(fps=15, seconds=8)
EMPTY = replace(STREET, actors=[])
PAN = replace(STREET, effects=[scenes.Pan(0, 8, 0.5)])
MOVES = {
    "pan": PAN.effects,
    "zoom": [scenes.Zoom(0, 8)],
    "a wide sway": [scenes.Sway(0.07)],
    "a pan between two rests": [scenes.Pan(2, 5, 0.4)],
}
GOOD = 0.85


def wrong_behind_objects(result):
    errors = [
        np.abs(split.background[0].astype(int) - shot.background).mean(axis=-1)[shot.mask > 0]
        for shot, split in zip(result.shots, result.splits, strict=True)
    ]
    return np.mean(np.concatenate(errors) > 20)


@pytest.mark.parametrize("move", MOVES)
def test_objects_and_the_scene_behind_them_are_found_through_a_move(move):
    result = film(replace(STREET, effects=MOVES[move]))
    assert result.f() > GOOD
    assert wrong_behind_objects(result) < 0.06
    assert len(result.events()) == len(result.log.camera_moves) == 1
    assert not result.log.unfollowed


@pytest.mark.parametrize("move", MOVES)
def test_the_past_alone_will_do(move):
    assert film(replace(STREET, effects=MOVES[move]), ["mask"], live=True, delay=0).f(2) > 0.8


@pytest.mark.parametrize("subject", [Walker(pace=1.5), Car(pace=0.7)], ids=["walker", "car"])
def test_a_subject_that_the_camera_follows_is_an_object(subject):
    scene = replace(STREET, seconds=5, actors=[subject], effects=[scenes.Follow(subject)])
    assert film(scene, ["mask"]).f() > GOOD


@pytest.mark.parametrize("sway", [0.025, 0.07])
@pytest.mark.parametrize(
    "walker", [Walker(time=4, stay=6), Walker(time=9, at=0.2, pace=0.25)], ids=["stops", "dawdles"]
)
def test_someone_slow_before_a_hand_held_camera_stays_an_object(walker, sway):
    scene = replace(STREET, seconds=10, actors=[walker], effects=[scenes.Sway(sway)])
    assert film(scene, ["mask"]).f(7) > GOOD


@pytest.mark.parametrize(
    "effect",
    [scenes.AutoExposure(2), scenes.MotionBlur(1, 4), scenes.Lens(), scenes.Clock()],
    ids=repr,
)
def test_what_the_camera_does_to_the_picture_is_no_object(effect):
    result = film(replace(EMPTY, seconds=12, effects=[scenes.Patrol(), effect]))
    assert not result.events()
    assert result.background_errors().max() < 2.5


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize(
    ("camera", "left", "back"),
    [(scenes.Patrol(), 5.5, 9.5), (scenes.Patrol(1.3, 2, 2), 5, 8.5), (scenes.Switcher(3), 4, 7)],
    ids=["sweep", "presets", "two cameras"],
)
def test_what_was_left_while_the_camera_looked_away_is_found(camera, left, back, live):
    parcel = Parcel(time=left, at=0.4, stay=math.inf, near=True)
    result = film(replace(STREET, seconds=back + 1, actors=[parcel], effects=[camera]), live=live)
    assert result.f(back) > 0.8
    assert result.marked(1, left) == 0


def test_what_was_left_joins_the_background_in_time_and_what_was_taken_is_no_object():
    scene = replace(STREET, seconds=22, effects=[scenes.Patrol()])
    left = film(replace(scene, actors=[Parcel(time=5.5, stay=math.inf)]), ["mask"], absorb=5)
    assert left.f(9.5, 10.5) > 0.8
    assert left.marked(18) == 0
    assert film(replace(scene, actors=[Parcel(time=-1, stay=6)]), ["mask"]).marked() == 0


@pytest.mark.parametrize(("size", "contrast"), [(0.2, 150), (0.45, 150), (0.3, 500)])
def test_a_large_thing_among_clutter_is_found_in_a_view_seen_before(size, contrast):
    random = np.random.default_rng(0)
    scene, thing = (
        cv2.GaussianBlur(random.normal(0, 1, (180, 240)), (0, 0), 1.5) for _ in range(2)
    )
    empty = np.float32([(120 + contrast * scene).clip(0, 255), 0 * scene, 0 * scene])
    place, filled = np.s_[40 : 40 + int(180 * size), 60 : 60 + int(240 * size)], empty.copy()
    filled[0][place], filled[1][place] = (120 + 150 * thing[place]).clip(0, 255), 18
    memory = views.ViewMemory(1.0)
    memory.remember(empty, 0)
    memory.move(None)
    assert memory.recall(filled, 5, math.inf).arrivals[place].mean() > 0.95


@pytest.mark.parametrize(("shift", "is_believed"), [(0, True), (9, False)])
def test_a_view_that_is_partly_out_of_line_vouches_for_no_arrival(shift, is_believed):
    luma = np.full((180, 320), 120, np.float32)
    luma[:40] += cv2.GaussianBlur(np.random.default_rng(0).normal(0, 400, (40, 320)), (0, 0), 2)
    then = np.float32([luma.clip(0, 255), 0 * luma, 0 * luma])
    now = then.copy()
    now[0, :40, :90] = then[0, :40, shift : 90 + shift]
    now[0, 140:146, 100:112] = 230
    found = recollect(then, np.ones(luma.shape, bool), now, None, 1.0)
    assert found.arrivals.any() == is_believed


def test_an_endless_pan_keeps_a_bounded_number_of_views(monkeypatch):
    monkeypatch.setattr(views, "MOST_VIEWS", 3)
    memory, random = views.ViewMemory(1.0), np.random.default_rng(0)
    pictures = [cv2.GaussianBlur(random.normal(120, 150, (90, 160)), (0, 0), 1.5) for _ in range(4)]
    scenery = [np.float32([luma, 0 * luma, 0 * luma]) for luma in pictures]
    for time, picture in enumerate(scenery):
        memory.move(None)
        memory.remember(picture, time)

    def finds_a_box_in(picture):
        changed = picture.copy()
        changed[:, 40:55, 70:90] = np.reshape([250, 60, -60], (3, 1, 1))
        memory.move(None)
        return memory.recall(changed, 5, math.inf) is not None

    assert [finds_a_box_in(picture) for picture in scenery] == [False, True, True, True]


def test_the_region_of_interest_stays_fixed_to_the_picture():
    masks = np.array([split.mask for split in film(PAN, ["mask"], roi=[[1, 0]]).splits])
    assert masks[..., :160].any()
    assert not masks[..., 161:].any()


def test_a_drive_is_reported_with_its_times(cli, tmp_path):
    clips, results = tmp_path / "clips", tmp_path / "results"
    clips.mkdir()
    clip = replace(EMPTY, fps=20, effects=[scenes.Drive(2, 6)]).write(clips / "drive.mp4")
    report = tmp_path / "report.json"
    _, stderr = cli(clip, "--mask", tmp_path / "mask.mkv", "--report", report)
    [span] = json.loads(report.read_text())["unfollowed"]
    assert (span["start"], span["end"]) == pytest.approx((2, 6), abs=0.4)
    sentence = f"cannot be followed from {span['start']:.1f} to {span['end']:.1f} s"
    assert sentence in stderr
    cli("batch", clips, "--out", results)
    assert sentence in (results / "summary.csv").read_text()


@pytest.mark.parametrize(("steps", "is_drive"), [(2, False), (8, True)])
def test_a_stride_into_the_scene_is_no_drive(steps, is_drive, monkeypatch):
    verdicts = iter([False] * 20 + [True] * steps)
    monkeypatch.setattr(moving_background, "travels", lambda step: next(verdicts, False))
    assert bool(film(replace(PAN, seconds=4), ["mask"]).log.unfollowed) == is_drive


def test_a_camera_that_shakes_after_a_pan_is_at_rest():
    result = film(replace(EMPTY, effects=[scenes.Pan(2, 4, 0.4), scenes.Shake()]), ["mask"])
    [(start, end)] = result.log.camera_moves
    assert (start, end) == pytest.approx((2, 4), abs=0.7)


def test_a_helper_thread_changes_nothing():
    scene = replace(STREET, seconds=12, effects=[scenes.Patrol(1.3, 2, 3), scenes.Cut(6)])
    alone, helped = film(scene), film(scene, threaded=True)
    assert len(helped.log.camera_moves) > 1
    assert helped.log.camera_moves == alone.log.camera_moves
    for first, second in zip(alone.splits, helped.splits, strict=True):
        assert np.array_equal(first.mask, second.mask)
        assert np.array_equal(first.background, second.background)


@pytest.mark.parametrize("method", ["stable-pcp", "pcp", "outlier-pursuit"])
def test_every_method_follows_a_pan(method):
    assert film(replace(PAN, seconds=4), ["mask"], method=method).f() > GOOD


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_measurements_keep_their_type_through_a_pan(dtype):
    def measured(_, picture):
        return 7000 + cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).astype(dtype) * 3

    result = film(replace(PAN, seconds=4), edit=measured)
    shot, background = result.shots[40], result.splits[40].background[0]
    assert background.dtype == dtype
    assert (
        np.abs(background - measured(0, shot.background).astype(float))[shot.mask > 0].mean() < 25
    )


def test_a_subtractor_follows_a_pan_in_a_buffer_that_is_filled_again():
    subtractor, buffer = vidrpca.Subtractor(fps=PAN.fps), np.empty((180, 320, 3), np.uint8)
    for shot in replace(PAN, seconds=3.5):
        buffer[:] = shot.picture
        subtractor.apply(buffer)
    buffer[:] = 0
    assert np.abs(subtractor.getBackgroundImage().astype(int) - shot.background).mean() < 3


@given(st.integers(2, 90), st.integers(2, 90), st.integers(0, 9), st.booleans())
@settings(max_examples=25)
def test_any_size_survives_a_pan_and_a_cut(height, width, speed, live):
    scenery = cv2.GaussianBlur(
        np.random.default_rng(0).integers(0, 255, (200, 400), "u1"), (5, 5), 0
    )
    frames = [scenery[100 * (i > 14) :, i * speed :][:height, :width].copy() for i in range(30)]
    result = film(replace(EMPTY, seconds=2), edit=lambda i, _: frames[i], live=live)
    assert [split.background[0].shape for split in result.splits] == [(height, width)] * 30


@given(
    st.floats(-20, 20),
    st.floats(-10, 10),
    st.floats(-2, 2),
    st.floats(0.97, 1.03),
    st.floats(0.7, 1.2),
)
@settings(max_examples=25)
def test_a_step_is_measured_whatever_the_exposure_and_can_be_undone(x, y, roll, zoom, gain):
    matrix = cv2.getRotationMatrix2D((160, 90), roll, zoom)
    matrix[:, 2] += x, y
    before = EMPTY[0].picture[..., 1].astype(np.float32)
    after = gain * cv2.warpAffine(before, matrix, (320, 180), borderMode=cv2.BORDER_REFLECT)
    step = estimate_step(*(texture_of(packed(np.float32([p, p, p]))) for p in (before, after)))
    grid = mesh(before.shape)
    assert np.abs(step.forward(grid) - cv2.transform(grid, matrix)).mean() < 0.2
    assert np.abs(step.backward(step.forward(grid)) - grid).max() < 0.1


@given(st.integers(2, 200), st.integers(2, 200))
def test_an_unmoved_mesh_maps_each_pixel_to_itself(height, width):
    shape = height, width
    assert np.abs(pixel_map(mesh(shape), shape) - pixel_grid(shape)).max() < 1e-3


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 6))))
def test_reported_moves_are_in_order_and_apart_and_cover_what_was_added(moves):
    log = RunLog()
    for start, length in moves:
        log.add_camera_move(start, start + length)
    halves = np.arange(0, 50, 0.5)
    added = [any(start <= t <= start + length for start, length in moves) for t in halves]
    assert [any(start <= t <= end for start, end in log.camera_moves) for t in halves] == added
    assert (np.diff(np.ravel(log.camera_moves))[1::2] > SHORTEST_PAUSE).all()
