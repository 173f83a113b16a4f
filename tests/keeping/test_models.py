"""A model that is saved and loaded carries on as if nothing had happened."""

import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vidrpca
from tests.support import scenes
from tests.support.recordings import picture
from tests.support.scenes import Car, Scene, Walker
from tests.support.watching import play
from vidrpca import Subtractor, VidrpcaError

ACTORS = [Car(time=4, stay=20), Walker(time=7, at=0.2, near=True), Walker(time=10, at=0.7)]
STREET = Scene(fps=10, seconds=12, actors=ACTORS)
FORMAT_1 = Path(__file__).with_name("model-1.zip")
"""Saved by 0.4.0 after `small(0)` to `small(59)` at 10 frames/s. It is never made again."""


def small(index):
    return picture(index)[32:80:2, :96:2]


@pytest.mark.parametrize(
    "scene",
    [STREET, replace(STREET, size=(768, 432)), replace(STREET, effects=[scenes.Dusk(3, 11)])],
    ids=["small", "with detail", "at dusk"],
)
def test_masks_and_identities_go_on_as_in_one_run(scene, tmp_path):
    frames, unbroken = list(scene.pictures()), Subtractor(fps=10)
    for frame in frames[:73]:
        unbroken.apply(frame), unbroken.objects
    unbroken.save(tmp_path / "model")
    Subtractor.load(tmp_path / "model").save(tmp_path / "again")
    loaded = Subtractor.load(tmp_path / "again", fps=10)
    for frame in frames[73:]:
        assert np.array_equal(loaded.apply(frame), unbroken.apply(frame))
        assert loaded.objects == unbroken.objects != ()
    assert np.abs(loaded.getBackgroundImage().astype(int) - unbroken.getBackgroundImage()).max() < 2


def test_a_model_of_measurements_keeps_their_range(tmp_path):
    frames = [8000 + 3 * small(index)[..., 1].astype(np.uint16) for index in range(70)]
    unbroken = Subtractor(fps=10)
    for frame in frames[:60]:
        unbroken.apply(frame)
    unbroken.save(tmp_path / "model")
    loaded = Subtractor.load(tmp_path / "model", fps=10)
    for frame in frames[60:]:
        assert np.array_equal(mask := loaded.apply(frame), unbroken.apply(frame))
        assert mask.any()


def test_a_model_saved_at_once_still_loses_what_stood_in_its_first_frame(tmp_path):
    shots, first = list(replace(STREET, actors=[Car(time=0)], seconds=5)), Subtractor(fps=10)
    first.apply(shots[0].picture)
    first.save(tmp_path / "model")
    loaded = Subtractor.load(tmp_path / "model", fps=10)
    for shot in shots[1:]:
        loaded.apply(shot.picture)
    wrong = np.abs(loaded.getBackgroundImage().astype(int) - shots[-1].background)
    assert wrong[shots[0].mask > 0].mean() < 4


@pytest.mark.filterwarnings("ignore:the first frame")
def test_a_patrols_views_are_kept(tmp_path):
    scene, subtractor = replace(STREET, effects=[scenes.Patrol()], seconds=4), Subtractor(fps=10)
    for frame in scene.pictures():
        subtractor.apply(frame)
    subtractor.save(tmp_path / "model")
    loaded = Subtractor.load(tmp_path / "model", fps=10)
    loaded.apply(frame)
    loaded.save(tmp_path / "again")
    before, after = (index_of(tmp_path / name)["views"]["views"] for name in ("model", "again"))
    assert len(after) >= len(before) > 2


def index_of(path):
    return json.loads(zipfile.ZipFile(path).read("model.json"))


@pytest.mark.filterwarnings("ignore:the first frame")
def test_format_1_is_read():
    mask = Subtractor.load(FORMAT_1, fps=10).apply(small(60))
    assert mask[8:16, 26:34].all()
    assert not mask[:, :20].any()


def rewritten(path, change):
    with zipfile.ZipFile(FORMAT_1) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return path


def test_a_newer_model_says_so(tmp_path):
    def newer(_, data):
        return data.replace(b'"format_version": 1', b'"format_version": 2')

    with pytest.raises(VidrpcaError, match=r"format 2.*upgrade"):
        Subtractor.load(rewritten(tmp_path / "model", newer))


@pytest.mark.parametrize("values", [np.zeros((3, 2), np.float32), np.array([print], object)])
def test_no_array_is_trusted(values, tmp_path):
    np.save(other := io.BytesIO(), values)
    for target in zipfile.ZipFile(FORMAT_1).namelist():
        path = rewritten(
            tmp_path / "model", lambda name, data, t=target: other.getvalue() if name == t else data
        )
        with pytest.raises(VidrpcaError, match="damaged"):
            Subtractor.load(path, fps=10).apply(small(60))


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_damage_is_refused_or_harmless(tmp_path_factory, place, is_cut):
    data, path = bytearray(FORMAT_1.read_bytes()), tmp_path_factory.getbasetemp() / "damaged"
    data[place := int(place * len(data))] ^= 0x55
    path.write_bytes(data[:place] if is_cut else data)
    try:
        mask = Subtractor.load(path, fps=10).apply(small(60))
    except VidrpcaError as error:
        assert "damaged" in str(error)
    else:
        assert np.array_equal(mask, Subtractor.load(FORMAT_1, fps=10).apply(small(60)))


def test_other_frames_and_an_empty_model_are_refused(tmp_path):
    with pytest.raises(VidrpcaError, match=r"learnt from 48x24 bgr.*these are 160x96"):
        Subtractor.load(FORMAT_1).apply(picture(0))
    with pytest.raises(VidrpcaError, match="before the first frame"):
        Subtractor().save(tmp_path / "model")


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return STREET.write(tmp_path_factory.mktemp("street") / "street.mp4")


def test_a_clip_in_two_runs_gives_the_masks_of_one(cli, clip):
    live = clip, "--live", "--delay", 0
    assert cli(*live, "--mask", "whole.npy").status == 0
    assert cli(*live, "--end", 7, "--save-model", "m", "--mask", "a.npy").status == 0
    saved = Path("m").read_bytes()
    assert (
        cli(*live, "--start", 7, "--model", "m", "--save-model", "m", "--mask", "b.npy").status == 0
    )
    assert np.array_equal(
        np.concatenate([np.load("a.npy"), np.load("b.npy")]), np.load("whole.npy")
    )
    assert Path("m").read_bytes() != saved
    assert cli(clip, "--save-model", "m").refused("exists")
    assert cli(clip, "--model", "m", "--report", "m", "--overwrite").refused("is an input")
    assert cli(clip, "--model", clip).refused("not a model")
    assert cli(clip, "--model", "m", "--exact").refused("exact")
    assert next(vidrpca.separate(clip, start=8, model="m")).boxes


def test_a_frozen_model_absorbs_nothing_and_serves_no_other_view(cli, clip):
    cli(clip, "--end", 1, "--save-model", "m")
    for options, car_stays in ((), False), (("--freeze",), True):
        cli(clip, "--model", "m", "--absorb", 1, "--mask", "mask.mkv", "--overwrite", *options)
        assert play(Path("mask.mkv"), "gray").pictures[-1, :, 150:170].any() == car_stays
    other = replace(STREET, seed=5, seconds=2).write("other.mp4")
    assert cli(other, "--model", "m", "--freeze").refused("frozen")
    assert "does not show the view" in cli(other, "--model", "m").stderr


def test_the_model_is_saved_at_each_segment(cli, clip, monkeypatch):
    from vidrpca.jobs import model_saver

    times = []
    monkeypatch.setattr(model_saver, "_save", lambda _, model: times.append(model["next_time"]))
    cli(clip, "--live", "--segment", 5, "--save-model", "m")
    assert times == pytest.approx([5.5, 10.5, 12], abs=0.2)
