"""As a library, vidrpca leaves the rest of the program alone."""

import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import vidrpca
from tests.support import awkward
from tests.support.scenes import Scene

BACKGROUND, MASKS, SCENE = awkward.make_scene()
LEFT = [(0, 0), (47, 0), (47, 63), (0, 63)]
HALF = np.tile(np.repeat([255, 0], 48), (64, 1)).astype(np.uint8)

CAMERAS = """
import sys, threading, warnings
import cv2, numpy as np, threadpoolctl, vidrpca

frames = np.load(sys.argv[1])
matrix = np.random.default_rng(0).normal(size=(20_000, 16))

def camera():
    subtractor = vidrpca.Subtractor(method="outlier-pursuit")
    for frame in [*frames, *frames]:
        subtractor.apply(frame)
    list(vidrpca.separate(frames[:8], exact=True))
    list(vidrpca.separate(sys.argv[2]))
    vidrpca.pcp(matrix, tol=0.01)

def state():
    blas = [pool["num_threads"] for pool in pools.info()]
    return cv2.getNumThreads(), blas, list(warnings.filters)

camera()  # all is imported and compiled
pools = threadpoolctl.ThreadpoolController()
cv2.setNumThreads(3)
pools.limit(limits=2)
before, seen = state(), []
camera()
threads = [threading.Thread(target=camera) for _ in range(3)]
for thread in threads:
    thread.start()
while any(thread.is_alive() for thread in threads):
    seen += [now] if (now := state()) != before else []
assert not seen and state() == before, seen[:1]
"""


def test_no_process_wide_state_changes_under_other_threads(tmp_path):
    np.save(tmp_path / "frames.npy", SCENE)
    (tmp_path / "images").mkdir()
    for index, picture in enumerate(SCENE):
        Image.fromarray(picture).save(tmp_path / f"images/{index}.png")
    command = [sys.executable, "-c", CAMERAS, "frames.npy", "images"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_subtractor_loads_no_second_ffmpeg():
    """With PyAV loaded, `cv2.imshow` may hang."""
    code = "import sys, numpy, vidrpca; vidrpca.Subtractor().apply(numpy.zeros((9, 9)))"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'av' not in sys.modules"], check=True)


def masks_of(caller, roi):
    if caller == "separate":
        return np.array([result.mask for result in vidrpca.separate(SCENE, roi=roi)])
    subtractor = vidrpca.Subtractor(roi=roi)
    return np.array([subtractor.apply(picture) for picture in [BACKGROUND] * 30 + SCENE])


@pytest.mark.parametrize("caller", ["separate", "Subtractor"])
def test_every_form_of_a_region_gives_the_same_masks(caller, tmp_path):
    Image.fromarray(HALF).save(tmp_path / "left.png")
    expected = masks_of(caller, HALF)
    assert expected[..., :48].any()
    assert not expected[..., 50:].any()
    for roi in [
        HALF > 0,
        np.dstack([HALF] * 3),
        np.array([[1, 0]] * 4),
        Image.fromarray(HALF),
        tmp_path / "left.png",
        str(tmp_path / "left.png"),
        "0,0 47,0 47,63 0,63",
        LEFT,
        [LEFT],
        np.array(LEFT),
        np.array([LEFT, LEFT]),
        [np.array(LEFT, np.int32)[:, None]],
        [LEFT[:3], HALF],
    ]:
        assert np.array_equal(masks_of(caller, roi), expected), roi


@pytest.mark.parametrize(
    "roi",
    [5, "gone.png", (0, 0, 9, 9), LEFT[:2], np.ones((4, 4, 7)), np.ones(4), 0 * HALF, {"x": 1}],
    ids=lambda roi: type(roi).__name__,
)
def test_a_wrong_region_is_refused_at_once(roi):
    with pytest.raises(vidrpca.VidrpcaError, match=r"roi|region"):
        vidrpca.Subtractor(roi=roi)
    with pytest.raises(vidrpca.VidrpcaError, match=r"roi|region"):
        vidrpca.separate(SCENE, roi=roi)


def test_the_background_is_never_the_callers_buffer():
    street = [shot.picture for shot in Scene(fps=10, seconds=2, actors=[])]
    jolted, other = np.roll(street[0], 9, axis=1), np.ascontiguousarray(street[0][::-1, ::-1])
    clip = [*street, jolted, *street, *[other] * 20]
    keeper, reuser = vidrpca.Subtractor(fps=10), vidrpca.Subtractor(fps=10)
    for picture in clip:
        keeper.apply(picture)
        reuser.apply(buffer := picture.copy())
        buffer[:] = 0  # as the caller draws on its frame
        assert np.array_equal(reuser.getBackgroundImage(), keeper.getBackgroundImage())


def test_an_exact_solve_gives_objects_when_asked_to():
    clip = np.array(SCENE[::3])
    for result, truth in zip(
        vidrpca.separate(clip, exact=True, foreground="objects"), MASKS[::3], strict=True
    ):
        assert np.array_equal(result.foreground, result.frame * (result.mask > 0)[..., None])
        assert (result.mask > 0)[truth].mean() > 0.8
    sparse = list(vidrpca.separate(clip, exact=True))[5]
    assert sparse.foreground[MASKS[15]].mean() < 200


@pytest.mark.parametrize("setting", [{"sigma": 3}, {"delay": 2}], ids=str)
def test_a_setting_that_has_no_effect_is_named(setting):
    with pytest.warns(UserWarning, match=f"{next(iter(setting))} has no effect"):
        list(vidrpca.separate(SCENE[:3], **setting))
