"""The summary in a real browser, opened from the disk, and in a spreadsheet's eyes."""

import os
import shutil
from pathlib import Path

import pytest

from vidrpca.batch.plan import Clip, Outcome, Result
from vidrpca.batch.summary import write_summary

MARKUP = "<!--<script><img src=x onerror=document.title='ran'> & #1? 100%.mp4"
FORMULA = '=SUM(1,2) "é".mp4'
NOT_UTF8 = os.fsdecode(b"caf\xe9.mp4")
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1280,800"
)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    webdriver = pytest.importorskip("selenium.webdriver")
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    for flag in [*FLAGS.split(), *as_root, f"--user-data-dir={tmp_path_factory.mktemp('user')}"]:
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


@pytest.fixture(scope="module")
def done(shared_desk):
    for name, kind in {MARKUP: "late", FORMULA: "idle", "z.mp4": "busy", NOT_UTF8: "idle"}.items():
        shared_desk.add(name, kind)
    shared_desk.add("@bad.mp4").write_text("no video")
    shared_desk.run("in", "--out", "out", "--start", "1", status=1)
    shared_desk.run("in", "--out", "events", "--events-only", status=1)
    return shared_desk


def find(browser, selector):
    return browser.find_elements("css selector", selector)


def names(browser):
    return browser.execute_script(
        "return [...document.querySelectorAll('.name')].map(n => n.textContent.toWellFormed())"
    )


def until(browser, expression):
    from selenium.webdriver.support.wait import WebDriverWait

    wait = WebDriverWait(browser, 60, poll_frequency=0.05)
    return wait.until(lambda _: browser.execute_script(f"return {expression}"))


def test_no_cell_is_a_formula_and_paths_still_name_their_files(done):
    rows = done.rows()
    assert not any(cell.startswith(tuple("=+-@")) for row in rows.values() for cell in row.values())
    assert (done.folder / "in" / f"./{FORMULA}").exists()
    assert rows[f"./{FORMULA}"]["status"] == rows[r"caf\udce9.mp4"]["status"] == "ok"


def test_clips_are_sorted_by_activity_and_names_stay_text(done, browser):
    browser.get((done.folder / "out/index.html").as_uri())
    assert names(browser) == ["z.mp4", MARKUP, FORMULA, "caf\ufffd.mp4", "@bad.mp4"]
    until(browser, "[...document.images].filter(image => image.naturalWidth).length == 4")
    assert browser.title == "Clips by activity"
    assert find(browser, ".facts")[-1].text.startswith("Failed: not a video")
    assert browser.get_log("browser") == []


@pytest.mark.parametrize(
    ("out", "played", "skipped"), [("out", "/foreground.mp4", 1), ("events", "%25.mp4", 0)]
)
def test_a_click_on_an_event_plays_from_there(done, browser, scenes, out, played, skipped):
    browser.get((done.folder / out / "index.html").as_uri())
    find(browser, "article")[1].find_element("css selector", ".event").click()
    until(browser, "video.played.length && video.getVideoPlaybackQuality().totalVideoFrames")
    source, start = browser.execute_script("return [video.currentSrc, video.played.start(0)]")
    assert source.endswith(played)
    assert skipped + start == pytest.approx(scenes["late"].events()[0][0], abs=0.4)
    assert browser.execute_script("return video.duration") == pytest.approx(6 - skipped, abs=0.2)


def test_five_thousand_clips_draw_only_the_rows_in_sight(browser, tmp_path):
    outcomes = [
        Outcome(
            Clip(f"{number}</script>.mp4", Path("/gone.mp4"), 1, 1),
            Result(0, 5000, [[0, number + 1]], [0.1] * 100, False, [], {}),
        )
        for number in range(5000)
    ]
    write_summary(tmp_path, outcomes)
    browser.get((tmp_path / "index.html").as_uri())
    assert names(browser)[0] == "4999</script>.mp4"
    browser.execute_script("list.scrollTop = list.scrollHeight")
    until(browser, "rows.lastChild.querySelector('.name').textContent.startsWith('0<')")
    assert len(names(browser)) < 30
    find(browser, "#search")[0].send_keys("4321")
    assert names(browser) == ["4321</script>.mp4"]


def test_a_warning_shows_on_the_page(browser, tmp_path):
    results = [
        Result(0, 9, [], [0], False, warnings, {}) for warnings in ([], ["the camera moves"])
    ]
    clips = [Clip(name, Path("/gone.mp4"), 1, 1) for name in ("a.mp4", "b.mp4")]
    write_summary(tmp_path, list(map(Outcome, clips, results)))
    browser.get((tmp_path / "index.html").as_uri())
    assert find(browser, "#totals")[0].text.endswith("1 with warnings")
    assert [facts.text.split(" · ")[-1] for facts in find(browser, ".facts.alarm")] == [
        "the camera moves"
    ]
    find(browser, ".thumbnail")[1].click()
    assert find(browser, "#warnings")[0].text == "the camera moves"


def test_a_clip_on_another_drive_keeps_the_page(tmp_path, monkeypatch):
    def as_on_windows(path, start):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    monkeypatch.setattr(os.path, "relpath", as_on_windows)
    clip = Clip("a b.mp4", Path("/clips/a b.mp4"), 1, 1)
    write_summary(tmp_path, [Outcome(clip, Result(0, 9, [], [0], False, [], {}))])
    assert '"file:///clips/a%20b.mp4"' in (tmp_path / "index.html").read_text()
