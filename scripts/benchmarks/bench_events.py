"""Event clips, identities, live alerts and the batch's page.

`peer` needs DVR-Scan's command, `alerts` MediaMTX, and `page` Chromium with its driver.
"""

import csv
import json
import shutil
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from collections import Counter
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np

from scripts.benchmarks.common.figures import at_least, at_most, show
from scripts.benchmarks.common.inputs import CAMERA_CRF, cached, decoded, remuxed, run_rows
from scripts.benchmarks.common.measure import VIDRPCA, Command, medians, precompile, run
from tests.support.browsing import chromium
from tests.support.identities import crossing_street, mot_scores
from tests.support.rtsp import Camera
from tests.support.scenes import Car, Scene, Walker
from tests.support.scores import Tally
from vidrpca.batch.plan import Clip, Outcome, Result
from vidrpca.batch.summary import write_summary

TUNED_SEEDS, OTHER_SEEDS = range(6), range(100, 106)
ANIMALS = "mouse_arena", "spiders_1080p"
"""In each, one animal is in view throughout."""


def _quiet_street(args: Namespace) -> Path:
    actors = [Walker(time=12, pace=2), Car(time=33), Walker(time=50, pace=2, near=True)]
    scene = Scene((1920, 1080), seconds=15 if args.quick else 60, actors=actors, seed=8)
    return cached(args.work / f"quiet-{len(scene)}.mp4", lambda p: scene.write(p, CAMERA_CRF))


def _ours(args: Namespace, clip: Path, *options: str | Path) -> Command:
    return [*VIDRPCA, clip, "--overwrite", "--events", args.work / "events.csv", *options]


def clips(args: Namespace) -> None:
    precompile()
    for clip in _quiet_street(args), args.data / "video/plaza_1080p.mp4":
        commands = _ours(args, clip), _ours(args, clip, "--clips", args.work / "clips")
        alone, both = medians(1 if args.quick else 5, *(partial(run, c) for c in commands))
        detail = f"{both.seconds:.1f} s against {alone.seconds:.1f} s"
        at_most(f"With clips, {clip.stem}", both.seconds / alone.seconds, 1.1, detail=detail)


def peer(args: Namespace) -> None:
    if not (program := shutil.which("dvr-scan")):
        return show("Clips against DVR-Scan", "no peer")
    plaza = args.data / "video/plaza_1080p.mp4"
    for clip in _quiet_street(args), plaza, remuxed(args.work, plaza, 4):
        ours = run(_ours(args, clip, "--clips", args.work / "clips")).seconds
        with tempfile.TemporaryDirectory() as folder:
            theirs = run([program, "-i", clip, "-d", folder]).seconds
        detail = f"{ours:.1f} s against {theirs:.1f} s"
        at_least(f"Against DVR-Scan, {clip.stem}", theirs / ours, 4, detail=detail)
    return None


def street(args: Namespace) -> None:
    for name, seeds in ("tuned on", TUNED_SEEDS), ("not tuned on", OTHER_SEEDS):
        scores, tracks, mask = [], args.work / "tracks.txt", args.work / "mask.mkv"
        for seed in seeds[: 1 if args.quick else None]:
            scene = crossing_street(seed, (640, 360), fps=25 if seed % 2 else 15)
            clip, tally = cached(args.work / f"crossings-{seed}.mp4", scene.write), Tally()
            run(_ours(args, clip, "--tracks", tracks, "--mask", mask))
            for shot, found in zip(scene, decoded(mask, "gray"), strict=True):
                tally.add(shot.mask, found)
            scores.append((*mot_scores(scene, tracks), tally.f))
        *tracking, masks = np.transpose(scores)
        for figure, values, target in zip(("MOTA", "IDF1"), tracking, (85, 80), strict=True):
            each = str(values.round(2))
            at_least(f"{figure}, streets {name}", 100 * values.mean(), target, "%", each)
        show(f"Mask F, streets {name}", f"{masks.mean():.3f}", detail=str(masks.round(2)))


def animals(args: Namespace) -> None:
    for name in ANIMALS:
        tracks, report = args.work / "tracks.csv", args.work / "report.json"
        run(_ours(args, args.data / f"video/{name}.mp4", "--tracks", tracks, "--report", report))
        frames = Counter(row["id"] for row in csv.DictReader(tracks.read_text().splitlines()))
        share = max(frames.values()) / json.loads(report.read_text())["frames"]
        at_least(f"Frames with one identity, {name}", 100 * share, 95, "%", f"{len(frames)} in all")


def alerts(args: Namespace) -> None:
    period, arrival, delays = 8, 5, []
    with tempfile.TemporaryDirectory() as folder:
        scene = Scene((1280, 720), seconds=period, actors=[Car(time=arrival + 0.5, at=0.1, pace=2)])
        arrival = next(shot.time for shot in scene if shot.mask.any())
        clip = scene.write(Path(folder, "a.mp4"), preset="ultrafast")
        with Camera(clip, Path(folder)) as camera:
            command = [*VIDRPCA, camera.address, "--events", "-", "-q", "--end", str(5 * period)]
            with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
                for line in process.stdout:
                    if json.loads(line)["type"] == "start":
                        delays.append((time.monotonic() - camera.began - arrival) % period)
    at_most(
        "From an arrival to its line, at worst", max(delays), 1, " s", f"{len(delays)} arrivals"
    )


def page(args: Namespace) -> None:
    outcomes = []
    for number in range(5000):
        first, starts = datetime(2027, 1, 1) + timedelta(minutes=number), range(0, 60, 15)
        times = [(first + timedelta(seconds=start)).isoformat() for start in starts]
        details = [
            {"time": t, "box": [0.1] * 4, "clip": f"{t}.mp4", "clip_start": 0} for t in times
        ]
        files = {f"clips/{t}.mp4": 1 for t in times} | {
            f"thumbnails/{n + 1}.jpg": 1 for n in range(4)
        }
        result = Result(
            0, 60, [[s, s + 5] for s in starts], [0.01] * 100, False, [], files, details
        )
        outcomes.append(
            Outcome(Clip(f"camera{number % 8}/{number}.mp4", Path("/a.mp4"), 1, 1), result)
        )
    filtering = """const [id, value, done] = arguments, began = performance.now();
        byId(id).value = value; byId(id).oninput();
        requestAnimationFrame(() => setTimeout(() => done((performance.now() - began) / 1000)));"""
    with tempfile.TemporaryDirectory() as folder, chromium(Path(folder, "user")) as browser:
        write_summary(Path(folder), outcomes)
        browser.get("about:blank")
        began = time.perf_counter()
        browser.get(Path(folder, "index.html").as_uri())
        browser.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
        at_most("Opening 5,000 clips with 20,000 events", time.perf_counter() - began, 2, " s")
        filters = ("from", "2027-01-02T03:00"), ("search", "4"), ("folder", "camera3")
        slowest = max(browser.execute_async_script(filtering, *one) for one in filters)
        at_most("The slowest filter", slowest, 0.2, " s")


def main(argv: list[str]) -> None:
    run_rows(__doc__, (clips, peer, street, animals, alerts, page), argv)


if __name__ == "__main__":
    main(sys.argv[1:])
