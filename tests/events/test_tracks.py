"""Identities, and their files as other programs read them."""

import csv
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import vidrpca
from tests.support.identities import crossing_street, mot_scores
from tests.support.recordings import SCENE
from tests.support.scenes import Scene, Walker
from tests.support.watching import play
from vidrpca.outputs.events.track_files import run_lengths

CROSSING = [Walker(time=4, pace=1.5), Walker(time=4, pace=1.5, leftward=True, look=3)]
MEETING = [Walker(3, 0.49, stay=3, pace=2), Walker(3, 0.51, stay=3, leftward=True, pace=2, look=3)]


@pytest.mark.parametrize("actors", [CROSSING, MEETING], ids=["cross", "meet"])
@pytest.mark.parametrize("options", [[], ["--live"]])
def test_two_people_keep_their_identities(actors, options, cli, tmp_path):
    scene = Scene(fps=15, seconds=8, actors=actors)
    cli(scene.write(tmp_path / "a.mp4"), "--tracks", "t.csv", *options)
    rows = list(csv.DictReader((tmp_path / "t.csv").read_text().splitlines()))
    places = {(row["frame"], row["id"]): float(row["cx"]) for row in rows}
    assert {id for _, id in places} == {"1", "2"}
    assert (places["25", "1"] < places["25", "2"]) == (places["105", "1"] > places["105", "2"])


def test_a_busy_street_scores_well_by_motmetrics(cli, tmp_path):
    scene = crossing_street(1, seconds=25)
    cli(scene.write(tmp_path / "a.mp4"), "--tracks", "t.txt")
    assert min(mot_scores(scene, tmp_path / "t.txt")) > 0.75


def test_an_identity_outlasts_a_pillar_and_insects_get_their_own():
    frames = np.repeat(SCENE.clip(0, 255).astype(np.uint8)[None], 150, axis=0)
    for index, frame in enumerate(frames[25:125]):
        frame[50:70, 10 + index : 24 + index] = 250, 240, 60
        frame[:, 55:85] = frames[0][:, 55:85]
    for index, frame in enumerate(frames[40:90]):
        frame[10:24, 32 * (index % 5) : 32 * (index % 5) + 30] = 250
    seen = [(o.id, o.y > 40) for result in vidrpca.separate(frames) for o in result.objects]
    assert len({id for id, is_walker in seen if is_walker}) == 1
    assert max(seen.count(insect) for insect in seen if not insect[1]) <= 10


def test_coco_csv_the_api_and_the_drawing_agree(cli, tmp_path):
    from pycocotools.coco import COCO

    clip = Scene((640, 360), 10, 3, [Walker(time=1.5, pace=2, near=True)]).write(tmp_path / "a.mp4")
    cli(clip, "--tracks", "t.json", "--annotated", "drawn.mp4")
    cli(clip, "--tracks", "t.csv")
    coco, results = COCO(tmp_path / "t.json"), list(vidrpca.separate(clip))
    rows = list(csv.DictReader((tmp_path / "t.csv").read_text().splitlines()))
    assert len(coco.imgs) == len(coco.anns) == len(rows) == len(results) == 30
    for result, row in zip(results, rows, strict=True):
        [found], [annotation] = result.objects, coco.imgToAnns[result.index + 1]
        with warnings.catch_warnings(action="ignore"):  # pycocotools' own use of NumPy
            mask = coco.annToMask(annotation) > 0
        assert annotation["bbox"] == [int(row[key]) for key in ("x", "y", "width", "height")]
        assert mask.sum() == found.area == int(row["area"]) > 0.85 * np.count_nonzero(result.mask)
        assert result.mask[mask].all()
        assert np.mean(mask.nonzero(), axis=1) + 0.5 == pytest.approx((found.cy, found.cx))
    changed = (
        np.abs(play(tmp_path / "drawn.mp4").pictures[-1] - results[-1].frame.astype(int)).max(-1)
        > 60
    )
    assert changed[found.y - 3 : found.y + 3, found.x : found.x + found.width].any(axis=0).all()
    assert changed[:, : found.x - 100].any()
    assert not changed[:200].any()


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2)), st.tuples(*[st.integers(0, 2)] * 4))
def test_run_lengths_give_the_mask_back(mask, margins):
    whole = np.pad(mask, (margins[:2], margins[2:]))
    found = vidrpca.TrackedObject(1, margins[2], margins[0], *mask.shape[::-1], 0, 0, 0, 0, mask)
    counts = run_lengths(found, *whole.shape)
    assert np.array_equal(np.repeat(np.arange(len(counts)) % 2, counts), whole.T.ravel())


def test_a_subtractor_has_the_objects_of_its_last_frame():
    subtractor, ids = vidrpca.Subtractor(fps=15, ignore=[(0, 0), (99, 0), (99, 180), (0, 180)]), []
    assert subtractor.objects == ()
    for picture in Scene(fps=15, seconds=6, actors=[Walker(time=4, pace=2)]).pictures():
        assert not subtractor.apply(picture)[:, :98].any()
        ids += [found.id for found in subtractor.objects]
    assert set(ids) == {1}
    assert len(ids) > 35
