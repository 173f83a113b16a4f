"""Reads outputs back, and drives the real program, without the product's own code."""

import subprocess
import sys
import time
from contextlib import contextmanager
from typing import NamedTuple

import av
import numpy as np

PROGRAM = [sys.executable, "-m", "vidrpca"]
PATIENCE = 120
"""Seconds; a guard against hangs, long enough for the kernels to compile on a busy machine."""


class Video(NamedTuple):
    pictures: np.ndarray
    times: np.ndarray
    end: float
    key_times: list[float]
    codec: str
    pixel_format: str


def play(source, format="rgb24"):
    with av.open(source if hasattr(source, "read") else str(source.absolute())) as container:
        stream = container.streams.video[0]
        frames = list(container.decode(stream))
        return Video(
            np.array([frame.to_ndarray(format=format) for frame in frames]),
            np.array([frame.time for frame in frames]),
            frames[-1].time + float(frames[-1].duration * stream.time_base),
            [frame.time for frame in frames if frame.key_frame],
            stream.codec_context.name,
            stream.codec_context.pix_fmt,
        )


def packets_so_far(path):
    """Of a file that is being written, or is not there yet."""
    try:
        with av.open(str(path)) as container:
            return sum(packet.size > 0 for packet in container.demux(video=0))
    except av.FFmpegError, IndexError:
        return 0


def error(picture, truth):
    return np.abs(np.asarray(picture, float) - truth).mean()


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


@contextmanager
def running(*arguments, cwd, **options):
    command = [*PROGRAM, *map(str, arguments)]
    with subprocess.Popen(command, cwd=cwd, stderr=subprocess.PIPE, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def ending(process):
    """The exit status, and the lines on standard error but for the one about compiling."""
    status = process.wait(PATIENCE)
    return status, [x for x in process.stderr.read().decode().splitlines() if "compiling" not in x]
