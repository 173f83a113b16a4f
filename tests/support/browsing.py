"""A real browser, and what it shows."""

import os
import shutil
from contextlib import contextmanager

import pytest

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1280,800"
)


@contextmanager
def chromium(profile):
    webdriver = pytest.importorskip("selenium.webdriver")
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    for flag in [*FLAGS.split(), *as_root, f"--user-data-dir={profile}"]:
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


def find(browser, selector):
    return browser.find_elements("css selector", selector)


def until(browser, expression):
    from selenium.webdriver.support.wait import WebDriverWait

    wait = WebDriverWait(browser, 20, poll_frequency=0.05)
    return wait.until(lambda _: browser.execute_script(f"return {expression}"))
