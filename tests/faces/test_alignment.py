"""Photos that are out of line, on a rendered face whose true places are known."""

import json

import cv2
import numpy as np
import pytest

from tests.support.scenes.portraits import displaced, misalignment, photographs, write_subject
from vidrpca import load_faces


@pytest.fixture(scope="module")
def photos():
    return photographs(size=(126, 144))


def save(folder, photos, pictures):
    pairs = zip(photos, pictures, strict=True)
    return write_subject(folder, [photo._replace(picture=picture) for photo, picture in pairs])


def transforms(out):
    content = json.loads((out / "transforms.json").read_text())
    assert content["format_version"] == 1
    return content["transforms"]


@pytest.mark.parametrize(("pixels", "degrees", "colour"), [(3, 3, False), (5, 4, True)])
def test_moved_photos_come_back_into_line(cli, tmp_path, pixels, degrees, colour):
    photos = photographs(size=(126, 144), colour=colour)
    pictures, moves = displaced([photo.picture for photo in photos], pixels, degrees)
    paths = save(tmp_path / "in", photos, pictures)
    assert "and were aligned" in cli("faces", "in", "--out", "out").stderr
    named = transforms(tmp_path / "out")
    kept = [path.name in named for path in paths]
    assert kept.count(False) <= 1
    first = next(iter(named))
    errors = misalignment(
        np.array([named[p.name] for p in paths if p.name in named]), moves[kept], (144, 126)
    )
    assert np.median(errors) < 0.15 and errors.max() < 1
    again = cv2.warpAffine(
        cv2.imread(str(tmp_path / "in" / first)), np.array(named[first]), (126, 144)
    )
    written = cv2.imread(str(tmp_path / "out/aligned" / first))
    assert cv2.absdiff(again, written)[20:-20, 20:-20].mean() < 1


def test_aligned_photos_are_left_exactly_as_they_are(cli, tmp_path, photos):
    write_subject(tmp_path / "in", photos)
    assert "note" not in cli("faces", "in", "--out", "auto").stderr
    cli("faces", "in", "--out", "never", "--align", "never")
    auto, never = (load_faces(tmp_path / name / "low_rank").matrix for name in ("auto", "never"))
    np.testing.assert_array_equal(auto, never)
    assert all(rows == [[1, 0, 0], [0, 1, 0]] for rows in transforms(tmp_path / "auto").values())
    assert not (tmp_path / "auto/aligned").exists()


def test_one_moved_photo_among_aligned_ones_is_found(cli, tmp_path, photos):
    pictures = [photo.picture for photo in photos]
    pictures[20] = np.roll(pictures[20], 9, axis=1)
    paths = save(tmp_path / "in", photos, pictures)
    cli("faces", "in", "--out", "out")
    assert transforms(tmp_path / "out")[paths[20].name][0][2] == pytest.approx(-9, abs=0.5)


def test_photos_that_cannot_be_aligned_are_named_and_left_out(cli, tmp_path, photos):
    pictures = displaced([photo.picture for photo in photos], 3, 3)[0]
    pictures[5], pictures[9] = pictures[5][::-1].copy(), np.zeros_like(pictures[9])
    paths = save(tmp_path / "in", photos, pictures)
    outcome = cli("faces", "in", "--out", "out")
    named = [path for path in paths if f"{path.name}: left out" in outcome.stderr]
    assert outcome.status == 0 and named == [paths[5], paths[9]]
    assert len(list((tmp_path / "out/low_rank").iterdir())) == len(paths) - 2


def test_unrelated_pictures_are_not_moved(cli, tmp_path, photos):
    noise = np.random.default_rng(0).integers(256, size=(len(photos), 144, 126), dtype=np.uint8)
    save(tmp_path / "in", photos, noise)
    assert "too unlike" in cli("faces", "in", "--out", "out").stderr
    assert len(transforms(tmp_path / "out")) == len(photos)
