"""`vidrpca.separate` on arrays."""

import threading
from itertools import count, islice

import cv2
import numpy as np
import pytest

import vidrpca
from tests.support import awkward
from tests.support.watching import error
from vidrpca.core.job import VideoJob
from vidrpca.core.options import ReadOptions
from vidrpca.core.settings import Settings
from vidrpca.jobs import pipeline
from vidrpca.jobs.run import run_video

BACKGROUND, MASKS, SCENE = awkward.make_scene()


def test_an_endless_iterator_is_read_lazily_on_the_callers_thread():
    readers = []

    def endless():
        for index in count():
            readers.append(threading.current_thread())
            yield SCENE[index % 48]

    results = vidrpca.separate(endless(), fps=10)
    assert not readers
    assert [result.time for result in islice(results, 3)] == [0, 0.1, 0.2]
    assert set(readers) == {threading.current_thread()}


def test_a_reused_buffer_and_changed_results_do_no_harm():
    def refilled(buffer):
        for picture in SCENE:
            buffer[:] = picture
            yield buffer

    for index, result in enumerate(vidrpca.separate(refilled(np.empty_like(SCENE[0])))):
        assert np.array_equal(result.frame, SCENE[index])
        assert error(result.background, BACKGROUND) < 2
        assert result.boxes
        assert np.array_equal(result.foreground, SCENE[index] * (result.mask > 0)[..., None])
        result.background[:] = result.mask[:] = 0


@pytest.mark.parametrize(
    ("dtype", "scale", "offset", "result_type"),
    [
        (np.float64, 1 / 255, 0, np.float32),
        (np.int16, 2, -1000, np.float32),
        (">u2", 1, 30000, np.uint16),
        (np.uint16, 257, 0, np.uint16),
    ],
)
def test_any_type_and_range_finds_the_object(dtype, scale, offset, result_type):
    clip = (np.array(SCENE, float)[..., 1] * scale + offset).astype(dtype)
    result = list(vidrpca.separate(clip))[30]
    assert result.background.dtype == result_type
    assert error((result.background.astype(float) - offset) / scale, BACKGROUND[..., 1]) < 2
    assert (result.mask > 0)[MASKS[30]].mean() > 0.8


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        ([], "no frames"),
        (iter([]), "no frames"),
        (SCENE[0], "not .frames, h, w."),
        ([SCENE[0], SCENE[1][:32]], "frame 1 is"),
        ([np.full((8, 8), np.nan)], "NaN"),
        (["a.png"], "shape"),
    ],
)
def test_bad_frames_are_named(frames, cause):
    with pytest.raises(vidrpca.VidrpcaError, match=cause):
        list(vidrpca.separate(frames))


def test_roi_takes_polygons():
    results = vidrpca.separate(SCENE, roi=[[(0, 0), (47, 0), (47, 63), (0, 63)]])
    seen = np.any([result.mask for result in results], axis=0)
    assert seen[:, :48].any()
    assert not seen[:, 50:].any()


def test_leaving_early_frees_threads_and_libraries(plain_clip):
    threads, opencv_threads = set(threading.enumerate()), cv2.getNumThreads()
    results = vidrpca.separate(plain_clip, window=4, threads=2)
    next(results)
    assert cv2.getNumThreads() == opencv_threads
    results.close()
    assert set(threading.enumerate()) <= threads


def test_a_live_log_stays_bounded(plain_clip, monkeypatch):
    monkeypatch.setattr(pipeline, "LIVE_LOG_ENTRIES", 2)
    job = VideoJob(plain_clip, settings=Settings(window=4, live=True), reading=ReadOptions(fps=1))
    assert len(run_video(job).log.windows) > 2
    monkeypatch.setattr("vidrpca.media.read.video.video_file.VideoFile.live", True)
    assert len(run_video(job).log.windows) == 2


def test_every_public_name_resolves():
    assert all(getattr(vidrpca, name).__name__ == name for name in vidrpca.__all__)
    with pytest.raises(AttributeError):
        vidrpca.missing  # noqa: B018
