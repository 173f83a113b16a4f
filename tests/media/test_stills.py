"""Folders of images, TIFF stacks and NumPy files."""

from functools import partial

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from vidrpca.core.errors import VidrpcaError
from vidrpca.media.formats import to_picture
from vidrpca.media.read.opening import open_source

DEEP = np.random.default_rng(0).integers(7000, 8000, (6, 20, 30, 3), dtype=np.uint16)
GREY = np.ascontiguousarray(DEEP[..., 0])


def read(path, **options):
    with open_source(path, **options) as source:
        return np.array([to_picture(f.planes, source.format) for f in source]), source.log


def save_lzw(path, pages):
    first, *rest = (Image.fromarray(page) for page in pages)
    first.save(path, save_all=True, append_images=rest, compression="tiff_lzw")


def save_planar(path, pages):
    tifffile.imwrite(path, np.moveaxis(pages, 3, 1), photometric="rgb", planarconfig="separate")


@pytest.mark.parametrize(
    ("name", "save", "pages"),
    [
        ("a.npy", np.save, DEEP),
        ("a.npy", lambda path, pages: np.save(path, np.asfortranarray(pages)), GREY),
        ("a.npy", lambda path, pages: np.save(path, pages.astype(">f8")), GREY),
        ("a.tif", tifffile.imwrite, DEEP),
        ("a.tif", lambda path, pages: tifffile.imwrite(path, pages, byteorder=">"), GREY),
        ("a.tif", lambda path, pages: tifffile.imwrite(path, pages, bigtiff=True), GREY / 8),
        ("a.tif", lambda path, pages: tifffile.imwrite(path, pages, compression="zlib"), GREY),
        (
            "a.tif",
            partial(tifffile.imwrite, imagej=True, truncate=True, metadata={"axes": "TYX"}),
            GREY,
        ),
        ("a.tif", save_lzw, GREY),
        ("a.tif", save_planar, DEEP),
    ],
)
def test_stacks_keep_their_values(name, save, pages, tmp_path):
    save(tmp_path / name, pages)
    pictures, log = read(tmp_path / name)
    assert np.array_equal(pictures, pages)
    assert not log.warnings(25)


@pytest.mark.parametrize(("name", "save"), [("a.npy", np.save), ("a.tif", tifffile.imwrite)])
def test_a_truncated_stack_is_read_to_its_end(name, save, tmp_path):
    path = tmp_path / name
    save(path, GREY)
    path.write_bytes(path.read_bytes()[: GREY[0].nbytes * 9 // 2])
    pictures, log = read(path)
    assert np.array_equal(pictures, GREY[:4])
    assert (log.truncated, log.lost_frames) == (True, 2)


def test_a_stack_of_unknown_length_that_breaks_off_is_reported(tmp_path):
    path = tmp_path / "a.tif"
    save_lzw(path, GREY)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    pictures, log = read(path)
    assert np.array_equal(pictures, GREY[:4])
    assert "truncated" in log.warnings(25)[0]


@pytest.mark.parametrize("array", [GREY[0], DEEP[0], np.array([[[None] * 8]]), GREY[:0]])
def test_an_array_that_is_no_video_is_refused(array, tmp_path):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(VidrpcaError, match="shape"):
        read(tmp_path / "a.npy")


@pytest.mark.parametrize("suffix", [".png", ".tif", ".ppm"])
def test_a_folder_keeps_depth_colours_and_natural_order(suffix, tmp_path):
    for name, picture in zip(["a9", "A10", "a11", "a100", "b2", "b10"], DEEP, strict=True):
        cv2.imwrite(str(tmp_path / f"{name}{suffix}"), picture[..., ::-1])
    assert np.array_equal(read(tmp_path)[0], DEEP)
    assert np.array_equal(read(tmp_path, fps=2, start=1, end=2)[0], DEEP[2:4])


def test_a_broken_image_is_counted_and_leaves_its_gap(tmp_path):
    for index, mode in enumerate(["L", "RGB", "RGB"]):
        Image.new(mode, (640, 360), "red").save(tmp_path / f"{index}.jpg")
    (tmp_path / "1.jpg").write_bytes(b"")
    with open_source(tmp_path, fps=10) as source:
        assert [frame.time for frame in source] == [0, 0.2]
    assert (source.log.lost_frames, source.format.space) == (1, "bgr")
