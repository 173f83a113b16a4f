"""A camera on loopback, for tests and benchmarks: MediaMTX, fed with a clip in a loop."""

import json
import shutil
import socket
import subprocess
import threading
import time
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Self

import av

MEDIAMTX = shutil.which("mediamtx")
USER, PASSWORD = "viewer", "s3cret-word"
SOUND_RATE = 8000
OTHER_SERVERS = ("rtmp", "hls", "webrtc", "srt", "moq")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Camera:
    """Serves an H.264 clip without B-frames at its own pace, behind a password."""

    def __init__(self, clip: Path, folder: Path, *, sound: bool = False) -> None:
        self._clip, self._sound, self.port = clip, sound, free_port()
        self.address = f"rtsp://{USER}:{PASSWORD}@127.0.0.1:{self.port}/camera"
        self._config = folder / "mediamtx.yml"
        rights = [{"action": "publish"}, {"action": "read"}]
        settings = {
            "logLevel": "error",
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [{"user": USER, "pass": PASSWORD, "permissions": rights}],
            "paths": {"camera": {}},
        }
        self._config.write_text(json.dumps(settings))

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def start(self) -> None:
        assert MEDIAMTX, "mediamtx is not on PATH"
        # As variables, because each release refuses a file that names a server it does not have.
        switched_off = {f"MTX_{name.upper()}": "no" for name in OTHER_SERVERS}
        self.server = subprocess.Popen([MEDIAMTX, self._config], env=switched_off)
        self._stopping, publishing = threading.Event(), threading.Event()
        self._publisher = threading.Thread(target=self._publish, args=[publishing], daemon=True)
        self._publisher.start()
        if not publishing.wait(30):
            self.stop()
            raise RuntimeError("MediaMTX did not accept the stream")

    def stop(self) -> None:
        self._stopping.set()
        self.server.kill()
        self.server.wait()
        self._publisher.join()

    def _publish(self, publishing: threading.Event) -> None:
        options = {"rtsp_transport": "tcp"}
        while not self._stopping.wait(0.1) and self.server.poll() is None:
            with (
                suppress(av.FFmpegError),  # the server is not up yet, or no longer
                av.open(self.address, "w", "rtsp", container_options=options) as output,
            ):
                self._send(output, publishing)

    def _send(self, output: av.container.OutputContainer, publishing: threading.Event) -> None:
        with av.open(self._clip) as clip:
            source = clip.streams.video[0]
            stream, step = output.add_stream_from_template(source), 1 / source.average_rate
            frames = [(bytes(p), p.is_keyframe) for p in clip.demux(source) if p.size]
        audio = self._sound and output.add_stream("pcm_alaw", SOUND_RATE, layout="mono")
        output.start_encoding()
        began = self.began = time.monotonic()
        for number in count():
            if self._stopping.wait(max(began + number * step - time.monotonic(), 0)):
                return
            data, is_key = frames[number % len(frames)]
            packet = av.Packet(data)
            packet.stream, packet.time_base, packet.is_keyframe = stream, step, is_key
            packet.pts = packet.dts = number
            output.mux(packet)
            if audio:
                silence = av.Packet(b"\xd5" * round(step * SOUND_RATE))
                silence.stream, silence.time_base = audio, step
                silence.pts = silence.dts = number
                output.mux(silence)
            publishing.set()
