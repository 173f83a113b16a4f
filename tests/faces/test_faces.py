"""The faces command, on a rendered face whose shadows are known."""

import csv

import cv2
import numpy as np
import pytest

from tests.support.scenes.portraits import photographs, write_subject
from vidrpca.cli.main import main


@pytest.fixture(scope="module")
def photos():
    return photographs()


def run(*arguments):
    return main(["faces", *map(str, arguments)])


def read(folder, paths):
    return np.array(
        [cv2.imread(str(folder / f"{p.stem}.png"), cv2.IMREAD_UNCHANGED) for p in paths]
    )


@pytest.mark.parametrize("method", ["sqrt-pcp", "pcp", "stable-pcp"])
def test_cast_shadows_go_and_the_face_stays(tmp_path, photos, method):
    paths = write_subject(tmp_path / "in", photos, ".pgm")
    assert run(tmp_path / "in", "--out", tmp_path / "out", "--method", method) == 0
    low_rank, sparse = (read(tmp_path / "out" / part, paths) for part in ("low_rank", "sparse"))
    _, _, before, matte, shadow = map(np.array, zip(*photos, strict=True))
    assert (matte - low_rank)[shadow].sum() < 0.75 * (matte - before)[shadow].sum()
    assert np.linalg.norm((matte - low_rank)[~shadow]) < 0.08 * np.linalg.norm(matte[~shadow])
    assert np.array_equal(sparse, abs(before.astype(int) - low_rank))


def test_a_shadow_from_outside_goes_almost_entirely(tmp_path, photos):
    rng, patches, shaded = np.random.default_rng(0), [], []
    for number, photo in enumerate(photos):
        patch = np.zeros(photo.picture.shape, bool)
        top, left = rng.integers(55, size=2)
        patch[top : top + 28, left : left + 28] = number % 3 == 0
        patches.append(patch)
        shaded.append(photo._replace(picture=np.where(patch, photo.picture // 5, photo.picture)))
    paths = write_subject(tmp_path / "in", shaded)
    assert run(tmp_path / "in", "--out", tmp_path / "out") == 0
    clean = np.array([photo.picture for photo in photos], float)
    left = (clean - read(tmp_path / "out/low_rank", paths))[np.array(patches)].sum()
    assert abs(left) < 0.06 * 0.8 * clean[np.array(patches)].sum()


def test_the_portrait_is_evenly_lit_although_most_light_is_from_one_side(tmp_path, photos):
    write_subject(tmp_path / "in", [photo for photo in photos if photo.azimuth >= -20])
    assert run(tmp_path / "in", "--out", tmp_path / "out") == 0
    left, right = np.hsplit(cv2.imread(str(tmp_path / "out/portrait.png")), 2)
    assert left.mean() == pytest.approx(right.mean(), rel=0.1)
    assert 140 < left.mean() < 230


def test_outlier_pursuit_names_the_strangers(tmp_path, photos, capsys):
    write_subject(tmp_path / "in", photos)
    strangers = [f"=stranger{person}.png" for person in (2, 3, 4)]
    for person, name in enumerate(strangers, start=2):
        cv2.imwrite(str(tmp_path / "in" / name), photographs(person)[22].picture)
    assert run(tmp_path / "in", "--out", tmp_path / "out", "--method", "outlier-pursuit") == 0
    with (tmp_path / "out/outliers.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert {row["image"] for row in rows[:3]} == {f"./{name}" for name in strangers}
    said = capsys.readouterr().err
    assert all(name in said for name in strangers)


def test_a_tree_in_colour_with_one_bad_subject_and_the_output_inside(tmp_path, capsys):
    photos = photographs(size=(42, 48), colour=True)
    paths = write_subject(tmp_path / "ann", photos, ".jpg")
    write_subject(tmp_path / "ann", photos[:1], ".png")
    write_subject(tmp_path / "few", photos[:2])
    out = tmp_path / "out"
    for options in ([], ["--overwrite"]):
        assert run(tmp_path, "--out", out, *options) == 1
        said = capsys.readouterr().err
        assert "few: too few images" in said
        assert "51 images of 1 subject" in said
    assert len(list((out / "ann/low_rank").iterdir())) == 51
    original, cleaned = cv2.imread(str(paths[22])), read(out / "ann/low_rank", paths[22:23])[0]
    assert cleaned.mean(axis=(0, 1)) == pytest.approx(original.mean(axis=(0, 1)), rel=0.05)
    assert cv2.imread(str(out / "ann/contact_sheet.png")).size > 2 * 51 * original.size


@pytest.mark.parametrize("level", [0, 40_000])
@pytest.mark.parametrize("method", ["sqrt-pcp", "stable-pcp", "outlier-pursuit"])
def test_blank_sixteen_bit_images_come_back_as_they_are(tmp_path, level, method):
    paths = [tmp_path / f"{number}.png" for number in range(6)]
    for path in paths:
        cv2.imwrite(str(path), np.full((9, 7), level, np.uint16))
    assert run(tmp_path, "--out", tmp_path / "out", "--method", method) == 0
    assert read(tmp_path / "out/low_rank", paths).astype(int) == pytest.approx(level, rel=0.01)


def test_nothing_is_replaced_unasked_and_never_an_input(tmp_path, photos, capsys):
    paths = write_subject(tmp_path / "low_rank", photos[:5])
    before = [path.read_bytes() for path in paths]
    assert [run(tmp_path / "low_rank", "--out", tmp_path / "out") for _ in range(2)] == [0, 1]
    assert "use --overwrite" in capsys.readouterr().err
    assert run(tmp_path / "low_rank", "--out", tmp_path, "--overwrite") == 1
    assert "is an input" in capsys.readouterr().err
    assert [path.read_bytes() for path in paths] == before
