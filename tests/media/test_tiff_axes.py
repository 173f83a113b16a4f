"""TIFFs with channels, slices, several series or files, a frame interval and a calibration."""

import json

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import vidrpca
from tests.support import awkward
from tests.support.watching import play
from vidrpca.media.formats import to_picture
from vidrpca.media.read.opening import open_source

STACK = np.random.default_rng(0).integers(100, 4000, (9, 2, 20, 30), dtype=np.uint16)
"""TCYX."""
FILM = np.array(awkward.make_scene()[2])[..., 1].astype(np.uint16) * 12
KINDS = {"imagej": {"imagej": True}, "ome": {"ome": True}, "plain": {"photometric": "minisblack"}}


def save(path, pages, axes, kind="imagej", compression=None, **metadata):
    metadata = {"axes": axes} | metadata
    tifffile.imwrite(path, pages, metadata=metadata, compression=compression, **KINDS[kind])
    return path


def read(path, **options):
    with open_source(path, **options) as source:
        return np.array([to_picture(f.planes, source.format) for f in source]), source.warnings()


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize(
    ("kind", "axes"),
    [("imagej", "TCYX"), ("ome", "TCYX"), ("ome", "CTYX"), ("plain", "TCYX"), ("plain", "CTYX")],
)
def test_one_channel_is_read(kind, axes, compression, tmp_path):
    pages = STACK if axes == "TCYX" else STACK.swapaxes(0, 1)
    path = save(tmp_path / "a.tif", pages, axes, kind, compression)
    pictures, (warning,) = read(path)
    assert np.array_equal(pictures, STACK[:, 0])
    assert "--channel" in warning
    pictures, warnings = read(path, channel=1)
    assert np.array_equal(pictures, STACK[:, 1])
    assert not warnings
    with pytest.raises(vidrpca.VidrpcaError, match="channels 0 to 1"):
        read(path, channel=2)


def test_channels_that_are_samples_of_a_pixel(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", STACK, photometric="minisblack", planarconfig="separate")
    assert np.array_equal(read(tmp_path / "a.tif", channel=1)[0], STACK[:, 1])


def test_a_truncated_hyperstack_keeps_its_channels_apart(tmp_path):
    path = save(tmp_path / "a.tif", STACK, "TCYX")
    path.write_bytes(path.read_bytes()[: STACK[0].nbytes * 9 // 2])
    pictures, (warning,) = read(path, channel=1)
    assert np.array_equal(pictures, STACK[:4, 1])
    assert "truncated: 5 frames" in warning


@pytest.mark.parametrize(
    ("kind", "axes", "cause"),
    [
        ("imagej", "TZYX", "9 time points by 2 slices"),
        ("ome", "TZYX", "9 time points by 2 slices"),
        ("plain", "QQYX", "unnamed"),
        ("plain", "TYXC", "TCYX"),
    ],
)
def test_what_is_ambiguous_is_refused_by_name(kind, axes, cause, tmp_path):
    pages = np.moveaxis(STACK, 1, 3) if axes == "TYXC" else STACK
    with pytest.raises(vidrpca.VidrpcaError, match=cause):
        read(save(tmp_path / "a.tif", pages, axes, kind))


@pytest.mark.parametrize("is_hyperstack", [False, True])
def test_a_lone_axis_is_time(is_hyperstack, tmp_path):
    pictures, warnings = read(
        save(tmp_path / "a.tif", STACK[:, 0], "ZYX", hyperstack=is_hyperstack)
    )
    assert np.array_equal(pictures, STACK[:, 0])
    assert ["slices" in warning for warning in warnings] == [True] * is_hyperstack


def test_a_second_series_is_named_and_can_be_chosen(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as tiff:
        for number, name in enumerate(["left", "right"]):
            metadata = {"axes": "TYX", "Name": name, "TimeIncrement": number + 1}
            tiff.write(STACK[:, number], metadata=metadata)
    assert "right" in read(tmp_path / "a.ome.tif")[1][0]
    assert np.array_equal(read(tmp_path / "a.ome.tif", stream=1)[0], STACK[:, 1])
    assert list(vidrpca.separate(tmp_path / "a.ome.tif", stream=1))[1].time == 2


@settings(max_examples=25)
@given(cuts=st.sets(st.integers(1, 8), min_size=1), lzw=st.booleans(), start=st.integers(0, 8))
def test_a_folder_gives_all_pages_in_order(tmp_path_factory, cuts, lzw, start):
    folder = tmp_path_factory.mktemp("stacks")
    for number, pages in enumerate(np.split(STACK[:, 0], sorted(cuts)), 7):
        first, *rest = map(Image.fromarray, pages)
        compression = "tiff_lzw" if lzw else None
        first.save(
            folder / f"{number}.tif", save_all=True, append_images=rest, compression=compression
        )
    pictures, warnings = read(folder, fps=1, start=start)
    assert np.array_equal(pictures, STACK[start:, 0])
    assert not warnings


def test_a_folder_with_a_file_for_each_time_point(tmp_path):
    for number, channels in enumerate(STACK):
        save(tmp_path / f"{number}.tif", channels, "CYX")
    assert np.array_equal(read(tmp_path, channel=1)[0], STACK[:, 1])
    assert (len(read(tmp_path)[0]), len(read(tmp_path)[1])) == (9, 1)
    save(tmp_path / "0.tif", STACK[0], "ZYX")
    with pytest.raises(vidrpca.VidrpcaError, match="2 slices in each"):
        read(tmp_path)


def test_a_folder_of_colour_stacks_keeps_its_colours(tmp_path):
    pages = np.moveaxis(STACK[:6].reshape(4, 3, 20, 30), 1, 3)
    for number in range(2):
        tifffile.imwrite(tmp_path / f"{number}.tif", pages[2 * number :][:2], photometric="rgb")
    assert np.array_equal(read(tmp_path)[0], pages)


def test_an_ome_tiff_in_several_files_is_read_once(tmp_path):
    parts = "".join(
        f'<TiffData FirstT="{t}" IFD="{t % 3}" PlaneCount="1">'
        f'<UUID FileName="{t // 3}.ome.tif">urn:uuid:{t // 3}</UUID></TiffData>'
        for t in range(9)
    )
    for number in range(3):
        xml = (
            '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
            f'UUID="urn:uuid:{number}"><Image ID="Image:0"><Pixels ID="Pixels:0" Type="uint16" '
            'DimensionOrder="XYCZT" SizeX="30" SizeY="20" SizeC="1" SizeZ="1" SizeT="9">'
            f"{parts}</Pixels></Image></OME>"
        )
        pages, path = STACK[3 * number :][:3, 0], tmp_path / f"{number}.ome.tif"
        tifffile.imwrite(path, pages, description=xml, metadata=None, photometric="minisblack")
    for source in tmp_path, tmp_path / "0.ome.tif":
        assert np.array_equal(read(source)[0], STACK[:, 0])


def test_an_animation_among_images_is_not_cut_to_its_first_frame(tmp_path):
    first, *rest = (Image.new("L", (16, 16), level) for level in range(3))
    first.save(tmp_path / "a.png", save_all=True, append_images=rest)
    with pytest.raises(vidrpca.VidrpcaError, match="animation"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("kind", "metadata", "interval"),
    [
        ("imagej", {"finterval": 2.0}, 2),
        ("imagej", {"finterval": 40, "tunit": "ms"}, 0.04),
        ("imagej", {"finterval": 30, "tunit": "min"}, 1800),
        ("imagej", {"finterval": 20, "tunit": "\\u00B5s"}, 2e-5),
        ("imagej", {"fps": 8}, 0.125),
        ("ome", {"TimeIncrement": 250, "TimeIncrementUnit": "ms"}, 0.25),
        ("ome", {"Plane": {"DeltaT": [3 * t for t in range(48)]}}, 3),
    ],
)
def test_the_stated_interval_is_the_frame_rate(kind, metadata, interval, cli, tmp_path):
    save(tmp_path / "a.tif", FILM, "TYX", kind, **metadata)
    outputs = ["--out", "bg.mp4", "fg.mp4", "--mask", "m.npy", "--events", "e.json"]
    assert cli("a.tif", *outputs).status == 0
    assert play(tmp_path / "bg.mp4").times == pytest.approx(np.arange(48) * interval)
    found, truth = np.load(tmp_path / "m.npy") > 0, awkward.make_scene()[1]
    assert (found & truth).sum() / (found | truth).sum() > 0.8
    (event,) = json.loads((tmp_path / "e.json").read_text())["events"]
    assert event["end"] == pytest.approx(48 * interval, abs=1e-3)
    assert list(vidrpca.separate(tmp_path / "a.tif", fps=10))[1].time == 0.1


def test_an_unknown_unit_of_time_is_not_guessed(tmp_path):
    path = save(tmp_path / "a.tif", STACK[:, 0], "TYX", finterval=2, tunit="beats")
    assert "--fps" in read(path)[1][0]


@pytest.mark.parametrize("kind", ["imagej", "ome"])
@pytest.mark.parametrize("scale", [1, 0.5])
def test_tiff_outputs_keep_the_calibration(kind, scale, cli, tmp_path):
    if kind == "ome":
        sizes = {"PhysicalSizeX": 250, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 0.5}
        save(tmp_path / "a.tif", FILM, "TYX", kind, TimeIncrement=2, **sizes)
    else:
        metadata = {"axes": "TYX", "unit": "um", "finterval": 2, "cf": 0, "c0": -5, "c1": 2}
        tifffile.imwrite(
            tmp_path / "a.tif", FILM, imagej=True, resolution=(4, 2), metadata=metadata
        )
    assert cli("a.tif", "--out", "bg.tif", "fg.tif", "--mask", "m.tif", "--scale", scale)[0] == 0
    for name in "bg", "fg", "m":
        with tifffile.TiffFile(tmp_path / f"{name}.tif") as tiff:
            stated = tiff.imagej_metadata
            assert (tiff.series[0].axes, tiff.asarray().shape) == (
                "TYX",
                (48, 64 * scale, 96 * scale),
            )
            assert tiff.pages.first.resolution == (4 * scale, 2 * scale)
            assert (stated["unit"], stated["finterval"]) == ("um", 2)
            assert ("c0" in stated) == (kind == "imagej" and name != "m")
    masks = [result.mask for result in vidrpca.separate(tmp_path / "a.tif", scale=scale)]
    assert np.array_equal(tifffile.imread(tmp_path / "m.tif"), masks)
