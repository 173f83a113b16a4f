"""Record a 720p, 25 frames/s RTSP stream whose server is restarted halfway. Needs mediamtx on PATH.

python -m scripts.benchmarks.bench_soak [--seconds 600]
"""

import argparse
import json
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import av
import psutil

from scripts.benchmarks.common.figures import at_most, holds, show
from scripts.benchmarks.common.measure import VIDRPCA
from tests.support.rtsp import MEDIAMTX, Camera

DEMO = Path(__file__).parents[2] / "assets/demo.mp4"
WIDTH, HEIGHT, FPS = 1280, 720, 25
OUTAGE = 3


def write_camera_clip(path: Path) -> None:
    """The demo clip as a camera would send it."""
    options = {"preset": "veryfast", "tune": "zerolatency", "g": str(FPS), "crf": "22"}
    with av.open(DEMO) as demo, av.open(path, "w") as clip:
        stream = clip.add_stream("libx264", FPS, options, width=WIDTH, height=HEIGHT)
        for frame in demo.decode(video=0):
            frame.pict_type = av.video.frame.PictureType.NONE
            clip.mux(stream.encode(frame))
        clip.mux(stream.encode())


def record(camera: Camera, folder: Path, seconds: int) -> list[int]:
    """The recorder's resident memory in each second."""
    outputs = ["--out", "bg.mp4", "fg.mp4", "--report", "run.json"]
    memory = []
    with subprocess.Popen([*VIDRPCA, camera.address, *outputs], cwd=folder) as recorder:
        try:
            for second in range(seconds):
                time.sleep(1)
                memory.append(psutil.Process(recorder.pid).memory_info().rss)
                if second == seconds // 2:
                    camera.stop()
                    time.sleep(OUTAGE)
                    camera.start()
        finally:
            recorder.send_signal(signal.SIGINT)
    return memory


def gaps_in(video: Path) -> list[float]:
    with av.open(video) as container:
        times = sorted(float(p.pts * p.time_base) for p in container.demux(video=0) if p.size)
    return [b - a for a, b in pairwise(times) if b - a > 1.5 / FPS]


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="not needed: the clip is made here")
    parser.add_argument("--seconds", type=int, default=600)
    seconds = parser.parse_args(argv).seconds
    if not MEDIAMTX:
        sys.exit("mediamtx is not on PATH")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_camera_clip(folder / "camera.mp4")
        warm_up = [*VIDRPCA, "camera.mp4", "--live", "--quiet", "--end", "4"]
        subprocess.run(warm_up, cwd=folder, check=True)  # compiles the kernels if need be
        with Camera(folder / "camera.mp4", folder) as camera:
            memory = record(camera, folder, seconds)
        report, gaps = json.loads((folder / "run.json").read_text()), gaps_in(folder / "fg.mp4")
    tenth = max(seconds // 10, 1)
    early, late = (
        statistics.median(memory[2 * tenth : 3 * tenth]),
        statistics.median(memory[-tenth:]),
    )
    show(
        "Frames recorded", str(report["frames"]), detail=f"gaps of {[round(g, 2) for g in gaps]} s"
    )
    holds("Connected again once", report["reconnections"] == 1)
    holds("No frame dropped while connected", report["dropped_frames"] == 0 and len(gaps) == 1)
    detail = f"{early / 1e6:.0f} MB to {late / 1e6:.0f} MB; peak {max(memory) / 1e6:.0f} MB"
    at_most("Memory's growth, third tenth to last", 100 * (late / early - 1), 5, "%", detail)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
