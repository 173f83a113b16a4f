"""Options from a TOML file."""

import json

import pytest
from PIL import Image

CAMERA = """# the gate
input = "a.mp4"
report = "r.json"
min_event = "0.5s"
event-gap = 5
clock = 2027-01-05T03:00:00
start = 00:00:00.5
live = true
exact = false
insecure = true
roi = ["door.png", [[0, 0], [90, 0], [90, 60]]]
ignore = "0,0 9,0 9,9"
"""


@pytest.fixture
def configured(cli, tmp_path, plain_clip):
    (tmp_path / "a.mp4").symlink_to(plain_clip)
    (tmp_path / "cameras").mkdir()
    Image.new("L", (4, 4), 255).save(tmp_path / "cameras/door.png")

    def run(text, *arguments, encoding="utf-8"):
        (tmp_path / "cameras/gate.toml").write_bytes(text.encode(encoding))
        return cli("--config", "cameras/gate.toml", *arguments)

    return run


def settings(tmp_path, *names):
    found = json.loads((tmp_path / "r.json").read_text())["settings"]
    return [found[name] for name in names]


@pytest.mark.parametrize(("ending", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig")])
def test_every_kind_of_value_is_read(ending, encoding, configured, tmp_path):
    assert configured(CAMERA.replace("\n", ending), encoding=encoding).status == 0
    assert settings(tmp_path, "min_event", "event_gap", "start", "live", "exact") == [
        0.5,
        5,
        0.5,
        True,
        False,
    ]
    assert settings(tmp_path, "roi", "ignore", "clock") == [
        ["cameras/door.png", "0,0 90,0 90,60"], ["0,0 9,0 9,9"], "2027-01-05 03:00:00",
    ]  # fmt: skip


def test_the_command_line_wins(configured, tmp_path):
    configured(CAMERA, "--event-gap=1", "--roi", "0,0 50,0 50,50", "--ca-file", "camera.pem")
    assert settings(tmp_path, "event_gap", "roi", "insecure") == [1, ["0,0 50,0 50,50"], False]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("sensitivty = 2", "'sensitivty'"),
        ("quite = false", "'quite'"),
        ("[camera]", "'camera'"),
        ('config = "other.toml"', "'config'"),
        ('pad = "long"', "gate.toml: argument --pad"),
        ("pad = 2 s", "line 1"),
        ('live = "no"', "--live"),
        ("pad = false", "--pad"),
    ],
)
def test_a_mistake_is_named(line, cause, configured):
    assert configured(line, "a.mp4").refused(cause)


def test_another_encoding_is_named(configured):
    assert configured(CAMERA, encoding="utf-16").refused("UTF-8")
