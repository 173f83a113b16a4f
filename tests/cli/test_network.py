"""Live sources on loopback: a real RTSP server, and HTTP servers made here."""

import io
import json
import signal
import socket
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle, islice

import numpy as np
import pytest
from PIL import Image

import vidrpca
from scripts import awkward
from scripts.rtsp import MEDIAMTX, PASSWORD, Camera
from tests.cli.watching import ending, error, packets_so_far, play, running, wait_until
from vidrpca.media import live
from vidrpca.media.sources import open_source

BACKGROUND, _, SCENE = awkward.make_scene()


@pytest.fixture
def camera(tmp_path_factory):
    if not MEDIAMTX:
        pytest.skip("mediamtx is not on PATH")
    folder = tmp_path_factory.mktemp("camera")
    (folder / "clip.mp4").write_bytes(awkward.encode(SCENE, b_frames=0))
    with Camera(folder / "clip.mp4", folder) as camera:
        yield camera


@contextmanager
def http_server(respond):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            with suppress(ConnectionError):
                respond(self)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/video"
        finally:
            server.shutdown()


def serve_bytes(data, length=None):
    def respond(request):
        request.send_response(200)
        request.send_header("Content-Length", str(length or len(data)))
        request.end_headers()
        request.wfile.write(data)

    return respond


def serve_jpegs(count=None, then_silence=0):
    def respond(request):
        request.send_response(200)
        request.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        request.end_headers()
        for picture in islice(cycle(SCENE), count):
            jpeg = io.BytesIO()
            Image.fromarray(picture).save(jpeg, "JPEG", quality=95)
            head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {jpeg.tell()}\r\n\r\n"
            request.wfile.write(head.encode() + jpeg.getvalue() + b"\r\n")
            time.sleep(0.01)
        time.sleep(then_silence)

    return respond


def test_rtsp_recording_outlives_a_restart_and_keeps_its_password(camera, tmp_path):
    outputs = ["--out", "bg.mp4", "fg.mp4", "--report", "r.json"]
    with running(camera.address, *outputs, cwd=tmp_path) as process:
        wait_until(lambda: packets_so_far(tmp_path / "bg.partial.mp4") > 24)
        camera.stop()
        before = packets_so_far(tmp_path / "bg.partial.mp4")
        camera.start()
        wait_until(lambda: packets_so_far(tmp_path / "bg.partial.mp4") > before + 48)
        process.send_signal(signal.SIGINT)
        status, lines = ending(process)
    assert status == 0, lines
    assert "connection is lost" in lines[0]
    text = (tmp_path / "r.json").read_text()
    report, video = json.loads(text), play(tmp_path / "bg.mp4")
    assert (report["reconnections"], report["cuts"]) == (1, [])
    assert report["frames"] == len(video.times)
    assert np.diff(video.times).max() > 0.2
    assert error(video.pictures[-1], BACKGROUND) < 6
    assert PASSWORD not in text + "".join(lines)


def test_rtsp_segments_are_named_without_the_password(camera, cli, tmp_path):
    assert cli(camera.address, "--segment", "1", "--end", "2").status == 0
    names = sorted(path.name for path in tmp_path.iterdir())
    assert [name[: name.rindex("-")] for name in names] == [
        f"127.0.0.1-{camera.port}_{layer}" for layer in ("bg", "bg", "fg", "fg")
    ]


def test_a_wrong_password_is_named_as_the_cause_and_not_shown(camera, cli):
    outcome = cli(camera.address.replace(PASSWORD, "wrong-word"))
    assert outcome.refused("401"), outcome
    assert "wrong-word" not in outcome.stderr


@pytest.mark.parametrize("scheme", ["rtsp", "http"])
def test_a_silent_server_times_out(scheme, cli, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"{scheme}://me:hunter2@127.0.0.1:{silent.getsockname()[1]}/x?key=hunter2"
        outcome = cli(address, "--timeout", "0.3")
    assert outcome.refused("timed out"), outcome
    assert "hunter2" not in outcome.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["matroska.mkv", "transport.ts", "raw.h264"])
def test_a_file_on_a_server_is_read_once_and_whole(name, awkward_inputs):
    with http_server(serve_bytes((awkward_inputs / name).read_bytes())) as address:
        assert [result.index for result in vidrpca.separate(address)] == list(range(48))


def test_a_download_that_breaks_off_is_reported(awkward_inputs):
    data = (awkward_inputs / "matroska.mkv").read_bytes()
    with (
        http_server(serve_bytes(data[: len(data) // 2], len(data))) as address,
        pytest.warns(UserWarning, match="truncated"),
    ):
        assert 0 < len(list(vidrpca.separate(address))) < 48


def test_a_served_playlist_opens_no_local_file(awkward_inputs, cli):
    entry = (awkward_inputs / "transport.ts").as_uri()
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{entry}\n#EXT-X-ENDLIST\n"
    with http_server(serve_bytes(playlist.encode())) as address:
        assert cli(f"{address}.m3u8").refused("not a video")


def test_a_camera_that_falls_silent_is_connected_again():
    with (
        http_server(serve_jpegs(count=40, then_silence=5)) as address,
        open_source(address, timeout=1) as source,
    ):
        times = [frame.time for frame in islice(source, 60)]
    assert source.log.reconnections == 1
    assert 0 < np.diff(times).min() < 1 < np.diff(times).max()


def test_a_slow_reader_drops_frames_and_counts_them(monkeypatch):
    monkeypatch.setattr(live, "PATIENCE", 0.1)
    with http_server(serve_jpegs()) as address, open_source(address) as source:
        for delivered, frame in enumerate(source):
            time.sleep(0.1)
            if source.log.dropped_frames > 20:
                assert frame.index == delivered + source.log.dropped_frames
                break
            assert delivered < 500
    assert "dropped" in source.log.warnings(source.fps)[0]
