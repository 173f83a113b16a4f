"""The stand-in for OpenCV's MOG2."""

import numpy as np
import pytest

import vidrpca
from tests.support.scenes import Car, Scene, Walker
from tests.support.scores import Tally

SCENE = Scene(fps=10, seconds=12, actors=[Car(time=4, stay=20), Walker(time=9, at=0.2, near=True)])


@pytest.fixture(scope="module")
def shots():
    return list(SCENE)


def test_it_gives_masks_and_background_from_one_reused_buffer(shots):
    subtractor, tally = vidrpca.Subtractor(fps=10), Tally()
    assert subtractor.getBackgroundImage() is None
    buffer = np.empty_like(shots[0].picture)
    for shot in shots:
        buffer[...] = shot.picture[..., ::-1]
        mask = subtractor.apply(buffer)
        tally.add(shot.mask, mask)
        assert np.array_equal(buffer, shot.picture[..., ::-1])
        mask[...] = 255  # the caller's to draw on
    assert tally.f > 0.85
    error = subtractor.getBackgroundImage()[..., ::-1].astype(int) - shots[-1].background
    assert np.abs(error).mean() < 1.5


@pytest.mark.parametrize(("rate", "car_stays"), [(-1, True), (0, True), (0.05, False), (1, False)])
def test_the_learning_rate_decides_when_a_parked_car_goes(shots, rate, car_stays):
    subtractor = vidrpca.Subtractor(fps=10)
    for i, shot in enumerate(shots[:80]):
        mask = subtractor.apply(shot.picture, learningRate=rate if i > 15 else -1)
    assert mask[:, 140:180].any() == car_stays


def test_a_rate_of_zero_freezes_the_background(shots):
    subtractor = vidrpca.Subtractor(fps=10, absorb=1)
    for shot in shots[:10]:
        subtractor.apply(shot.picture)
    before = subtractor.getBackgroundImage().astype(int)
    for shot in shots[10:]:
        subtractor.apply(shot.picture, None, 0)
    assert np.abs(subtractor.getBackgroundImage() - before).max() <= 1


def test_a_frame_of_another_kind_starts_afresh(shots):
    subtractor = vidrpca.Subtractor()
    subtractor.apply(shots[0].picture)
    grey = shots[0].picture[::2, ::2, 1]
    into = np.ones(grey.shape, np.uint8)
    assert subtractor.apply(grey, into) is into
    assert not into.any()
    assert np.array_equal(subtractor.getBackgroundImage(), grey)


def test_what_is_no_frame_is_refused():
    with pytest.raises(vidrpca.VidrpcaError, match="shape"):
        vidrpca.Subtractor().apply(None)
