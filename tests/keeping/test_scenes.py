"""The empty scene as a picture: written, and started from."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vidrpca
from tests.support import scenes
from tests.support.scenes import Car, Scene, Walker
from tests.support.scores import Tally
from tests.support.watching import error
from vidrpca.imaging.projections import Projection
from vidrpca.imaging.stitching import stitched

STREET = Scene(fps=10, seconds=10)
EMPTY = STREET[0].background
WAITING = replace(
    STREET, seconds=6, actors=[Car(time=-1, stay=20), Walker(time=-1, at=0.2, stay=20)]
)


def test_a_still_is_the_same_from_the_command_and_the_api(cli):
    clip = STREET.write("street.mp4")
    assert cli(clip, "--still", "a.png").status == 0
    assert np.array_equal(cv2.imread("a.png")[..., ::-1], vidrpca.empty_scene(clip))
    assert cli(clip, "--still", "b.tif", "--events", "e.csv").status == 0
    assert cli(clip, "--still", "c.jpg", "--live").status == 0
    for name in "a.png", "b.tif", "c.jpg":
        assert error(cv2.imread(name)[..., ::-1], EMPTY) < 4
    assert cli(clip, "--still", "a.png").refused("exists")
    assert cli(clip, "--still", "a.bmp").refused(".png")


def test_a_still_keeps_16_bits(cli):
    frames = np.array([9000 + 4 * p[..., 1].astype(np.uint16) for p in STREET.pictures()])
    np.save("thermal.npy", frames)
    assert cli("thermal.npy", "--still", "a.png").status == 0
    assert error(cv2.imread("a.png", cv2.IMREAD_UNCHANGED), 9000 + 4.0 * EMPTY[..., 1]) < 4


def test_each_view_gets_one_still_however_often_it_returns(cli):
    scene = replace(STREET, effects=[scenes.Switcher()], seconds=11.5)
    outcome = cli(scene.write("two.mp4"), "--still", "view.png")
    assert "2 views" in outcome.stderr
    for name, index in ("view.png", 0), ("view-2.png", 60):
        assert error(cv2.imread(name)[..., ::-1], scene[index].background) < 4
    Path("view.png").unlink()
    assert cli("two.mp4", "--still", "view.png").refused("view-2.png exists")
    with pytest.warns(UserWarning) as said:
        vidrpca.empty_scene("two.mp4")
    assert "longest of 2 views" in str(said[-1].message)


@pytest.mark.filterwarnings("ignore:.*camera moves")
def test_a_pan_gives_a_panorama_without_its_objects():
    scene = replace(STREET, fps=15, seconds=8, effects=[scenes.Pan(0, 8, 0.5)])
    panorama = vidrpca.empty_scene(list(scene.pictures()), fps=15)
    assert panorama.shape[1] == pytest.approx(1.5 * EMPTY.shape[1], abs=4)
    for shot in scene[0], scene[60], scene[-1]:
        match = cv2.matchTemplate(panorama, shot.background[6:-6, 6:-6], cv2.TM_CCOEFF_NORMED)
        assert match.max() > 0.95


def test_a_half_turn_is_laid_flat_and_exposures_are_evened():
    world = cv2.GaussianBlur(np.random.default_rng(0).normal(120, 200, (200, 700)), (0, 0), 4)
    lens, pictures, warps = np.array([[100, 0, 60], [0, 100, 40], [0, 0, 1.0]]), [], []
    for number, angle in enumerate(np.linspace(-np.pi / 2, np.pi / 2, 21)):
        warps.append(lens @ cv2.Rodrigues(np.array([0, angle, 0]))[0] @ np.linalg.inv(lens))
        rays = Projection(warps[-1]).rays(np.arange(120), np.arange(80)[:, None])
        places = (Projection(lens, 100).points(rays) + np.array([350, 100])).astype(np.float32)
        seen = cv2.remap(world.astype(np.float32), places, None, cv2.INTER_LINEAR)
        pictures.append(seen * np.float32(0.8 if number % 2 else 1.2))
    panorama = stitched(pictures, warps)
    assert panorama.shape[1] == pytest.approx(100 * (np.pi + 2 * np.arctan(0.6)), rel=0.04)
    middle = cv2.resize(panorama, (422, 76))[15:-15, 10:-10]
    assert cv2.matchTemplate(world.astype(np.float32), middle, cv2.TM_CCOEFF_NORMED).max() > 0.9


@given(st.floats(-3, 3), st.floats(-1.5, 1.5))
def test_a_point_of_the_sphere_is_found_from_its_ray(longitude, latitude):
    sphere = Projection(np.array([[90, 2, 60], [1, 100, 40], [0, 0.1, 1]]), 100)
    point = 100 * np.array([longitude, latitude])
    assert sphere.points(sphere.rays(*point)) == pytest.approx(point, abs=1e-6)


def taken_otherwise(picture):
    moved = cv2.warpAffine(picture, np.array([[1.0, 0, 5], [0, 1, -3]]), picture.shape[1::-1])
    return cv2.resize((moved / 255) ** 0.8 * (200, 180, 160), None, None, 2, 2).astype(np.uint8)


PICTURES = {
    "as it is": EMPTY,
    "in other light, larger and shifted": taken_otherwise(EMPTY),
    "with square pixels": cv2.resize(EMPTY, (240, 180), interpolation=cv2.INTER_AREA),
    "that shows more sky and road": cv2.copyMakeBorder(EMPTY, 30, 30, 0, 0, cv2.BORDER_REPLICATE),
    "with 16 bits": EMPTY * np.uint16(257),
    "with a car that has gone since": replace(STREET, actors=[Car(at=0.8, near=True)])[0].picture,
}


@pytest.mark.parametrize("kind", PICTURES)
def test_whoever_stands_in_the_first_frame_is_found_at_once(kind):
    subtractor = vidrpca.Subtractor(fps=10, scene=PICTURES[kind][..., ::-1])
    for shot in WAITING:
        (tally := Tally()).add(shot.mask, subtractor.apply(shot.picture[..., ::-1]))
        assert tally.f > 0.8, shot.time


def test_the_background_behind_them_comes_from_the_picture(cli):
    clip, behind = WAITING.write("street.mp4"), WAITING[0].mask > 0
    cv2.imwrite("empty.jpg", cv2.resize(EMPTY[..., ::-1] * 0.7, None, None, 2, 2).astype(np.uint8))
    assert cli(clip, "--scene", "empty.jpg", "--out", "bg.npy", "fg.mp4").status == 0
    assert error(np.load("bg.npy")[[0, -1]][:, behind], EMPTY[behind]) < 6
    assert not next(vidrpca.separate(clip)).boxes
    assert next(vidrpca.separate(clip, scene=EMPTY)).mask[behind].mean() > 200


def test_another_place_is_refused_and_nothing_is_written(cli):
    clip = WAITING.write("street.mp4")
    for picture in replace(STREET, seed=4)[0].background, EMPTY[:, ::-1], 0 * EMPTY + 90:
        cv2.imwrite("other.png", picture)
        assert cli(clip, "--scene", "other.png").refused("does not show the input's view")
    assert cli(clip, "--scene", clip).refused("not a readable image")
    assert cli(clip, "--scene", "other.png", "--still", "other.png", "--overwrite").refused(
        "an input"
    )
    assert sorted(path.name for path in Path().iterdir()) == ["other.png", "street.mp4"]
