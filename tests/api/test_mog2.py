"""Programs for OpenCV's MOG2. The tests with a `library` run on OpenCV's too."""

import cv2
import numpy as np
import pytest

import vidrpca
from tests.support.scenes import Car, Scene
from tests.support.scores import Tally

SCENE = Scene(fps=25, seconds=8, actors=[Car(time=7, near=True, stay=5)], shadow=0.3)
SHOTS = list(SCENE)
FRAMES = [np.ascontiguousarray(shot.picture[..., ::-1]) for shot in SHOTS]


@pytest.fixture(params=[cv2, vidrpca], ids=["cv2", "vidrpca"])
def library(request):
    return request.param


def trained(subtractor, frames=150):
    for frame in FRAMES[:frames]:
        subtractor.apply(frame)
    return subtractor


def test_objects_are_255_and_shadows_127(library):
    subtractor = trained(library.createBackgroundSubtractorMOG2(), 165)
    mask, shot = subtractor.apply(FRAMES[165]), SHOTS[165]
    shadow = (shot.mask == 0) & (shot.picture.sum(axis=2) < 0.82 * shot.background.sum(axis=2))
    (tally := Tally()).add(shot.mask, mask)
    assert set(np.unique(mask)) == {0, 127, 255}
    assert tally.f > 0.7
    assert np.mean(mask[shadow] == 127) > 0.5
    subtractor.setShadowValue(50)
    assert set(np.unique(subtractor.apply(FRAMES[166]))) == {0, 50, 255}
    subtractor.setDetectShadows(False)
    assert set(np.unique(subtractor.apply(FRAMES[167]))) == {0, 255}


@pytest.mark.parametrize(
    ("given", "read"),
    [((), (500, 16, True)), ((90, 25, False), (90, 25, False)), ((0, -1), (500, 16, True))],
)
def test_the_settings_are_read_back(library, given, read):
    made = library.createBackgroundSubtractorMOG2(*given)
    assert (made.getHistory(), made.getVarThreshold(), made.getDetectShadows()) == read
    assert (made.getShadowValue(), made.empty()) == (127, False)


def test_outputs_are_filled_in(library):
    subtractor = trained(library.createBackgroundSubtractorMOG2(history=200), 20)
    mask, background = np.ones(FRAMES[0].shape[:2], np.uint8), np.zeros_like(FRAMES[0])
    assert subtractor.apply(FRAMES[20], mask, 0.01) is mask
    assert subtractor.getBackgroundImage(background) is background
    assert mask.mean() < 3
    assert np.abs(background[..., ::-1].astype(int) - SHOTS[0].background).mean() < 2


def test_a_umat_gives_a_umat(library):
    plain, device = (library.createBackgroundSubtractorMOG2() for _ in range(2))
    out = cv2.UMat(np.ones(FRAMES[0].shape[:2], np.uint8))
    for frame in FRAMES[140:170]:
        wanted, mask = plain.apply(frame), device.apply(cv2.UMat(frame), out)
    assert wanted.any()
    assert np.array_equal(mask.get(), wanted)
    assert np.array_equal(out.get(), wanted)
    assert device.getBackgroundImage(cv2.UMat()).get().shape == FRAMES[0].shape


def test_known_foreground_is_marked_and_never_learnt(library):
    subtractor, frame = trained(library.createBackgroundSubtractorMOG2(20), 110), FRAMES[0].copy()
    known = np.zeros(frame.shape[:2], np.uint8)
    frame[60:90, 100:140], known[55:95, 95:145] = (255, 0, 255), 1
    for _ in range(100):
        mask = subtractor.apply(frame, knownForegroundMask=known)
    assert (mask[known > 0] == 255).all()
    assert (subtractor.apply(frame, known, None, -1)[known > 0] == 255).all()
    assert np.abs(subtractor.getBackgroundImage().astype(int) - FRAMES[0])[known > 0].mean() < 5
    for _ in range(100):
        mask = subtractor.apply(frame)
    assert not mask[known > 0].any()


def test_a_threshold_that_is_set_midway_keeps_the_background(library):
    subtractor = trained(library.createBackgroundSubtractorMOG2(), 176)
    subtractor.setVarThreshold(20)
    found = np.mean(subtractor.apply(FRAMES[176])[SHOTS[176].mask > 0] > 0)
    subtractor.setVarThreshold(5000)
    assert found > 0.6 > np.mean(subtractor.apply(FRAMES[177])[SHOTS[177].mask > 0] > 0)


def test_clear_forgets():
    subtractor = trained(vidrpca.createBackgroundSubtractorMOG2(), 180)
    subtractor.clear()
    assert subtractor.getBackgroundImage() is None
    assert not subtractor.apply(FRAMES[180]).any()


def test_every_other_method_of_opencvs_says_that_it_does_not_apply():
    ours = vidrpca.createBackgroundSubtractorMOG2()
    others = set(dir(cv2.createBackgroundSubtractorMOG2())) - set(dir(ours))
    assert "setNMixtures" in others
    for name in others:
        says = pytest.warns if name.startswith("set") else pytest.raises
        with says(
            UserWarning if name.startswith("set") else AttributeError, match="does not apply"
        ):
            getattr(ours, name)(3)


def test_mistakes_say_what_to_write():
    with pytest.raises(vidrpca.VidrpcaError, match=r"fps=500.*MOG2\(500\)"):
        vidrpca.Subtractor(500)
    for subtractor in vidrpca.Subtractor(), vidrpca.createBackgroundSubtractorMOG2():
        with pytest.raises(vidrpca.VidrpcaError, match=r"learningRate=0\.01"):
            subtractor.apply(FRAMES[0], 0.01)
