"""Draws docs/images/batch.jpg: a batch's page over rendered clips. Needs Chromium."""

import io
import subprocess
import tempfile
import time
from pathlib import Path

from PIL import Image

from tests.support.browsing import chromium, find, until
from tests.support.scenes import Car, Scene, Walker
from tests.support.watching import PROGRAM

CLIPS = {
    "street/20270131_221400.mp4": [Car(time=4), Walker(time=12, pace=2.5, near=True, look=2)],
    "street/20270201_030900.mp4": [Walker(time=8, pace=2, leftward=True)],
    "yard/20270131_235100.mp4": [Car(time=6, leftward=True, look=1)],
    "yard/20270201_041700.mp4": [Walker(time=7, stay=2, pace=2.5, look=3)],
}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, chromium(Path(folder, "user")) as browser:
        for name, actors in CLIPS.items():
            path = Path(folder, "in", name)
            path.parent.mkdir(parents=True, exist_ok=True)
            Scene((640, 360), 15, 16, actors, seed=int(name.startswith("yard"))).write(path)
        subprocess.run([*PROGRAM, "batch", "in", "--out", "out"], cwd=folder, check=True)
        browser.get(Path(folder, "out/index.html").as_uri())
        find(browser, "article")[1].click()
        until(browser, "target && video.currentTime > target.start + 2")
        browser.execute_script("video.pause(); video.controls = false")
        time.sleep(0.5)
        shot = Image.open(io.BytesIO(browser.get_screenshot_as_png())).convert("RGB")
        shot.save("docs/images/batch.jpg", quality=80)


if __name__ == "__main__":
    main()
