"""Recordings with sound whose frames show their numbers, so that any moment can be identified."""

from fractions import Fraction

import av
import cv2
import numpy as np

FPS, WIDTH, HEIGHT, BITS = 10, 160, 96, 10
VISITS = ((5.3, 7.3), (15.0, 16.0))
"""A square crosses in each, and a tone starts with it."""
IGNORE_NUMBERS = ("--ignore", "0,0 160,0 160,23 0,23")
SCENE = cv2.GaussianBlur(np.random.default_rng(0).normal(110, 90, (HEIGHT, WIDTH, 3)), (0, 0), 1.5)


def picture(index, visits=VISITS):
    frame, time = SCENE.clip(0, 255).astype(np.uint8), index / FPS
    for bit in range(BITS):
        frame[:8, 16 * bit : 16 * bit + 16] = 200 if index >> bit & 1 else 40
    for start, end in visits:
        if start <= time + 1e-6 < end:
            x = 20 + round(40 * (time - start))
            frame[44:68, x : x + 24] = 250, 240, 60
    return frame


def number_of(frame):
    """Of an RGB picture of any size."""
    row = cv2.resize(frame[..., 1], (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)[4, 8::16]
    return sum(int(level > 120) << bit for bit, level in enumerate(row))


def record(
    path, codec="libx264", sound="aac", seconds=20, late=0, visits=VISITS, tags=(), **options
):
    """`late` is the first timestamp. `options` are the video encoder's."""
    with av.open(str(path), "w") as container:
        container.metadata.update(tags)
        options = (
            {"g": "20"}
            | ({"x265-params": "log-level=none"} if codec == "libx265" else {})
            | options
        )
        video = container.add_stream(codec, FPS, options, width=WIDTH, height=HEIGHT)
        video.codec_context.pix_fmt = {"mjpeg": "yuvj420p", "rawvideo": "bgr24", "gif": "rgb8"}.get(
            codec, "yuv420p"
        )
        audio = sound and container.add_stream(
            sound, 8000 if "law" in sound else 48000, layout="mono"
        )
        for index in range(seconds * FPS):
            frame = av.VideoFrame.from_ndarray(picture(index, visits), "rgb24")
            frame.pts, frame.time_base = index + late * FPS, Fraction(1, FPS)
            container.mux(video.encode(frame))
            if audio:
                container.mux(
                    audio.encode(_sound(index, late, visits, audio.codec_context.sample_rate))
                )
        for stream in filter(None, (video, audio)):
            container.mux(stream.encode(None))
    return path


def _sound(index, late, visits, rate):
    is_on = any(start <= index / FPS + 1e-6 < end for start, end in visits)
    wave = 20000 * is_on * np.sin(np.arange(rate // FPS) * 2 * np.pi * 500 / rate)
    frame = av.AudioFrame.from_ndarray(wave.astype(np.int16)[None], "s16", "mono")
    frame.sample_rate, frame.time_base = rate, Fraction(1, rate)
    frame.pts = (index + late * FPS) * rate // FPS
    return frame


def tone_time(path):
    """When the first tone starts, on the file's own clock."""
    with av.open(str(path)) as container:
        for frame in container.decode(audio=0):
            samples = frame.to_ndarray()[0]
            if (loud := np.abs(samples) > (0.3 if samples.dtype.kind == "f" else 10000)).any():
                return frame.time + loud.argmax() / frame.sample_rate
    return None


def packets(path, kind):
    with av.open(str(path)) as container:
        return [bytes(packet) for packet in container.demux(**{kind: 0}) if packet.size]
