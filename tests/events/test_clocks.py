"""Where an event's clock time comes from."""

import csv
import json
from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from tests.support.recordings import IGNORE_NUMBERS, picture, record
from vidrpca.core.clocks import time_by_pattern, time_in_name


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("ch01_20270105031245.mp4", "2027-01-05T03:12:45"),
        ("NVR_ch1_main_20270105031245_20270105040000.dav", "2027-01-05T03:12:45"),
        ("RecM01_20270105_031245_031310_6D28808.mp4", "2027-01-05T03:12:45"),
        ("gate 2027-01-05 at 03.12.45.mov", "2027-01-05T03:12:45"),
        ("20270105-031245-0313.mp4", "2027-01-05T03:12:45"),
        ("2027-01-05T03-12-45-0500.mkv", "2027-01-05T03:12:45-05:00"),
        ("bg-20270105T031245Z.mp4", "2027-01-05T03:12:45+00:00"),
        ("05-01-2027 03-12-45.mp4", None),
        ("2027-01-05 at 03.12.45 PM.mov", None),
        ("2027-01-05.mp4", None),
        ("20271305031245.mp4", None),
        ("9920270105031245.mp4", None),
    ],
)
def test_a_name_gives_a_time_only_if_it_is_plain(name, time):
    found = time_in_name(name)
    assert (found and found.isoformat()) == time


@given(st.datetimes(datetime(2000, 1, 1), datetime(2060, 1, 1)))
def test_a_pattern_reads_what_it_would_write(time):
    for pattern in "%d%m%Y_%H%M%S", "%Y-%m-%d/%H/gate/%M.%S", "%m-%d-%y %I.%M.%S %p":
        path = Path(f"/nvr/cam7_{time.strftime(pattern)}.mp4")
        assert time_by_pattern(path, pattern) == time.replace(microsecond=0)


TAGS = {"creation_time": "2026-12-24T18:00:00Z"}


@pytest.mark.parametrize(
    ("name", "tags", "options", "start", "source"),
    [
        ("a.mp4", {}, [], "", ""),
        ("a.mp4", TAGS, [], "2026-12-24T18:00:05.300+00:00", "container"),
        ("a_20270105235958.mp4", TAGS, ["--start", "2"], "2027-01-06T00:00:03.300", "name"),
        ("a_05012027_0300.mp4", {}, ["--clock", "%d%m%Y_%H%M"], "2027-01-05T03:00:05.300", "name"),
        (
            "a.mp4",
            TAGS,
            ["--clock", "2027-03-01 10:00+01:00"],
            "2027-03-01T10:00:05.300+01:00",
            "option",
        ),
    ],
)
def test_events_get_the_clock_and_its_source(name, tags, options, start, source, cli, tmp_path):
    record(tmp_path / name, sound=None, seconds=10, tags=tags)
    _, said = cli(name, "--events", "e.csv", *IGNORE_NUMBERS, *options)
    [row] = csv.DictReader((tmp_path / "e.csv").read_text().splitlines())
    assert (row["start"], row["start_time"], row["clock"]) == ("5.3", start, source)
    assert ("no clock time is known" in said) == (row["end_time"] == "") == (not source)


@pytest.mark.parametrize("clock", ["noon", "2027-01-05", "%H%M", "%Y%m%d%H%Q"])
def test_a_clock_that_gives_no_time_is_refused(clock, cli, plain_clip):
    assert cli(plain_clip, "--clock", clock).refused("clock")


def test_each_photo_has_its_own_time(cli, tmp_path):
    (tmp_path / "photos").mkdir()
    for index in range(80):
        exif = Image.Exif()
        tags = exif.get_ifd(ExifTags.IFD.Exif)
        tags[ExifTags.Base.DateTimeOriginal] = f"2027:01:05 03:{index // 6:02}:{index % 6}0"
        tags[ExifTags.Base.OffsetTimeOriginal] = "+02:00"
        Image.fromarray(picture(index)).save(tmp_path / f"photos/{index}.jpg", exif=exif)
    cli("photos", "--events", "e.json", *IGNORE_NUMBERS)
    [event] = json.loads((tmp_path / "e.json").read_text())["events"]
    assert (event["start_time"], event["clock"]) == ("2027-01-05T03:08:50.000+02:00", "exif")
    assert event["end_time"].startswith("2027-01-05T03:12:00")
