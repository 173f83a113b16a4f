"""Cut-outs, erased video, ProRes and 10 bits."""

from dataclasses import replace
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import recordings
from tests.support.scenes import Scene
from tests.support.scenes.mattes import spinners
from tests.support.watching import error, play
from vidrpca.core.frames import Box
from vidrpca.imaging.boxes import inside, merged


def pngs(folder):
    return np.array(
        [cv2.imread(str(p), cv2.IMREAD_UNCHANGED) for p in sorted(Path(folder).iterdir())]
    )


def test_a_cutout_composites_better_than_the_mask(cli):
    shots = list(spinners((640, 360), 50, seed=7))
    np.save("in.npy", [shot.picture for shot in shots])
    assert cli("in.npy", "--cutout", "cut", "--mask", "mask.npy").status == 0
    cut, mask = pngs("cut"), np.load("mask.npy") / 255
    alpha, true = cut[..., 3] / 255, np.array([shot.alpha for shot in shots])
    assert error(alpha, true) < 0.55 * error(mask, true)
    wanted = np.array([shot.premultiplied for shot in shots])
    spilt = alpha[..., None] * np.load("in.npy")  # the same alpha on the frame's own colours
    assert error(alpha[..., None] * cut[..., 2::-1], wanted) < 0.8 * error(spilt, wanted)


@pytest.mark.parametrize(("name", "decoder"), [("a.mov", "prores"), ("a.webm", "libvpx-vp9")])
def test_a_video_holds_the_same_alpha_and_colours_as_pngs(name, decoder, cli, plain_clip):
    assert (
        cli(plain_clip, "--cutout", name).status == cli(plain_clip, "--cutout", "cut").status == 0
    )
    with av.open(name) as container:
        context = container.streams.video[0].codec_context
        if decoder != context.name:  # FFmpeg's own drops the alpha
            context = av.CodecContext.create(decoder, "r")
        frames = [frame for packet in container.demux(video=0) for frame in context.decode(packet)]
    stored, wanted = np.array([frame.to_ndarray(format="bgra") for frame in frames]), pngs("cut")
    assert error(stored[..., 3], wanted[..., 3]) < 0.5
    assert error(stored[solid := wanted[..., 3] == 255], wanted[solid]) < 3


@pytest.mark.parametrize("options", [("a.mov", "--prores"), ("a.mp4", "--bits", 10)])
def test_deep_video_shows_the_same_as_plain_video(options, cli, awkward_inputs):
    for name in (
        "odd_420.webm",
        "thermal_16bit.tif",
        "plain.mp4",
        "grey.mkv",
        "h264_full_range.mp4",
        "mjpeg_full_range.avi",
    ):
        clip = awkward_inputs / name
        assert cli(clip, "--overwrite", "--erased", *options, "--cutout", "c.mov").status == 0
        assert cli(clip, "--overwrite", "--erased", "plain.mp4").status == 0
        assert error(play(Path(options[0])).pictures, play(Path("plain.mp4")).pictures) < 3, name


def test_a_file_without_alpha_is_refused(cli, plain_clip):
    assert cli(plain_clip, "--cutout", "a.mp4").refused(".mov")


def test_objects_and_shadows_go_and_the_grain_stays(cli):
    scene = Scene(fps=10, seconds=8, noise=4)
    shots, bare = list(scene), np.array(list(replace(scene, actors=[]).pictures()))
    frames, objects = (np.array([getattr(s, kind) for s in shots]) for kind in ("picture", "mask"))
    np.save("in.npy", frames)
    assert cli("in.npy", "--fps", 10, "--erased", "out.npy").status == 0
    erased, touched = np.load("out.npy"), (frames != bare).any(axis=3)
    left = erased - shots[0].background.astype(np.float32)
    shadows = touched & (objects == 0)
    for where in objects > 0, shadows:
        assert abs(left[where].mean()) < 2
    assert 2 < np.diff(left, axis=0)[objects[1:] > 0].std() / 2**0.5 < 6
    far = np.array([cv2.dilate(t.view(np.uint8), np.ones((25, 25))) == 0 for t in touched])
    assert (erased == frames)[far].mean() > 0.999


@pytest.mark.parametrize(
    ("source", "sound", "name", "options", "tone"),
    [
        ("in.mp4", "aac", "out.mp4", ["--clips", "clips"], 5.3),
        ("in.mp4", "aac", "out.webm", [], 5.3),
        ("in.mov", "pcm_mulaw", "out.mp4", ["--clips", "clips"], 5.3),
        ("in.mp4", "aac", "out.mov", ["--start", 3, "--prores"], None),
        ("in.mp4", "aac", "out.mkv", ["--segment", 4], None),
    ],
)
def test_erased_video_keeps_its_sound_in_step(source, sound, name, options, tone, cli):
    recordings.record(Path(source), sound=sound, seconds=9)
    assert cli(source, "--erased", name, *options, *recordings.IGNORE_NUMBERS).status == 0
    path = Path("out-00001.mkv" if "--segment" in options else name)
    video = play(path)
    shown = video.times[list(map(recordings.number_of, video.pictures)).index(53)]
    assert recordings.tone_time(path) == pytest.approx(tone or shown, abs=0.04)
    assert error(video.pictures[:, 44:68], recordings.picture(0)[44:68]) < 5


@pytest.fixture
def deep_clip(tmp_path):
    """A ramp of 10 bits, with a level for each column."""
    planes = np.full((96, 256), 512, np.uint16)
    planes[:64] = 300 + np.arange(256)
    with av.open(str(tmp_path / "deep.mkv"), "w") as container:
        stream = container.add_stream("ffv1", 25, width=256, height=64, pix_fmt="yuv420p10le")
        for _ in range(20):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p10le")))
        container.mux(stream.encode(None))
    return tmp_path / "deep.mkv"


@pytest.mark.parametrize(
    ("name", "option", "codec"), [("a.mp4", "--bits=10", "h264"), ("a.mov", "--prores", "prores")]
)
def test_ten_bits_stay_ten(name, option, codec, cli, deep_clip):
    assert cli(deep_clip, "--out", name, f"fg{name}", option).status == 0
    with av.open(name) as container:
        *_, frame = container.decode(video=0)
        assert container.streams.video[0].codec_context.name == codec
    luma = np.frombuffer(frame.planes[0], np.uint16).reshape(64, -1)[:, :256]
    assert error(luma, 300 + np.arange(256)) < 0.6


def test_pictures_of_ten_bits_get_sixteen(cli, deep_clip):
    assert cli(deep_clip, "--erased", "frames", "--still", "a.png", "--bits", 10).status == 0
    for picture in pngs("frames")[0], cv2.imread("a.png", cv2.IMREAD_UNCHANGED):
        assert len(np.unique(picture[..., 1])) == 256
    assert cli(deep_clip, "--erased", "a.webm", "--bits", 10).refused("8 bits")


@given(st.lists(st.builds(Box, *[st.integers(0, 30)] * 2, *[st.integers(1, 12)] * 2)))
def test_merged_boxes_hold_each_pixel_of_the_given_ones_once(boxes):
    counts = np.zeros((42, 42), int)
    for box in merged(boxes):
        counts[inside(box)] += 1
    assert counts.max() <= 1
    assert all(counts[inside(box)].all() for box in boxes)
