"""Fixtures that several folders of tests share."""

from typing import NamedTuple

import pytest
from hypothesis import settings

from tests.support import awkward
from vidrpca.cli.console import COMPILING
from vidrpca.cli.main import main

pytest_plugins = ["tests.support.batch_fixtures", "tests.support.solver_fixtures"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


class Outcome(NamedTuple):
    status: int
    stderr: str

    def refused(self, *words):
        """Whether it failed with one line that holds any of the words."""
        one_line = len(self.stderr.splitlines()) == 1 and "VIDRPCA_DEBUG" not in self.stderr
        return self.status != 0 and one_line and any(word in self.stderr for word in words)


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Runs the command in this process, in the test's own folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as exit:
            status = exit.code
        return Outcome(status, capfd.readouterr().err.replace(f"vidrpca: {COMPILING}\n", ""))

    return run


@pytest.fixture(scope="session")
def awkward_inputs(tmp_path_factory):
    """The folder of awkward inputs; `truth` and `expected.json` lie beside it."""
    folder = tmp_path_factory.mktemp("awkward")
    awkward.write_cases(folder)
    return folder / "inputs"


@pytest.fixture(scope="session")
def plain_clip(awkward_inputs):
    """48 frames of 96x64 at 24 frames/s, in which a white square crosses a still scene."""
    return awkward_inputs / "plain.mp4"
