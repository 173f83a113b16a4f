"""The summary in a real browser, opened from the disk, and in a spreadsheet's eyes."""

import io
import os
import threading
import time
import tomllib
from datetime import datetime, timedelta
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.support.browsing import chromium, find, until
from tests.support.recordings import IGNORE_NUMBERS, number_of, record
from vidrpca.batch.plan import Clip, Outcome, Result
from vidrpca.batch.summary import write_summary

MARKUP = "<!--<script><img src=x onerror=document.title='ran'> & #1? 100%.mp4"
FORMULA = '=SUM(1,2) "é".mp4'
NOT_UTF8 = os.fsdecode(b"caf\xe9.mp4")
RECORDINGS = {
    "h264.mp4": {},
    "late.mp4": {"late": 30},
    "late.mkv": {"late": 30, "sound": None},
    "hevc.mp4": {"codec": "libx265"},
    "mpeg4.mp4": {"codec": "mpeg4", "qmax": "2"},
    "mjpeg.avi": {"codec": "mjpeg", "qmax": "2", "sound": "pcm_s16le"},
    "gone.mp4": {},
}
SLOW_MOTION = """const start = video.play.bind(video);
    video.play = () => { video.playbackRate = 1 / 16; return start(); };"""
LEAD_IN_FRAME = 140
"""A second before the second visit."""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("user")) as browser:
        yield browser


@pytest.fixture(scope="module")
def done(shared_desk):
    desk = shared_desk
    for name, kind in {MARKUP: "late", FORMULA: "idle", "z.mp4": "busy", NOT_UTF8: "idle"}.items():
        desk.add(name, kind)
    desk.add("@bad.mp4").write_text("no video")
    desk.run("in", "--out", "out", status=1)
    (desk.folder / "formats").mkdir()
    for name, options in RECORDINGS.items():
        record(desk.folder / "formats" / name, **options)
    desk.run(
        "formats", "--out", "clips", "--write", "clips,annotated", "--start", 1, *IGNORE_NUMBERS
    )
    desk.run("formats", "--out", "events", "--events-only", *IGNORE_NUMBERS)
    for out, kind in ("slow", "--events-only"), ("slow-clips", "--write=clips"):
        desk.run("formats/h264.mp4", "--out", out, kind, "--fps", 5, *IGNORE_NUMBERS)
    (desk.folder / "formats/gone.mp4").unlink()
    return desk


@pytest.fixture(scope="module")
def without_ranges(done):
    handler = partial(SimpleHTTPRequestHandler, directory=done.folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def visit(browser, address):
    """Videos play so slowly that they stay where the page has sought them."""
    browser.get("about:blank")
    browser.get(address.as_uri() if isinstance(address, Path) else address)
    browser.execute_script(SLOW_MOTION)


def texts(browser, selector):
    script = (
        "return [...document.querySelectorAll(arguments[0])].map(n => n.textContent.toWellFormed())"
    )
    return browser.execute_script(script, selector)


def click_second_event(browser, name):
    find(browser, "#search")[0].send_keys(name)
    find(browser, "article")[1].click()
    until(browser, "target || !unplayable.hidden")


def shows(browser, frame):
    """Whether that frame comes up, or one of the next two."""
    until(browser, "target && !video.seeking")
    for _ in range(12):
        shot = Image.open(io.BytesIO(find(browser, "#video")[0].screenshot_as_png))
        if 0 <= number_of(np.asarray(shot.convert("RGB"))) - frame <= 2:
            return True
        time.sleep(0.1)
    return False


def test_no_cell_is_a_formula_and_paths_still_name_their_files(done):
    rows = done.rows()
    assert not any(cell.startswith(tuple("=+-@")) for row in rows.values() for cell in row.values())
    assert (done.folder / "in" / f"./{FORMULA}").exists()
    assert rows[f"./{FORMULA}"]["status"] == rows[r"caf\udce9.mp4"]["status"] == "ok"


def test_names_stay_text_and_failures_are_one_click_away(done, browser):
    visit(browser, done.folder / "out/index.html")
    assert [facts.split(" · ")[0] for facts in texts(browser, ".facts")] == [MARKUP, "z.mp4"]
    find(browser, "article")[0].click()
    until(browser, "target")
    find(browser, "#show-clips")[0].click()
    assert texts(browser, ".name") == ["z.mp4", MARKUP, FORMULA, "caf\ufffd.mp4", "@bad.mp4"]
    until(browser, "[...document.images].filter(image => image.naturalWidth).length == 4")
    find(browser, "#trouble")[0].click()
    assert texts(browser, ".message")[0].startswith("Failed: not a video")
    assert browser.title == "Events"
    assert browser.get_log("browser") == []


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_clip_plays_its_event_whatever_the_input(name, done, browser):
    visit(browser, done.folder / "clips/index.html")
    click_second_event(browser, name)
    assert shows(browser, LEAD_IN_FRAME)
    assert (
        find(browser, "#save")[0].get_attribute("href").endswith(f"00h00m15s_{Path(name).stem}.mp4")
    )
    box, video = (find(browser, part)[0].rect for part in ("#box", "#video"))
    assert (box["x"] - video["x"]) / video["width"] == pytest.approx(20 / 160, abs=0.04)
    find(browser, "#views button")[-1].click()
    assert shows(browser, LEAD_IN_FRAME)


@pytest.mark.parametrize(
    ("name", "outcome"),
    [
        *((name, None) for name in ("h264.mp4", "late.mp4", "late.mkv")),
        ("hevc.mp4", "cannot decode the file's H.265"),
        ("mpeg4.mp4", "cannot decode the file's MPEG-4"),
        ("mjpeg.avi", "is an AVI file"),
        ("gone.mp4", "missing"),
    ],
)
@pytest.mark.parametrize("served", [False, True])
def test_without_clips_it_plays_the_input_or_says_why_not(
    name, outcome, served, done, browser, without_ranges
):
    visit(browser, f"{without_ranges if served else done.folder.as_uri()}/events/index.html")
    click_second_event(browser, name)
    assert (
        outcome in find(browser, "#unplayable")[0].text
        if outcome
        else shows(browser, LEAD_IN_FRAME)
    )


@pytest.mark.parametrize(("out", "frame"), [("slow", 140), ("slow-clips", 145)])
def test_another_frame_rate_plays_the_same_moment(out, frame, done, browser):
    visit(browser, done.folder / out / "index.html")
    click_second_event(browser, "h264")
    assert shows(browser, frame)


def test_choices_survive_a_step_back_and_a_reload(done, browser):
    def choices():
        until(browser, "target")
        pressed = texts(browser, "#views [aria-pressed=true], .playing .name")
        return pressed, browser.execute_script("return [Number(speed.value), search.value]")

    visit(browser, done.folder / "clips/index.html")
    click_second_event(browser, "h264")
    find(browser, "#views button")[1].click()
    find(browser, "#speed")[0].send_keys("4")
    find(browser, "#title")[0].click()
    find(browser, "body")[0].send_keys("p")
    assert shows(browser, 43)
    assert choices() == (["At 0:05", "input"], [4, "h264"])
    browser.back()
    until(browser, "chosen.event.number == 1")
    assert choices() == (["At 0:15", "input"], [4, "h264"])
    browser.refresh()
    assert choices() == (["At 0:15", "input"], [4, "h264"])
    assert browser.execute_script("return video.playbackRate") == 4


def test_drawn_regions_are_lines_of_a_config_file(done, browser):
    from selenium.webdriver import ActionChains

    visit(browser, done.folder / "events/index.html")
    click_second_event(browser, "h264")
    find(browser, "#draw")[0].click()
    until(browser, "scene.naturalWidth")
    find(browser, "#draw-ignore")[0].click()
    [shapes] = find(browser, "#shapes")
    for x, y in (0, 0), (0.25, 0), (0.25, 0.25):
        offset = round(x * shapes.rect["width"]), round(y * shapes.rect["height"])
        ActionChains(browser).move_to_element_with_offset(shapes, *offset).click().perform()
    lines = find(browser, "#lines")[0].get_attribute("value")
    assert tomllib.loads(lines) == {"ignore": ["80,48 120,48 120,72"]}


def outcome(name, events, warnings=(), first=None):
    times = [first and (first + timedelta(seconds=start)).isoformat() for start, _ in events]
    result = Result(
        0, 3600, events, [0.1] * 100, False, list(warnings), {}, [{"time": t} for t in times]
    )
    return Outcome(Clip(name, Path("/gone.mp4"), 1, 1), result)


def test_thousands_of_events_are_filtered_by_folder_and_time(browser, tmp_path):
    hours = [datetime(2027, 1, 1) + timedelta(hours=n) for n in range(500)]
    outcomes = [
        outcome(f"{camera}/{n}</script>.mp4", [[0, 9], [900, 909]], first=hour)
        for camera in ("gate", "gate2")
        for n, hour in enumerate(hours)
    ]
    write_summary(tmp_path, [*outcomes, outcome("gate/undated.mp4", [[0, 9]])])
    visit(browser, tmp_path / "index.html")
    find(browser, "#later")[0].click()
    browser.execute_script("list.scrollTop = 900")
    until(browser, "history.state.scroll == 900")
    browser.refresh()
    assert texts(browser, ".name")[0] == "2027-01-02 01:00:00"
    assert browser.execute_script("return list.scrollTop") == 900
    for id, value in {
        "folder": "gate",
        "from": "2027-01-03T00:10",
        "to": "2027-01-03T01:00",
    }.items():
        browser.execute_script(
            "byId(arguments[0]).value = arguments[1]; byId(arguments[0]).oninput()", id, value
        )
    assert texts(browser, ".name") == ["2027-01-03 00:15:00", "2027-01-03 01:00:00"]
    assert texts(browser, "#totals")[0].endswith("1 event with no clock time left out")


def test_neighbours_in_a_long_clip_can_each_be_clicked(browser, tmp_path):
    write_summary(tmp_path, [outcome("a.mp4", [[1000, 1001], [1004, 1005], [3599, 3600]])])
    visit(browser, f"{tmp_path.as_uri()}/index.html#list=clips")
    assert texts(browser, ".facts") == ["3 s active · 3 events · 1:00:00"]
    for number, start in enumerate(["16:40", "16:44", "59:59"]):
        find(browser, ".event")[number].click()
        assert texts(browser, "#when")[0].startswith(f"At {start}")


def test_nothing_is_cut_off_on_a_phone(done, browser, tmp_path):
    name, warning = "NVR_" + "channel_" * 12 + "20270105031245.mp4", "the input is damaged " * 9
    write_summary(tmp_path, [outcome(name, [[0, 9]], [warning])])
    phone = {"width": 360, "height": 640, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    overflowing = """return [...document.querySelectorAll('html, main, aside, .about, .about > *')]
        .filter(part => part.scrollWidth > part.clientWidth).length"""
    try:
        for view in "events", "clips":
            visit(browser, f"{tmp_path.as_uri()}/index.html#list={view}")
            assert name in (shown := find(browser, "article")[0].text.replace("\n", " "))
            assert warning.strip() in shown
            assert browser.execute_script(overflowing) == 0
        visit(browser, f"{done.folder.as_uri()}/clips/index.html#clip=h264.mp4&event=2")
        until(browser, "target")
        video, aside = (find(browser, part)[0].rect for part in ("#video", "aside"))
        assert 300 < video["width"] <= 360
        assert video["y"] + video["height"] <= aside["y"] + aside["height"] < 540
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_a_clip_on_another_drive_keeps_the_page(tmp_path, monkeypatch):
    def as_on_windows(path, start):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    monkeypatch.setattr(os.path, "relpath", as_on_windows)
    clip = Clip("a b.mp4", Path("/clips/a b.mp4"), 1, 1)
    write_summary(tmp_path, [Outcome(clip, Result(0, 9, [], [0], False, [], {}))])
    assert '"file:///clips/a%20b.mp4"' in (tmp_path / "index.html").read_text()
