"""A batch's clips, digest, clock times and photos."""

import csv

import numpy as np
from PIL import ExifTags, Image

from tests.support.recordings import IGNORE_NUMBERS, number_of, record, tone_time
from tests.support.scenes import Scene, Walker
from tests.support.watching import play


def test_clips_play_anywhere_and_the_digest_goes_by_the_clock(desk):
    desk.add("b/x.mp4").unlink(), desk.add("a/x.mp4").unlink()
    record(desk.folder / "in/a/20270105_030004.mov", "libx265", "pcm_alaw")
    record(desk.folder / "in/b/20270105_030000.mp4", visits=((3, 4), (13, 13.8)))
    command = ["in", "--out", "out", "--write", "clips", "--digest", "in/all.mp4", *IGNORE_NUMBERS]
    desk.run(*command)
    assert "2 clips, 2 with activity: 2 already done" in desk.run(*command)
    numbers = [number_of(frame[:, 40:-40]) for frame in play(desk.folder / "in/all.mp4").pictures]
    assert numbers == [*range(30, 40), *range(53, 73), *range(130, 138), *range(150, 160)]
    first, second = sorted(desk.folder.glob("out/a/*/clips/*"))
    assert first.name == "2027-01-05_03-00-09_20270105_030004.mp4"
    assert (play(first).codec, number_of(play(first).pictures[0])) == ("h264", 33)
    assert abs(tone_time(first) - 2) < 0.04
    assert number_of(play(second).pictures[0]) == 130
    second.unlink()
    assert "1 split" in desk.run(*command)
    desk.run(*command, "--min-event", 1.5)
    assert list(desk.folder.glob("out/*/*/clips/*")) == [first]
    assert {row["clock"] for row in desk.rows().values()} == {"name"}
    assert "pattern" in desk.run(*command, "--clock", "2027-01-05T03:00", status=1)


def test_someone_elses_video_is_not_replaced_by_a_digest(desk):
    mine = desk.add("a.mp4").read_bytes()
    assert "input" in desk.run(
        "in", "--out", "out", "--digest", "in/a.mp4", "--overwrite", status=1
    )
    assert (desk.folder / "in/a.mp4").read_bytes() == mine


def test_the_summary_says_which_photos_have_something_in_them(desk):
    desk.add("trail/IMG_9.mp4", "idle"), desk.add("nvr/1.mp4", "idle")
    Image.new("L", (8, 8)).save(desk.folder / "in/nvr/1.jpg")
    visited = {7: 0.3, 8: 0.5, 20: 0.8}
    for index in range(30):
        actors = [Walker(at=visited[index], near=True, look=index)] if index in visited else []
        exif = Image.Exif()
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = (
            f"2027:01:05 {index // 3:02}:00:0{index % 3}"
        )
        photo = Scene((640, 360), actors=actors)[0].picture * (1 - 0.03 * (index // 3 % 4))
        Image.fromarray(photo.astype(np.uint8)).save(
            desk.folder / f"in/trail/{index:03}.JPG", exif=exif
        )
    desk.run("in", "--out", "out", "--events-only")
    rows = desk.rows()
    assert rows.keys() == {"nvr/1.mp4", "trail/IMG_9.mp4", "trail/(photos)"}
    assert [rows["trail/(photos)"][key] for key in ("events", "photos")] == [
        "2",
        "007.JPG; 008.JPG; 020.JPG",
    ]
    photos = list(csv.reader((desk.folder / "out/photos.csv").read_text().splitlines()))
    assert photos[7:9] == [
        ["trail/006.JPG", "2027-01-05T02:00:00.000", "0"],
        ["trail/007.JPG", "2027-01-05T02:00:01.000", "1"],
    ]
