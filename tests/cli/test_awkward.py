"""The 52 awkward inputs, through the command line and the API."""

import json
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import vidrpca
from tests.support import awkward
from tests.support.watching import error, play

with tempfile.TemporaryDirectory() as scratch:
    CASES = awkward.write_cases(Path(scratch))
USABLE = [name for name, case in CASES.items() if case["outcome"] == "process"]
UNUSABLE = [name for name in CASES if name not in USABLE]
ENCODING_ERROR = 4
"""Grey levels that lossy encoding may add on this grainy scene."""


def check_pictures(case, pictures, inputs, slack):
    assert case.get("min_frames", case["frames"]) <= len(pictures) <= case["frames"]
    assert pictures[0].shape[:2] == (case["height"], case["width"])
    if case["background"]:
        truth = np.asarray(Image.open(inputs.parent / "truth" / case["background"]))
        truth = truth[: case["height"], : case["width"]]
        for picture in pictures[0], pictures[len(pictures) // 2], pictures[-1]:
            seen = picture[..., 1] if picture.ndim > truth.ndim else picture
            assert error(seen, truth) <= case["tolerance"] + slack


def test_all_cases_are_here():
    assert len(CASES) == 52


@pytest.mark.parametrize("name", USABLE)
def test_command_splits(name, cli, awkward_inputs, tmp_path):
    case = CASES[name]
    status, stderr = cli(awkward_inputs / name, "--out", "bg.mp4", "fg.mp4", "--report", "r.json")
    assert status == 0, stderr
    background, foreground = play(tmp_path / "bg.mp4"), play(tmp_path / "fg.mp4")
    if case.get("bits") == 16:
        case = case | {"background": None}  # a video cannot hold those values
    check_pictures(case, background.pictures, awkward_inputs, ENCODING_ERROR)
    assert np.array_equal(background.times, foreground.times)
    assert background.codec == "h264"
    assert background.pixel_format.replace("j", "") == ("yuv444p" if "odd" in name else "yuv420p")
    if case["duration"] and "min_frames" not in case:
        assert background.end - background.times[0] == pytest.approx(case["duration"], abs=0.003)
    if "times" in case:
        assert background.times == pytest.approx(case["times"], abs=1e-5)
    if case.get("static"):
        assert foreground.pictures.max() <= 2
    report = json.loads((tmp_path / "r.json").read_text())
    assert report["frames"] == len(background.times)
    if "min_frames" in case:
        assert report["frames"] + report["lost_frames"] == awkward.FRAMES
    words = case.get("warn") or (["4:4:4"] if "odd" in name else [])
    if words:
        assert any(word in text for word in words for text in report["warnings"])
        assert all(warning in stderr for warning in report["warnings"])
    elif case.get("bits") != 16:
        assert report["warnings"] == []


@pytest.mark.parametrize("name", USABLE)
def test_api_splits(name, awkward_inputs, monkeypatch):
    case = CASES[name]
    monkeypatch.chdir(awkward_inputs)  # a relative name with a colon looks like a protocol
    with warnings.catch_warnings(record=True, action="always") as caught:
        results = list(vidrpca.separate(name))
    check_pictures(case, [result.background for result in results], awkward_inputs, 1)
    said = " ".join(str(warning.message) for warning in caught)
    assert any(word in said for word in case["warn"]) if "warn" in case else not said
    assert results[0].time == 0
    if case.get("static"):
        assert not any(result.mask.any() for result in results)
    elif case["background"]:
        truth = np.load(awkward_inputs.parent / "truth/masks.npy")[10]
        truth, found = truth[: case["height"], : case["width"]], results[10].mask > 0
        assert (truth & found).sum() / (truth | found).sum() > 0.5


@pytest.mark.parametrize("name", UNUSABLE)
def test_command_and_api_refuse(name, cli, awkward_inputs, tmp_path):
    outcome = cli(awkward_inputs / name)
    cause = outcome.stderr.replace(str(awkward_inputs / name), "")
    assert outcome._replace(stderr=cause).refused(*CASES[name]["mention"]), outcome
    assert not list(tmp_path.iterdir())
    with pytest.raises(vidrpca.VidrpcaError) as caught:
        list(vidrpca.separate(awkward_inputs / name))
    assert outcome.stderr == f"vidrpca: {caught.value}\n"
