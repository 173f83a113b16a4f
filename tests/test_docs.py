"""The examples in the README and the manual work as they are written."""

import csv
import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile

import vidrpca
from tests.support.scenes.portraits import photographs, write_subject
from tests.support.watching import play
from vidrpca.cli.video import build_parser, job_from

ROOT = Path(__file__).parent.parent
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^vidrpca ((?:[a-z]+\.|batch |faces )[^|#\n]*)", re.MULTILINE)
NEEDS_MORE = re.compile("--device|--scheduler")
TEXTS = {
    page.name: page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
PAGES = {name: examples for name, text in TEXTS.items() if (examples := EXAMPLE.findall(text))}
COMMANDS = [
    command
    for text in TEXTS.values()
    for command in COMMAND.findall(text)
    if not NEEDS_MORE.search(command)
]


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_examples_run_in_order(page, tmp_path):
    code = "\n".join(PAGES[page])
    if "cuda" in code or "cupy" in code:
        pytest.importorskip("cupy")
    for folder in "assets", "scripts":  # a copy of the root, so that examples may write files
        shutil.copytree(ROOT / folder, tmp_path / folder)
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_on_files_runs(command, cli, tmp_path, awkward_inputs):
    demo = ROOT / "assets" / "demo.mp4"
    for name in "input.mp4", "gate.mp4", "recorder/gate.mp4", "assets/demo.mp4":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(demo, tmp_path / name)
    shutil.copyfile(awkward_inputs / "thermal_16bit.tif", tmp_path / "thermal.tif")
    shutil.copyfile(ROOT / "docs" / "images" / "demo.jpg", tmp_path / "door.png")
    if "faces" in command:
        write_subject(tmp_path / "face", photographs(size=(42, 48)))
    shutil.copyfile(awkward_inputs / "thermal_16bit.tif", tmp_path / "cells.tif")
    words = shlex.split(command)
    for reads, writes in ("--scene", "--still"), ("--model", "--save-model"):
        if reads in words:
            cli("input.mp4", writes, words[words.index(reads) + 1])
    outcome = cli(*words)
    assert outcome.status == 0, outcome.stderr
    if words[0] == "batch":
        out = tmp_path / words[words.index("--out") + 1]
        (row,) = csv.DictReader((out / "summary.csv").read_text().splitlines())
        assert (row["status"], row["duration"], row["events"]) == ("ok", "10.0", "1")
    elif words[0] == "faces":
        out = tmp_path / words[words.index("--out") + 1]
        assert frames_in(out / "low_rank") == frames_in(tmp_path / "face")
    else:
        outputs = job_from(build_parser().parse_args(words)).outputs.named()
        for kind, name in outputs.items():
            if kind == "tracks":
                assert frames_in(tmp_path / name) > 250
                continue
            if kind in ("still", "save_model"):
                option = "scene" if kind == "still" else "model"
                assert next(vidrpca.separate(demo, start=5, **{option: tmp_path / name})).boxes
                continue
            expected = (
                1 if kind in ("events", "clips") else 48 if words[0].endswith(".tif") else 250
            )
            assert frames_in(tmp_path / name) == expected, name


def frames_in(path):
    """Or the rows of a table."""
    if path.is_dir():
        return len(list(path.iterdir()))
    if path.suffix == ".csv":
        return len(path.read_text().splitlines()) - 1
    if path.suffix == ".json":
        stored = json.loads(path.read_text())
        return stored.get("frames") or len(stored["events"])
    readers = {".npy": np.load, ".tif": tifffile.imread}
    return len(readers.get(path.suffix, lambda video: play(video, "gray").times)(path))
