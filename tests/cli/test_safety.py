"""Bad arguments get one line, and nothing that exists is lost."""

import errno
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from PIL import Image

from tests.support.watching import play
from vidrpca.core.machine import available_cores, available_memory
from vidrpca.media.write.encoding import VideoWriter


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def folder(plain_clip, tmp_path):
    (tmp_path / "in.mp4").write_bytes(plain_clip.read_bytes())
    (tmp_path / "link.mp4").symlink_to("in.mp4")
    (tmp_path / "hard.mp4").hardlink_to(tmp_path / "in.mp4")
    (tmp_path / "old.mp4").write_text("an earlier output")
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile in.mp4\n")
    (tmp_path / "list.m3u8").write_text("#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nin.mp4\n")
    (tmp_path / "notes.txt").write_text("Gate camera notes.\n" * 400)
    (tmp_path / "photos").mkdir()
    Image.new("RGB", (32, 32)).save(tmp_path / "photos/000000.png")
    Image.new("1", (9000, 16)).save(tmp_path / "wide.png")
    return tmp_path


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing.mp4", "No such file"),
        ("list.mp4", "playlist"),
        ("list.m3u8", "playlist"),
        ("notes.txt", "not a video"),
        ("concat:in.mp4", "No such file"),
        ("file:///in.mp4", "an address must start with"),
        ("wide.png", "8K"),
        ("in.mp4 --scale 100", "8K"),
        ("in.mp4 --out new.mp4 old.mp4", "--overwrite"),
        ("in.mp4 --mask in.mp4 --overwrite", "is an input"),
        ("in.mp4 --mask link.mp4 --overwrite", "is an input"),
        ("in.mp4 --report hard.mp4 --overwrite", "is an input"),
        ("photos --mask photos --overwrite", "is an input"),
        ("in.mp4 --mask photos --overwrite", "not a frame that vidrpca wrote"),
        ("in.mp4 --out a.mp4 ./a.mp4", "two outputs"),
        ("in.mp4 --out - -", "two outputs"),
        ("in.mp4 --out a.mp4 nowhere/b.mp4", "folder does not exist"),
        ("in.mp4 --report photos --overwrite", "not a regular file"),
        ("in.mp4 --mask m.xyz", "unknown extension"),
        ("in.mp4 --events e.txt", ".csv or .json"),
        ("in.mp4 --start 5", "no frames between"),
        ("in.mp4 --start 1 --end 1", "must come after"),
        ("in.mp4 --start soon", "not a time"),
        ("in.mp4 --scale nan", "above 0"),
        ("in.mp4 --window 0", "at least 2"),
        ("in.mp4 --crf 99", "1 to 51"),
        ("in.mp4 --segment 0.1", "at least 1 second"),
        ("in.mp4 --roi missing.png", "neither an image"),
        ("in.mp4 --roi notes.txt", "not a readable image"),
        ("in.mp4 --roi 0,0;1,0;0.5,0.5", "in pixels"),
        ("in.mp4 --roi 500,500;600,500;600,600", "covers none"),
    ],
)
def test_refusal_changes_nothing(arguments, cause, cli, folder):
    before = snapshot(folder)
    outcome = cli(*arguments.split())
    assert outcome.refused(cause), outcome
    assert snapshot(folder) == before


def test_an_exact_window_that_fits_neither_memory_nor_disk_is_refused(cli, folder, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=5e6))
    assert cli("in.mp4", "--exact", "--mask", "spilled.mkv").status == 0
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=5e6))
    before = snapshot(folder)
    assert cli("in.mp4", "--exact").refused("does not fit")
    assert snapshot(folder) == before


def test_a_newline_in_a_name_stays_on_the_line(cli):
    assert cli("a\nb\x1b.mp4").refused(r"a\nb\x1b.mp4")


def test_a_stray_address_is_not_repeated_with_its_password(cli):
    outcome = cli("in.mp4", "rtsp://admin:hunter2@127.0.0.1/x")
    assert outcome.refused("unrecognized")
    assert "hunter2" not in outcome.stderr


def test_overwrite_replaces_only_our_frames(cli, folder):
    assert cli("in.mp4", "--mask", "masks").status == 0
    (folder / "masks/notes.png").write_text("mine")
    assert cli("in.mp4", "--mask", "masks").refused("--overwrite")
    assert cli("in.mp4", "--mask", "masks", "--end", "0.1", "--overwrite").status == 0
    names = sorted(path.name for path in (folder / "masks").iterdir())
    assert names == ["000000.png", "000001.png", "000002.png", "notes.png"]


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("step", ["write", "close"])
def test_a_failing_writer_harms_no_earlier_output(step, threads, cli, folder, monkeypatch):
    def fail(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(VideoWriter, step, fail)
    before = snapshot(folder)
    outcome = cli("in.mp4", "--out", "frames", "old.mp4", "--overwrite", "--threads", threads)
    assert outcome.refused("cannot write old.mp4: No space left")
    assert snapshot(folder) == before


@pytest.mark.parametrize(
    "step", ["media.read.video.conform.Conformer.planes", "stream.separator.Separator.run"]
)
def test_an_error_on_any_thread_is_one_line(step, cli, folder, monkeypatch):
    monkeypatch.setattr(f"vidrpca.{step}", lambda *_, **__: 1 / 0)
    before = snapshot(folder)
    status, stderr = cli("in.mp4")
    assert (status, stderr.count("\n")) == (1, 1)
    assert "ZeroDivisionError" in stderr
    assert snapshot(folder) == before


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "vidrpca", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "examples:" in done.stdout
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "argparse" in imported
    assert not imported & {"numpy", "av", "cv2", "numba"}


def test_a_segment_that_a_player_holds_keeps_its_name_and_the_recording_goes_on(
    cli, folder, monkeypatch
):
    replace = Path.replace

    def as_on_windows(path, target):
        if path.name == "m-00000.partial.mkv":
            raise PermissionError(errno.EACCES, "in use by another process")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    status, stderr = cli("in.mp4", "--live", "--segment", 1, "--mask", "m.mkv")
    assert (status, "m-00000.partial.mkv is complete" in stderr) == (0, True)
    assert [len(play(path).times) for path in sorted(folder.glob("m-*"))] == [24, 24]


def test_a_containers_limits_count(cli, folder, monkeypatch):
    budget = SimpleNamespace(limit=50 << 20, available=1 << 20)
    monkeypatch.setattr("proclimits.get_cpu_limit", lambda: 0.5)
    monkeypatch.setattr("proclimits.get_memory_budget", lambda: budget)
    monkeypatch.setattr("psutil.swap_memory", lambda: SimpleNamespace(total=0))
    assert (available_cores(), available_memory()) == (1, 1 << 20)
    before = snapshot(folder)
    assert cli("in.mp4").refused("out of memory")
    assert snapshot(folder) == before
