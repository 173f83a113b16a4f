"""What must work with default settings, on a rendered street with known truth."""

import warnings
from dataclasses import replace

import cv2
import numpy as np
import pytest

import vidrpca
from tests.support import scenes
from tests.support.filming import film
from tests.support.scenes import Car, Scene, Walker
from vidrpca.core.runlog import RunLog
from vidrpca.core.settings import Settings
from vidrpca.media.read.opening import open_source
from vidrpca.stream.separator import Separator

STREET = Scene(fps=10, seconds=10, actors=scenes.passers_by(-2, 12, 2, 3))
GOOD = 0.85
LIGHTS = {
    "lamps": scenes.Lamps(3, 7),
    "lamps coming on": scenes.Lamps(0, 5, 0.35),
    "a pool of light": scenes.Lamps(3, 7, part=(0.2, 0.6)),
    "dusk": scenes.Dusk(1, 9),
    "exposure": scenes.AutoExposure(),
    "infrared": scenes.Infrared(5),
}


@pytest.mark.parametrize("method", ["sqrt-pcp", "stable-pcp", "pcp", "outlier-pursuit"])
def test_every_method_follows_the_light_and_certifies_its_windows(method):
    result = film(replace(STREET, effects=[LIGHTS["a pool of light"]]), method=method)
    assert result.f() > GOOD
    assert np.median(result.background_errors()) < 1.5
    assert all(window.gap <= 1e-3 for window in result.log.windows)
    assert max(window.rank for window in result.log.windows) >= 2


@pytest.mark.parametrize("light", LIGHTS)
def test_light_goes_to_the_background_in_every_frame(light):
    result = film(replace(STREET, effects=[LIGHTS[light]]))
    assert result.f() > GOOD
    assert result.background_errors().max() < 2.5


@pytest.mark.parametrize("light", LIGHTS)
def test_a_live_source_follows_the_light(light):
    result = film(replace(STREET, fps=20, actors=[], effects=[LIGHTS[light]]), live=True)
    assert not result.events()
    assert np.count_nonzero(result.background_errors() > 4) <= result.fps / 2


def test_those_who_stand_from_the_first_frame_stay_foreground():
    result = film(replace(STREET, actors=[Walker(stay=7), Car(time=1, stay=7, at=0.2)]))
    assert result.f(0, 0.05) > GOOD
    assert result.f(5, 7) > GOOD
    assert result.background_errors().max() < 0.7


def test_a_stop_of_a_minute_outlasts_the_memory():
    scene = replace(STREET, fps=4, seconds=75, actors=[Walker(time=8, stay=60)])
    assert film(scene, live=True).f(60, 68) > 0.8


def test_a_parked_car_joins_the_background_and_leaves_no_ghost():
    scene = replace(STREET, seconds=24, actors=[Car(time=6, stay=12)], absorb=6)
    result = film(scene, live=True)
    assert result.f(7, 11) > GOOD
    assert result.marked(14, 17) == 0
    assert result.marked(22, 24) == 0
    assert result.background_errors(22, 24).max() < 1


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize(
    "effect", [scenes.Wind(), scenes.Rain(), scenes.Clock(), scenes.Shake()], ids=repr
)
def test_nothing_happens_in_wind_rain_or_shake_or_under_a_clock(effect, live):
    result = film(replace(STREET, actors=[], effects=[effect]), live=live)
    assert [event for event in result.events() if event.end > 3 * live] == []


def test_a_shaking_camera_gets_its_background_in_each_frames_own_position():
    result = film(replace(STREET, effects=[scenes.Shake(2)]))
    assert result.f() > GOOD
    assert result.background_errors().mean() < 5
    assert not result.log.camera_moves


def test_a_cut_starts_a_new_background_at_once():
    result = film(replace(STREET, effects=[scenes.Cut(5)]))
    assert result.log.cuts == [5]
    assert result.f(5, 6) > GOOD
    assert result.background_errors().max() < 1.5


@pytest.mark.parametrize(
    "move", [scenes.Pan(3, 6), scenes.Zoom(3, 6), scenes.Pan(3, 3.5, 0.04)], ids=repr
)
def test_camera_moves_are_reported_and_are_no_objects(move):
    result = film(replace(STREET, actors=[], effects=[move]))
    [(start, end)] = result.log.camera_moves
    assert (start, end) == pytest.approx((move.start, move.end), abs=0.85)
    assert result.marked() < 0.01
    assert result.background_errors(8).max() < 1


@pytest.mark.parametrize(("size", "fps"), [((1280, 720), 4), ((480, 270), 5), ((320, 180), 30)])
def test_any_size_and_rate_gives_the_same_objects(size, fps):
    assert film(replace(STREET, size=size, fps=fps, seconds=6), ["mask"]).f() > GOOD


def test_sixteen_bits_in_a_narrow_band_work_and_keep_their_depth():
    def thermal(_, picture):
        return 7000 + cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).astype(np.uint16) * 3

    result = film(STREET, edit=thermal)
    assert result.f() > 0.75
    background = result.splits[50].background[0]
    assert background.dtype == np.uint16
    assert np.abs(background.astype(int) - thermal(0, result.shots[50].background)).mean() < 2


def test_denoising_gains_most_on_the_scene_and_some_on_the_objects():
    scene = replace(STREET, seconds=5)
    result = film(replace(scene, noise=30), ["denoised"])
    clean, shot = replace(scene, noise=0)[30].picture.astype(float), result.shots[30]
    before, after = ((p - clean) ** 2 for p in (shot.picture, result.splits[30].denoised[0]))
    assert after.mean() < before.mean() / 8
    assert after[shot.mask > 0].mean() < before[shot.mask > 0].mean() / 1.5


def test_outlier_pursuit_names_the_spoilt_frames():
    spoil = {20: lambda p: cv2.add(p, (120,) * 3), 63: np.zeros_like, 64: lambda p: p[::-1].copy()}
    result = film(STREET, edit=lambda i, p: spoil.get(i, np.copy)(p), method="outlier-pursuit")
    assert result.log.outlier_frames == [20, 63, 64]
    assert not result.log.cuts
    assert result.f(6.6) > GOOD


def test_the_controls_choose_what_is_found():
    scene = replace(STREET, seconds=5, actors=[Walker(time=2, at=0.2), Car(time=2, at=0.75)])

    def boxes(**settings):
        return sorted(film(scene, [], **settings).splits[20].boxes)

    walker, car = boxes()
    assert boxes(min_area=walker.width * walker.height) == [car]
    assert boxes(roi=np.array([[1, 0]])) == [walker]


def test_each_step_of_sensitivity_finds_a_fainter_object():
    contrasts = (11, 20, 40)

    def with_squares(i, picture):
        picture = picture.copy()
        for row, contrast in enumerate(contrasts if i >= 20 else ()):
            area = picture[10 + 55 * row :][:30, 8 * i - 150 :][:, :30]
            area[...] = cv2.add(area, (contrast,) * 4)
        return picture

    def found(sensitivity):
        scene = replace(STREET, seconds=5, actors=[])
        splits = film(scene, ["mask"], with_squares, sensitivity=sensitivity).splits
        shares = [
            [
                split.mask[10 + 55 * row :][:30, 8 * i - 150 :][:, :30].mean() / 255
                for row in range(3)
            ]
            for i, split in enumerate(splits[25:], 25)
        ]
        return (np.mean(shares, axis=0) > 0.7).tolist()

    for count, sensitivity in enumerate([0.6, 1, 2.3, 4.5]):
        assert found(sensitivity) == [False] * (3 - count) + [True] * count, sensitivity


def test_a_distant_walker_three_pixels_wide_is_found():
    def walker(i, picture):
        return cv2.rectangle(picture.copy(), (40 + i, 125, 3, 10), (200, 30, 30), cv2.FILLED)

    result = film(replace(STREET, seconds=4, actors=[]), edit=walker)
    assert [split.boxes for split in result.splits[10:]] == [
        ((40 + i, 125, 3, 10),) for i in range(10, 40)
    ]


@pytest.mark.parametrize("live", [False, True])
def test_dark_rippling_water_is_neither_an_object_nor_a_camera_move(live):
    random = np.random.default_rng(0)

    def lake(_, picture):
        ripples = cv2.resize(random.normal(110, 25, (60, 80)), (320, 120)).clip(0, 255)
        picture = cv2.blur(picture, (25, 25))
        picture[60:] = ripples[..., None]
        return picture // 3

    result = film(replace(STREET, actors=[]), edit=lake, live=live)
    assert not result.log.camera_moves
    assert not result.log.cuts
    assert result.marked(5) == 0


def test_passing_objects_leave_nothing_behind_while_the_exposure_hunts():
    result = film(replace(STREET, effects=[scenes.AutoExposure(every=1)]))
    for shot, split in result.between(0, 10):
        assert cv2.blur(cv2.absdiff(split.background[0], shot.background), (5, 5)).max() < 25


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("opening", [0, 8000, 65535, None])
def test_measurements_survive_first_frames_that_are_blank_or_dim(opening, live):
    scene = Scene(seconds=5, actors=[Walker(time=3.5, pace=3, near=True)], shadow=0)
    frames = np.array([shot.picture[..., 1] for shot in scene], "u2") + 7900
    frames[:3] = frames[:3] // 50 if opening is None else opening
    with pytest.warns(UserWarning, match=r"new view at 0\.1 s$"):
        masks = np.array([result.mask for result in vidrpca.separate(frames, live=live)])[3:] > 0
    truth = np.array([shot.mask for shot in scene])[3:] > 191
    assert 2 * (masks & truth).sum() / (masks.sum() + truth.sum()) > 0.85


def test_a_shutter_that_closes_briefly_costs_measurements_no_background():
    scene = Scene(seconds=4, actors=[])
    frames = np.array([shot.picture[..., 1] for shot in scene], "u2") + 7900
    frames[50:60] = 0
    with warnings.catch_warnings(action="error"):  # a new background would be announced
        assert not any(result.mask.any() for result in vidrpca.separate(frames))


def test_a_hot_object_over_most_of_a_thermal_picture_is_an_object():
    frames = np.array([shot.picture[..., 1] for shot in Scene(seconds=3, actors=[])], "u2") + 7900
    for step, frame in enumerate(frames[40:]):
        frame[:, : 7 * step] += 5000
    last = [*vidrpca.separate(frames, live=True)][-1].mask > 0
    assert last[:, :230].mean() > 0.95 > 0.05 > last[:, 245:].mean()


def test_clips_in_a_row_are_split_as_one_recording():
    """A parked car is absorbed on time, and a cut is logged in its own clip's time."""
    scene = Scene((160, 90), fps=4, seconds=50, actors=[Car(time=6, stay=60)])
    pictures = [*scene.pictures()]
    pictures[-15:] = [picture[::-1].copy() for picture in pictures[-15:]]
    separator, logs, coverage = (
        Separator(Settings(absorb=15, live=True, delay=0), ["boxes"]),
        [],
        [],
    )
    for start in range(0, 200, 20):
        with open_source(pictures[start : start + 20], fps=4) as source:
            logs.append(RunLog())
            coverage += [split.coverage for split in separator.run(source, logs[-1])]
    whole = film(scene, ["boxes"], lambda i, _: pictures[i], live=True, delay=0, absorb=15)
    assert coverage == [split.coverage for split in whole.splits]
    assert coverage[64] > 0 == coverage[150]
    assert [log.cuts for log in logs] == [[]] * 9 + [[1.25]]
