"""Fixtures for running batches as a user does."""

import csv
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.scenes import Scene, Walker

SIZE, FPS, SECONDS = (160, 90), 10, 6
CASTS = {
    "busy": [Walker(time=3, pace=2, near=True)],
    "late": [Walker(time=5.5, pace=3, near=True)],
    "idle": [],
}


@pytest.fixture(scope="session")
def scenes():
    return {name: Scene(SIZE, FPS, SECONDS, actors) for name, actors in CASTS.items()}


@pytest.fixture(scope="session")
def footage(scenes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("footage")
    return {name: scene.write(folder / f"{name}.mp4") for name, scene in scenes.items()}


class Desk:
    """A folder in which a user keeps clips under `in` and runs batches."""

    def __init__(self, folder, footage):
        self.folder, self._footage = folder, footage

    def add(self, name, kind="busy"):
        path = self.folder / "in" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return Path(shutil.copyfile(self._footage[kind], path))

    def start(self, *arguments, **options):
        command = [sys.executable, "-m", "vidrpca", "batch", *map(str, arguments)]
        options = {"stderr": subprocess.PIPE, "text": True} | options
        return subprocess.Popen(command, cwd=self.folder, **options)

    def run(self, *arguments, status=0, **options):
        """Run a batch to its end, and return what it said."""
        process = self.start(*arguments, **options)
        said = process.communicate(timeout=300)[1]
        assert process.returncode == status, said
        assert "Traceback" not in said
        return said

    def rows(self, out="out"):
        with (self.folder / out / "summary.csv").open(encoding="utf-8", newline="") as file:
            return {row["path"]: row for row in csv.DictReader(file)}


@pytest.fixture
def desk(tmp_path, footage):
    return Desk(tmp_path, footage)


@pytest.fixture(scope="module")
def shared_desk(tmp_path_factory, footage):
    return Desk(tmp_path_factory.mktemp("desk"), footage)
