"""Reading Extended Yale B as it is distributed, and any other folder of aligned photos."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image

from vidrpca import VidrpcaError, load_faces
from vidrpca.faces import loader

SHAPE = (12, 10)


def save(folder, *names, shape=SHAPE, dtype=np.uint8):
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(len(names))
    images = rng.integers(np.iinfo(dtype).max, size=(len(names), *shape), dtype=dtype)
    for name, image in zip(names, images, strict=True):
        cv2.imwrite(str(folder / name), image[..., ::-1] if image.ndim == 3 else image)
    return images


def yale(root, subject, ambient_shape=SHAPE):
    folder = root / subject
    names = [f"{subject}_P00A{light}.pgm" for light in ("+000E+00", "+110E-20", "-035E+65")]
    ambient, bad, lost = (f"{subject}_P00{n}.pgm" for n in ("_Ambient", "A+005E+10", "A+010E+00"))
    save(folder, ambient, shape=ambient_shape)
    (folder / f"{subject}_P00.info").write_text("\r\n".join([ambient, *names, bad, lost]))
    (folder / f"{bad}.bad").write_bytes(b"P5 10 12 255\n")
    (folder / "WS_FTP.LOG").write_text("transferred")
    return save(folder, *names)


def test_a_yale_subject(tmp_path):
    images = yale(tmp_path, "yaleB11", ambient_shape=(48, 64))
    faces = load_faces(tmp_path / "yaleB11")
    assert np.array_equal(faces.matrix.T.reshape(-1, *faces.shape), images)
    assert faces.names[1] == "yaleB11_P00A+110E-20"
    assert (list(faces.azimuth), list(faces.elevation)) == ([0, 110, -35], [0, -20, 65])
    causes = ("marked as bad", "1 of the images", "Ambient.pgm: left out: it is 64x48, not 10x12")
    assert all(cause in note for cause, note in zip(causes, faces.notes, strict=True))


def test_the_whole_tree_keeps_an_ambient_image_that_fits(tmp_path):
    yale(tmp_path, "yaleB01"), yale(tmp_path, "yaleB11", ambient_shape=(48, 64))
    faces = load_faces(tmp_path)
    assert faces.subjects == ["yaleB01"] * 4 + ["yaleB11"] * 3
    assert [faces.names[j] for j in np.flatnonzero(np.isnan(faces.azimuth))] == [
        "yaleB01_P00_Ambient"
    ]


def test_poses_are_subjects_of_their_own(tmp_path):
    save(tmp_path / "yaleB11", "yaleB11_P00A+000E+00.pgm", "yaleB11_P01A+000E+00.pgm")
    assert list(map(str, loader.find_subjects(tmp_path))) == ["yaleB11/P00", "yaleB11/P01"]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=3, max_size=5))
def test_any_mix_of_depths_and_colours_keeps_every_level(tmp_path_factory, kinds):
    folder, expected = tmp_path_factory.mktemp("mix"), []
    for number, (colour, deep) in enumerate(kinds):
        dtype = np.uint16 if deep else np.uint8
        (image,) = save(folder, f"{number}.png", shape=SHAPE + (3,) * colour, dtype=dtype)
        expected.append(np.atleast_3d(image) / np.iinfo(dtype).max)
    faces = load_faces(folder)
    for column, image in zip(faces.matrix.T, expected, strict=True):
        assert np.allclose(np.atleast_3d(column.reshape(faces.shape)) / faces.white, image)


def test_photos_are_turned_upright_and_broken_ones_noted(tmp_path):
    save(tmp_path, "a.jpg", "b.JPG", "cut.pgm")
    (tmp_path / "cut.pgm").write_bytes((tmp_path / "cut.pgm").read_bytes()[:50])
    (tmp_path / "text.png").write_text("no image")
    tags = Image.Exif()
    tags[ExifTags.Base.Orientation] = 6
    Image.new("L", SHAPE).save(tmp_path / "sideways.jpeg", exif=tags)
    faces = load_faces(tmp_path)
    assert faces.names == ["a", "b", "sideways"]
    assert [note.count("cannot be read") for note in faces.notes] == [1, 1]


def test_refusals_name_the_cause(tmp_path, monkeypatch):
    def refused(folder, cause):
        with pytest.raises(VidrpcaError, match=cause):
            load_faces(folder)

    refused(tmp_path / "gone", "No such file")
    refused(tmp_path, "no PNG, JPEG or PGM images")
    save(tmp_path, "a.png", "b.png")
    refused(tmp_path / "a.png", "Not a directory")
    refused(tmp_path, "too few images: 2")
    save(tmp_path, "c.png", "d.png", shape=(8, 8))
    refused(tmp_path, r"no common size \(2 of 10x12, 2 of 8x8\)")
    save(tmp_path, "e.png")
    monkeypatch.setattr(loader, "available_memory", lambda: 100)
    refused(tmp_path, "memory")
