"""Scenes that hide objects, or mimic them. Default settings, unless a test is of a control."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

import vidrpca
from tests.support import scenes
from tests.support.filming import film
from tests.support.scenes import Car, Scene, Specks, Walker
from tests.support.scores import outline_share

EMPTY = Scene(fps=10, seconds=8, actors=[])
HD = replace(EMPTY, size=(1280, 720), seconds=4)


def worst_patch(result, start=0):
    """The background's largest error in any 3 × 3 patch of any frame, in grey levels."""
    pairs = result.between(start, np.inf)
    return max(cv2.blur(cv2.absdiff(s.background[0], t.background), (3, 3)).max() for t, s in pairs)


@pytest.mark.parametrize(
    ("scene", "specks"),
    [
        (HD, Specks(side=3, speed=60)),
        (HD, Specks(side=14, speed=60)),  # at the border between the two scales
        (EMPTY, Specks(side=2, speed=1, start=5)),
        (EMPTY, Specks(side=8, speed=20, change=14)),
        (EMPTY, Specks(side=5, speed=0, start=6)),
    ],
    ids=["tiny", "small", "slow", "faint", "dropped"],
)
def test_slight_objects_are_found_and_stay_out_of_the_background(scene, specks):
    result = film(replace(scene, effects=[specks]))
    assert result.f() > 0.75
    assert all(split.boxes for _, split in result.between(specks.start, np.inf))
    assert worst_patch(result) < 10


def test_a_small_object_is_found_in_doubled_frames():
    scene = replace(EMPTY, fps=5, seconds=4, effects=[Specks(side=4, speed=25)])
    shots = [shot for shot in scene for _ in range(6)]
    results = vidrpca.separate([shot.picture for shot in shots], fps=30)
    found = [
        result.mask[shot.mask > 0].mean() > 127 for shot, result in zip(shots, results, strict=True)
    ]
    assert np.mean(found) > 0.9


@pytest.mark.parametrize(("min_area", "found"), [(None, True), (1, True), (2, False)])
def test_min_area_works_down_to_one_pixel(min_area, found):
    result = film(replace(EMPTY, effects=[Specks(side=1, change=150)]), min_area=min_area)
    assert result.f() > 0.9 if found else result.marked() == 0


def test_a_faint_object_rests_until_it_is_due_to_be_absorbed():
    specks = Specks(side=8, speed=0, start=6, change=25)
    result = film(replace(EMPTY, fps=5, seconds=70, effects=[specks]), live=True, absorb=50)
    assert result.f(45, 50) > 0.75
    assert result.marked(66) == 0


@pytest.mark.parametrize("live", [False, True])
def test_dense_distant_traffic_leaves_no_ghosts(live):
    traffic = Specks(side=5, speed=12, change=50, count=20, spacing=16)
    result = film(replace(EMPTY, effects=[traffic]), live=live)
    assert worst_patch(result, 5 * live) < 12
    assert result.f(5 * live) > 0.75


def test_a_live_start_in_traffic_is_clean_after_five_seconds():
    cars = [
        Car(time, near=near, leftward=near, look=k)
        for k, time in enumerate(np.arange(-2, 10, 2.6))
        for near in (False, True)
    ]
    assert worst_patch(film(replace(EMPTY, actors=cars, shadow=0), live=True, delay=0), 5) < 20


def test_trees_in_a_gale_are_no_objects_but_a_walker_is():
    result = film(replace(EMPTY, actors=[Walker(time=9)], seconds=10, effects=[scenes.Wind(3.5)]))
    assert result.marked(0, 3) == 0
    assert result.f(5) > 0.85


@pytest.mark.parametrize("seed", range(3))
def test_the_shade_of_drifting_clouds_is_no_object(seed):
    noise = np.random.default_rng(seed).normal(size=(180, 900)).astype(np.float32)
    clouds = cv2.GaussianBlur(noise, (0, 0), 40)
    light = 1 - 0.4 * np.clip(0.5 + clouds / clouds.std() / 2, 0, 1)[..., None]

    def shaded(index, picture):
        return (picture * light[:, 2 * index : 2 * index + 320]).astype(np.uint8)

    assert film(replace(EMPTY, fps=25), edit=shaded).events() == []


def test_something_before_a_plain_wall_is_no_camera_move():
    result = film(replace(EMPTY, fps=25, effects=[scenes.PlainWall()]))
    assert (result.log.camera_moves, result.log.cuts) == ([], [])
    assert result.f() > 0.95


def test_pools_of_light_do_not_join_cars():
    cars = Car(time=4, look=2), Car(time=5.6, look=3)
    result = film(replace(EMPTY, actors=cars, effects=[scenes.Headlights(cars)], noise=1))
    assert result.f() > 0.75
    assert max(box.width for split in result.splits for box in split.boxes) < 120


def test_outlines_are_drawn_at_full_size():
    result = film(
        replace(HD, size=(1920, 1080), fps=4, actors=[Walker(2), Car(2)], shadow=0), ["mask"]
    )
    masks = [split.mask for split in result.splits]
    assert outline_share([shot.mask for shot in result.shots], masks) > 0.9


@pytest.mark.parametrize("size", [(320, 180), (500, 282), (1001, 563)])
def test_masks_lie_in_their_boxes_even_when_shaken(size):
    effects = [Specks(side=6, speed=40), scenes.Shake()]
    scene = replace(EMPTY, size=size, seconds=3, actors=[Car(time=2)], effects=effects)
    splits = film(scene, ["mask"]).splits
    assert all(split.boxes for split in splits[10:])
    for split in splits:
        outside = split.mask.copy()
        for x, y, width, height in split.boxes:
            outside[y : y + height, x : x + width] = 0
        assert not outside.any()


def test_a_part_of_a_clip_is_compared_with_the_scene_of_the_whole():
    scene = replace(EMPTY, seconds=20, actors=[Car(time=0, stay=5)])
    *_, last = vidrpca.separate([*scene.pictures()], fps=scene.fps, end=3)
    assert last.mask[scene[29].mask > 0].mean() > 0.9 * 255
