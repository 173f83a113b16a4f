"""Which files are clips, and what their results are called."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vidrpca import VidrpcaError
from vidrpca.batch.plan import MARK
from vidrpca.batch.search import find_clips


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


@pytest.fixture(autouse=True)
def recorder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    touch(tmp_path / "in", "a/cam.mp4", "a/cam.AVI", "a/notes.txt", "a/._cam.mp4", "b/cam.mp4")
    touch(tmp_path / "in", "b/10.ts", "b/9.ts", "out/b/cam.mp4/foreground.mp4")
    touch(tmp_path / "in", f"older/{MARK}", "older/cam.mp4/foreground.mp4")


def names(*inputs):
    return [clip.name for clip in find_clips(inputs, Path("in/out")).clips]


EVERYTHING = ["a/cam.AVI", "a/cam.mp4", "b/9.ts", "b/10.ts", "b/cam.mp4"]


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        (["in"], EVERYTHING),
        (["in/*"], EVERYTHING),
        (["in/**"], EVERYTHING),
        (["in/b", "in/a", "in/out", "in/b/../a/cam.mp4"], EVERYTHING),
        (["in/**/*.mp4"], ["a/cam.mp4", "b/cam.mp4"]),
        (["in/a/notes.txt"], ["notes.txt"]),
        (["in/*/*.txt"], ["a/notes.txt"]),
    ],
)
def test_files_folders_and_patterns(inputs, expected):
    assert names(*inputs) == expected


def test_other_files_are_counted():
    assert [path.name for path in find_clips(["in"], Path("in/out")).passed_over] == ["notes.txt"]


def test_a_name_that_looks_like_a_pattern_is_a_name():
    touch(Path(), "cam[1].mp4", "cam1.mp4")
    assert names("cam[1].mp4") == ["cam[1].mp4"]


def test_links_are_followed_but_not_in_circles():
    touch(Path(), "disk/far.mp4")
    Path("in/a/loop").symlink_to("..")
    Path("in/linked").symlink_to("../disk")
    assert names("in") == [*EVERYTHING, "linked/far.mp4"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [("gone", "no such file"), ("in/*.mov", "nothing matches"), ("in/out", "outside the output")],
)
def test_nothing_to_do_is_an_error(name, cause):
    with pytest.raises(VidrpcaError, match=cause):
        names(name)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.sets(
        st.lists(st.text("a1[* ", min_size=1, max_size=2), min_size=1, max_size=3).map(tuple),
        min_size=1,
        max_size=6,
    )
)
def test_every_file_gets_a_name_of_its_own_inside_the_output(trees):
    with tempfile.TemporaryDirectory() as folder:
        paths = {Path(folder, *parts).with_suffix(".mp4") for parts in trees}
        touch(Path(), *paths)
        clips = find_clips([str(path) for path in paths], Path("out")).clips
    assert {clip.path for clip in clips} == paths
    assert len({clip.name for clip in clips}) == len(paths)
    assert not any(clip.name.startswith(("/", ".")) for clip in clips)
