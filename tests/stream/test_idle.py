"""An idle scene's frames are mostly passed over, and nothing that enters it is lost by that."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import vidrpca
from tests.support.scenes import Scene
from vidrpca.detect.scores.spots import SpotScorer
from vidrpca.stream import idle

FRAMES = 260


@pytest.fixture(scope="module")
def street():
    return list(Scene((320, 180), seconds=FRAMES / 25, actors=[]).pictures())


def visited(street, first, frames, side, speed):
    pictures = list(street)
    patch = np.random.default_rng(0).integers(0, 60, (side, side, 3)) + np.array([190, 30, 160])
    for step in range(frames):
        pictures[first + step] = picture = street[first + step].copy()
        picture[178 - side : 178, 10 + speed * step :][:, :side] = patch
    return pictures


def found(pictures):
    return [bool(result.boxes) for result in vidrpca.separate(pictures)]


def test_most_idle_frames_are_not_scored(street, monkeypatch):
    calls, score = [], SpotScorer.score
    monkeypatch.setattr(SpotScorer, "score", lambda *given: calls.append(1) or score(*given))
    assert not any(found(street * 3))
    assert len(calls) < 0.5 * 3 * FRAMES


@settings(max_examples=10)
@given(
    first=st.integers(190, 200),
    visit=st.sampled_from([(1, 24, 0), (2, 14, 5), (7, 3, 3), (40, 2, 1), (50, 150, 3)]),
)
def test_a_visit_is_found_in_the_same_frames_as_with_every_frame_analysed(street, first, visit):
    pictures = visited(street, first, *visit)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(idle, "IDLE_SHARE", np.inf)
        wanted = found(pictures)
    assert any(wanted)
    assert found(pictures) == wanted
