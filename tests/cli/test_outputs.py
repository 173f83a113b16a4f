"""What each kind of output holds."""

import csv
import json
from fractions import Fraction

import numpy as np
import pytest
import tifffile
from PIL import Image

import vidrpca
from tests.support import awkward
from tests.support.watching import error, play
from vidrpca.core.blas import blas_threads
from vidrpca.solvers.devices.cpu import Cpu

BACKGROUND, MASKS, SCENE = awkward.make_scene()


def frames_in(folder):
    return np.array([np.asarray(Image.open(path)) for path in sorted(folder.glob("*.png"))])


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_default_names_and_the_closing_line(cli, plain_clip, tmp_path):
    status, stderr = cli(plain_clip)
    assert (status, names_in(tmp_path)) == (0, ["plain_bg.mp4", "plain_fg.mp4"])
    assert stderr.startswith("vidrpca: wrote plain_bg.mp4 and plain_fg.mp4: 48 frames of 96x64")
    assert stderr.count("\n") == 1


def test_only_what_is_named_is_written(cli, plain_clip, tmp_path):
    assert cli(plain_clip, "--events", "e.csv", "--quiet") == (0, "")
    assert names_in(tmp_path) == ["e.csv"]


def test_lossless_outputs_agree_with_the_api(cli, plain_clip, tmp_path):
    assert cli(plain_clip, "--out", "bg", "fg.tif", "--mask", "mask.mkv").status == 0
    results = list(vidrpca.separate(plain_clip))
    assert np.array_equal(frames_in(tmp_path / "bg"), [r.background for r in results])
    assert np.array_equal(tifffile.imread(tmp_path / "fg.tif"), [r.foreground for r in results])
    assert all(np.array_equal(r.foreground, r.frame * (r.mask > 0)[..., None]) for r in results)
    assert np.array_equal(play(tmp_path / "mask.mkv", "gray").pictures, [r.mask for r in results])


@pytest.mark.parametrize("suffix", [".mp4", ".MOV", ".mkv", ".webm", ".avi", ".ts"])
def test_each_container_plays(suffix, cli, plain_clip, tmp_path):
    assert cli(plain_clip, "--out", f"a:%d{suffix}", f"fg{suffix}", "--mask", f"m{suffix}")[0] == 0
    video = play(tmp_path / f"a:%d{suffix}")
    assert video.times - video.times[0] == pytest.approx(np.arange(48) / 24, abs=1e-3)
    assert error(video.pictures[20], BACKGROUND) < 6
    assert error(play(tmp_path / f"m{suffix}", "gray").pictures > 127, MASKS) < 0.03


def test_npy_holds_unrounded_layers_that_add_up(cli, plain_clip, tmp_path):
    options = ["--foreground", "sparse", "--preview", "p.mp4"]
    assert cli(plain_clip, "--out", "L.npy", "S.npy", *options).status == 0
    low_rank, sparse = np.load(tmp_path / "L.npy"), np.load(tmp_path / "S.npy")
    assert (low_rank.shape, low_rank.dtype) == ((48, 64, 96, 3), np.float32)
    assert (low_rank != low_rank.round()).mean() > 0.9
    frames = np.array([result.frame for result in vidrpca.separate(plain_clip)])
    assert np.abs((low_rank + sparse).clip(0, 255) - frames).max() < 0.75  # 8-bit rounding
    panels = np.split(play(tmp_path / "p.mp4").pictures[20], 3, axis=1)
    assert error(panels[0], SCENE[20]) < 6
    assert error(panels[1], BACKGROUND) < 6
    assert np.median(panels[2]) < 4


@pytest.mark.parametrize("method", ["sqrt-pcp", "stable-pcp", "pcp", "outlier-pursuit"])
def test_report_certifies_each_window(method, cli, plain_clip, tmp_path):
    options = ["--method", method, "--window", "16", "--tol", "1e-3"]
    assert cli(plain_clip, "--report", "r.json", *options).status == 0
    report = json.loads((tmp_path / "r.json").read_text())
    assert (report["format_version"], report["settings"]["method"]) == (1, method)
    assert {"decode", "total"} < set(report["seconds"])
    assert report["windows"]
    assert all(w["gap"] <= 1e-3 and w["rows"] > 0 and w["rank"] > 0 for w in report["windows"])


def test_exact_writes_the_convex_parts(cli, tmp_path):
    clip = np.array(SCENE)[:16, ..., 1]
    np.save(tmp_path / "in.npy", clip)
    assert cli("in.npy", "--exact", "--method", "pcp", "--out", "L.npy", "S.npy").status == 0
    assert error(np.load(tmp_path / "L.npy") + np.load(tmp_path / "S.npy"), clip) < 0.1


@pytest.mark.parametrize("method", ["sqrt-pcp", "stable-pcp", "pcp"])
def test_exact_gives_masks_and_events(method, cli, tmp_path):
    np.save(tmp_path / "in.npy", [BACKGROUND] * 10 + SCENE[::4] + [BACKGROUND] * 10)
    outputs = ["--mask", "m.npy", "--events", "e.json"]
    assert cli("in.npy", "--exact", "--method", method, "--fps", 10, *outputs).status == 0
    found, truth = np.load(tmp_path / "m.npy") > 0, np.pad(MASKS[::4], [(10, 10), (0, 0), (0, 0)])
    assert (found & truth).sum() / (found | truth).sum() > 0.85
    (event,) = json.loads((tmp_path / "e.json").read_text())["events"]
    assert (event["start"], event["end"]) == (1, 2.2)


def test_narrow_16_bit_data_keep_their_depth(cli, awkward_inputs, tmp_path):
    outputs = ["--out", "bg", "fg.tif", "--denoised", "d.npy", "--preview", "p.mp4"]
    status, stderr = cli(awkward_inputs / "thermal_16bit.tif", *outputs)
    assert status == 0
    truth = np.asarray(awkward.to_thermal(BACKGROUND))
    assert error(frames_in(tmp_path / "bg"), truth) < 3
    assert tifffile.imread(tmp_path / "fg.tif").max() == 8000
    assert abs(np.median(np.load(tmp_path / "d.npy")) - np.median(truth)) < 20
    assert np.ptp(play(tmp_path / "p.mp4", "gray").pictures[0, :, :96]) > 200
    assert "shown as black to white" in stderr


def test_events_in_both_forms(cli, plain_clip, tmp_path):
    assert [cli(plain_clip, "--events", name).status for name in ("e.csv", "e.json")] == [0, 0]
    (row,) = csv.DictReader((tmp_path / "e.csv").read_text().splitlines())
    (event,) = json.loads((tmp_path / "e.json").read_text())["events"]
    assert {key: float(value) if value else None for key, value in row.items()} == event
    assert event["start"] < 0.2 < 1.8 < event["end"]
    assert event["width"] > 70


def test_the_weights_reach_the_exact_solve(cli, tmp_path):
    frames = np.float32(SCENE)[:12, :, :, 0]
    np.save(tmp_path / "a.npy", frames)
    cli("a.npy", "--exact", "--lam", 0.05, "--mu", 1.5, "--out", "L.npy", "S.npy")
    matrix = frames.reshape(12, -1).T
    found = np.load(tmp_path / "L.npy").reshape(12, -1).T
    assert error(found, vidrpca.sqrt_pcp(matrix, lam=0.05, mu=1.5).low_rank) < 0.05
    assert error(found, vidrpca.sqrt_pcp(matrix).low_rank) > 0.3


def test_start_end_and_scale(cli, plain_clip, tmp_path):
    options = ["--start", "0:01", "--end", "1.5s", "--scale", "0.5"]
    assert cli(plain_clip, "--out", "bg", "fg.mp4", *options).status == 0
    assert names_in(tmp_path / "bg") == [f"{index:06}.png" for index in range(24, 36)]
    video = play(tmp_path / "fg.mp4")
    assert (video.pictures.shape, video.times[0]) == ((12, 32, 48, 3), 0)


def test_a_late_start_is_kept(cli, awkward_inputs, tmp_path):
    assert cli(awkward_inputs / "starts_at_10s.mp4", "--mask", "m.mp4").status == 0
    assert play(tmp_path / "m.mp4").times[0] == 10


def test_key_frames_follow_the_clock_at_a_variable_rate(cli, tmp_path):
    seconds = [Fraction(i, 24) for i in range(25)] + [1 + i for i in range(1, 25)]
    ticks = [int(second * awkward.CLOCK) for second in seconds]
    (tmp_path / "in.mp4").write_bytes(awkward.encode(SCENE, ticks=ticks, b_frames=0))
    assert cli("in.mp4", "--out", "bg.mp4", "fg.mp4").status == 0
    video = play(tmp_path / "bg.mp4")
    assert np.diff([*video.key_times, video.end]).max() <= 10


def test_segments_hold_every_frame_once(cli, plain_clip, tmp_path):
    arguments = [
        plain_clip,
        "--fps",
        "20",
        "--segment",
        "1",
        "--mask",
        "m.mkv",
        "--events",
        "e.csv",
    ]
    assert cli(*arguments).status == 0
    assert names_in(tmp_path) == [
        f"{stem}-0000{n}.{suffix}"
        for stem, suffix in (("e", "csv"), ("m", "mkv"))
        for n in range(3)
    ]
    parts = [play(path, "gray") for path in sorted(tmp_path.glob("m-*"))]
    assert [(len(part.times), part.times[0]) for part in parts] == [(20, 0), (20, 0), (8, 0)]
    masks = [result.mask for result in vidrpca.separate(plain_clip, fps=20)]
    assert np.array_equal(np.concatenate([part.pictures for part in parts]), masks)
    (tmp_path / "m-00000.mkv").unlink()
    assert cli(*arguments).refused("m-00001.mkv exists")


@pytest.mark.parametrize(
    "region", ["0,0 47,0 47,63" + " 0,63" * 60, "left.png"], ids=["points", "image"]
)
def test_roi_limits_the_objects(region, cli, plain_clip, tmp_path):
    Image.fromarray(np.array([[255, 0]], np.uint8)).save(tmp_path / "left.png")
    assert cli(plain_clip, "--mask", "m.npy", "--roi", region).status == 0
    masks = np.load(tmp_path / "m.npy")
    assert masks[5, :, :48].any()
    assert not masks[:, :, 50:].any()


def test_masks_do_not_depend_on_the_threads(cli, plain_clip, tmp_path):
    for threads in 1, 4:
        cli(plain_clip, "--mask", f"{threads}.npy", "--threads", threads, "--window", 8)
    assert (tmp_path / "1.npy").read_bytes() == (tmp_path / "4.npy").read_bytes()


def test_crf_trades_size_for_quality(cli, plain_clip, tmp_path):
    for crf in 8, 40:
        assert cli(plain_clip, "--preview", f"{crf}.mp4", "--crf", crf).status == 0
    assert (tmp_path / "8.mp4").stat().st_size > 2 * (tmp_path / "40.mp4").stat().st_size


def test_an_exact_solve_shares_out_rows_and_not_the_blas_as_well(cli, plain_clip, monkeypatch):
    seen, gram = set(), Cpu.gram

    def watched(*arguments):
        seen.add(blas_threads())
        return gram(*arguments)

    monkeypatch.setattr(Cpu, "gram", watched)
    assert cli(plain_clip, "--exact", "--threads", "2").status == 0
    assert seen == {1}
