"""Long files in parts: how they scale, and that they agree with one pass. Needs Linux."""

import json
import shutil
import subprocess
import sys
import tempfile
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import numpy as np

from scripts.benchmarks.common.figures import at_least, at_most, holds, show
from scripts.benchmarks.common.inputs import cached, remuxed, run_rows
from scripts.benchmarks.common.measure import VIDRPCA, Command, precompile, run
from tests.support.processes import contents, dask_cluster, wait_for
from tests.support.scenes import two_hours
from tests.support.scores import Tally, grey_frames

LONG = {"240p": ("labelled/highway.mp4", 12), "720p": ("video/junction_720p.mp4", 28)}
"""Each clip so many times over, which makes about twelve minutes."""
HOURS = 8
"""The length for which the estimate is made."""


def _long(args: Namespace, size: str) -> Path:
    name, times = LONG[size]
    return remuxed(args.work, args.data / name, 1 if args.quick else times)


def _main_job(clip: Path, folder: Path) -> Command:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return [*VIDRPCA, clip, "--out", folder / "bg.mp4", folder / "fg.mp4"]


def cores(args: Namespace) -> None:
    precompile()
    for size in LONG:
        clip, out = _long(args, size), args.work / "cores"
        report = out / "report.json"
        one = run([*_main_job(clip, out), "--report", report], [0]).seconds
        two = run([*_main_job(clip, out), "--report", report], [0, 1]).seconds
        detail = f"{two:.0f} s against {one:.0f} s"
        at_least(f"Two cores against one, {size}", one / two, 1.85, detail=detail)
        stages = json.loads(report.read_text())["seconds"]
        before, beside = (stages.get(stage, 0) / one for stage in ("cut", "join"))
        show("  serial share: cutting; joining", f"{before:.2%}; {beside:.2%}")
        for count in 16, 100:  # at worst, all the joining comes last
            gain = 1 / (before + beside + (1 - before - beside) / count)
            show(f"  estimate for {HOURS} hours on {count} cores", f"{gain:.0f}×")
        whole = run([*_main_job(clip, out), "--one-pass"], [0, 1]).seconds
        show("  two cores, against one pass on two", f"{whole / two:.2f}×")


def cluster(args: Namespace) -> None:
    clip, here, there = _long(args, "240p"), args.work / "here", args.work / "there"
    run(_main_job(clip, here))
    with tempfile.TemporaryDirectory() as folder, dask_cluster(Path(folder)) as dask:
        two = run([*_main_job(clip, there), "--scheduler", dask.address]).seconds
        holds("The joined result has the same bytes as here", contents(here) == contents(there))
        dask.workers[0].kill()
        one = run([*_main_job(clip, there), "--scheduler", dask.address]).seconds
    detail = f"{two:.0f} s against {one:.0f} s"
    at_least("Two Dask workers against one", one / two, 1.8, detail=detail)


def killed(args: Namespace) -> None:
    clip, calm, out = _long(args, "240p"), args.work / "here", args.work / "there"
    whole = run(_main_job(clip, calm)).seconds
    with subprocess.Popen(job := _main_job(clip, out), stderr=subprocess.DEVNULL) as process:
        wait_for(lambda: len(list(out.glob(".*/*/?-?.json"))) >= 6 or process.poll() is not None)
        process.kill()
    detail = f"the rest took {run([*job, '--overwrite']).seconds:.0f} s of {whole:.0f} s"
    holds("Killed at three quarters: the same bytes", contents(out) == contents(calm), detail)


def borders(args: Namespace) -> None:
    scene = replace(two_hours(), seconds=60) if args.quick else two_hours()
    clip = cached(args.work / f"evening-{len(scene)}.mp4", scene.write)
    masks, events = [args.work / f"{way}.mkv" for way in ("parts", "whole")], []
    for mask, options in zip(masks, ((), ("--one-pass",)), strict=True):
        table = mask.with_suffix(".json")
        run([*VIDRPCA, clip, "--overwrite", "--mask", mask, "--events", table, *options])
        events.append([(e["start"], e["end"]) for e in json.loads(table.read_text())["events"]])
    tallies = Tally(), Tally()
    for shot, *found in zip(scene, *map(grey_frames, masks), strict=True):
        for tally, mask in zip(tallies, found, strict=True):
            tally.add(shot.mask, mask)
    ours, whole = (tally.f for tally in tallies)
    detail = f"{ours:.4f} against {whole:.4f}"
    at_most("F in parts against one pass, in thousandths", 1000 * abs(ours - whole), 3, "", detail)
    holds("As many events", len(events[0]) == len(events[1]), f"{list(map(len, events))}")
    if len(events[0]) == len(events[1]) > 0:
        apart = np.abs(np.subtract(*events))
        detail = f"the farthest is {apart.max():.1f} s apart"
        show("  starts and ends on the same frame", f"{np.mean(apart == 0):.0%}", detail=detail)


def main(argv: list[str]) -> None:
    run_rows(__doc__, (cores, cluster, killed, borders), argv)


if __name__ == "__main__":
    main(sys.argv[1:])
