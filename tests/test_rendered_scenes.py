"""The renderer's truth must be true, since other tests lean on it."""

import cv2
import numpy as np
import pytest

from tests.support import scenes
from tests.support.scenes import Car, Scene, Walker

EFFECTS = [
    scenes.Lamps(1, part=(0.1, 0.5)),
    scenes.Dusk(0, 3),
    scenes.AutoExposure(every=1),
    scenes.Infrared(1),
    scenes.Wind(),
    scenes.Clock(),
    scenes.Shake(),
    scenes.Pan(0, 2),
    scenes.Zoom(0, 2),
    scenes.Cut(1),
]


@pytest.mark.parametrize("effect", EFFECTS, ids=lambda effect: type(effect).__name__)
def test_picture_and_background_differ_at_the_mask_alone(effect):
    shot = Scene(effects=[effect], noise=0, shadow=0)[60]
    differs = (shot.picture != shot.background).any(axis=2)
    assert differs[shot.mask > 0].mean() > 0.95
    assert not differs[cv2.dilate(shot.mask, np.ones((7, 7))) == 0].any()
    assert (shot.background != Scene()[60].background).any()


def test_size_and_rate_do_not_change_the_scene():
    small, large = Scene(fps=5)[12], Scene(size=(960, 540), fps=30)[72]
    shrunk = cv2.resize(large.mask, (320, 180), interpolation=cv2.INTER_AREA) > 127
    assert (shrunk & (small.mask > 0)).sum() > 0.9 * (shrunk | (small.mask > 0)).sum()
    assert np.array_equal(small.picture, Scene(fps=5)[12].picture)


def test_events_are_the_stretches_with_a_mask():
    actors = [Walker(time=0, pace=3), Car(time=6, stay=8)]
    scene = Scene(fps=10, seconds=18, actors=actors, absorb=3)
    active = np.array([shot.mask.any() for shot in scene])
    edges = np.flatnonzero(np.diff(active, prepend=False, append=False)) / scene.fps
    assert edges == pytest.approx(np.ravel(scene.events()), abs=0.15)
    assert len(scene.events()) == 3
