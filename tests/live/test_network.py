"""Live sources on loopback: a real RTSP server, and HTTP servers made here."""

import hashlib
import json
import re
import signal
import socket
import subprocess
import time
from base64 import b64encode
from datetime import datetime
from itertools import islice
from types import SimpleNamespace
from urllib.parse import quote
from urllib.request import parse_http_list, parse_keqv_list

import numpy as np
import pytest

import vidrpca
from tests.support import awkward, recordings
from tests.support.rtsp import MEDIAMTX, PASSWORD, Camera
from tests.support.servers import http_server, serve_bytes, serve_files, serve_jpegs
from tests.support.watching import ending, error, packets_so_far, play, running, wait_until
from vidrpca.media.read.live import live_source
from vidrpca.media.read.opening import open_source

BACKGROUND, _, SCENE = awkward.make_scene()


@pytest.fixture
def camera(tmp_path_factory):
    if not MEDIAMTX:
        pytest.skip("mediamtx is not on PATH")
    folder = tmp_path_factory.mktemp("camera")
    (folder / "clip.mp4").write_bytes(awkward.encode(SCENE, b_frames=0))
    with Camera(folder / "clip.mp4", folder) as camera:
        yield camera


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


def test_a_cameras_events_have_the_clock_and_clips_with_sound_across_a_restart(tmp_path):
    if not MEDIAMTX:
        pytest.skip("mediamtx is not on PATH")
    clip = recordings.record(
        tmp_path / "a.mp4", sound=None, seconds=5, visits=[(3, 4)], bf="0", g="5"
    )
    outputs = ["--clips", "clips", "--events", "-", "--event-gap", 60, *recordings.IGNORE_NUMBERS]
    with (
        Camera(clip, tmp_path, sound=True) as camera,
        running(camera.address, *outputs, cwd=tmp_path, stdout=subprocess.PIPE) as process,
    ):
        start = json.loads(process.stdout.readline())
        assert abs(datetime.fromisoformat(start["start_time"]).timestamp() - time.time()) < 100
        wait_until(lambda: any(map(packets_so_far, tmp_path.glob("clips/*"))))
        camera.stop()
        camera.start()
        wait_until(lambda: len(list(tmp_path.glob("clips/*"))) == 2)
        process.send_signal(signal.SIGINT)
        assert ending(process)[0] == 0
        assert json.loads(process.stdout.readline())["type"] == "end"
    assert start["clock"] == "system"
    for path in tmp_path.glob("clips/*"):
        assert re.fullmatch(rf".*_127\.0\.0\.1-{camera.port}(-2)?\.mov", path.name)
        assert set(recordings.packets(path, "video")) & set(recordings.packets(clip, "video"))
        assert recordings.packets(path, "audio")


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
        assert cli(f"{address}.m3u8").refused("cannot be opened")


def test_a_camera_that_falls_silent_is_connected_again():
    with (
        http_server(serve_jpegs(count=40, then_silence=5)) as address,
        open_source(address, timeout=1) as source,
    ):
        times = [frame.time for frame in islice(source, 60)]
    assert source.log.reconnections == 1
    assert 0 < np.diff(times).min() < 1 < np.diff(times).max()


def test_a_slow_reader_drops_frames_and_counts_them(monkeypatch):
    monkeypatch.setattr(live_source, "CATCH_UP_SECONDS", 0.1)
    with http_server(serve_jpegs()) as address, open_source(address) as source:
        for delivered, frame in enumerate(source):
            time.sleep(0.1)
            if source.log.dropped_frames > 20:
                assert frame.index == delivered + source.log.dropped_frames
                break
            assert delivered < 500
    assert "dropped" in source.log.warnings(source.fps)[0]


@pytest.mark.parametrize("name", ["matroska.mkv", "transport.ts", "raw.h264"])
def test_a_recording_of_no_stated_length_is_read_once(name, awkward_inputs, cli, tmp_path):
    with http_server(serve_bytes((awkward_inputs / name).read_bytes(), length=0)) as address:
        status, stderr = cli(address, "--mask", "m.mkv")
    assert (status, stderr.count("\n")) == (0, 1), stderr
    assert play(tmp_path / "m.mkv").times == pytest.approx(np.arange(48) / 24, abs=1e-3)


def test_a_slow_reader_loses_nothing_of_a_long_recording(awkward_inputs, monkeypatch):
    monkeypatch.setattr(live_source, "CATCH_UP_SECONDS", 0.1)
    data = (awkward_inputs / "transport.ts").read_bytes() * 40
    with http_server(serve_bytes(data, length=0)) as address, open_source(address) as source:
        frames = [time.sleep(0.2 * (frame.index < 8)) for frame in source]
    assert (len(frames), source.log.dropped_frames) == (40 * 48, 0)


@pytest.mark.parametrize("length", [0, 2**31 - 1])
def test_a_camera_that_sends_mpeg_ts_is_connected_again(length):
    scenes = (awkward.encode(SCENE[start:][:24], "mpegts") for start in range(9))
    with (
        http_server(lambda request: serve_bytes(next(scenes), length)(request)) as address,
        open_source(address) as source,
    ):
        assert len(list(islice(source, 60))) == 60
    assert source.log.reconnections == 2


def test_a_camera_that_states_a_placeholder_length_is_connected_again():
    with (
        http_server(serve_jpegs(count=40, length=999_999_999)) as address,
        open_source(address) as source,
    ):
        assert len(list(islice(source, 60))) == 60
    assert source.log.reconnections == 1


def test_an_mp4_with_its_index_at_the_end_needs_range_support(cli):
    data = awkward.encode(list(np.random.default_rng(0).integers(0, 255, (48, 192, 256, 3), "u1")))
    with http_server(serve_bytes(data)) as address:
        assert cli(address).refused("Range")
    with http_server(serve_files({"video": data})) as address, open_source(address) as source:
        assert (len(list(source)), source.warnings()) == (48, [])


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi", ".ts"])
@pytest.mark.parametrize("segments", [[], ["--segment", "1h"]])
def test_times_stay_true_after_a_long_outage(suffix, segments, cli, tmp_path, monkeypatch):
    connections, outage = [], 30 * 3600

    def respond(request):
        connections.append(request)
        serve_jpegs(count=30)(request)

    def wall_clock():
        return time.time() + outage * (len(connections) > 1)

    clock = SimpleNamespace(time=wall_clock, monotonic=time.monotonic, sleep=time.sleep)
    monkeypatch.setattr(live_source, "time", clock)
    monkeypatch.setattr("vidrpca.media.read.live.feed.RETRY_SECONDS", [1.5])
    with http_server(respond) as address:
        outputs = ["--mask", f"m{suffix}", "--events", "e.json", *segments]
        outcome = cli(address, *outputs, "--end", outage + 3, "--threads", 2)
    assert outcome.status == 0, outcome
    last = sorted(tmp_path.glob("e*.json"))[-1]
    assert json.loads(last.read_text())["events"][-1]["start"] > outage
    names = sorted(path.stem for path in tmp_path.glob("m*"))
    if segments:
        first, second = (datetime.strptime(name, "m-%Y%m%dT%H%M%SZ") for name in names)
        assert (second - first).total_seconds() == outage


@pytest.mark.parametrize("scheme", ["Basic", 'Digest nonce="1", qop="auth",'])
def test_a_password_with_escapes_is_sent_when_it_is_asked_for(scheme, awkward_inputs):
    password, seen = "a%b@c/d[e", []

    def respond(request):
        seen.append(request.headers.get("Authorization"))
        if seen[-1]:
            return serve_bytes((awkward_inputs / "transport.ts").read_bytes())(request)
        request.send_response(401)
        request.send_header("WWW-Authenticate", f'{scheme} realm="r"')
        return request.end_headers()

    def md5(*parts):
        return hashlib.md5(":".join(parts).encode()).hexdigest()

    with http_server(respond) as address:
        assert (
            len(list(vidrpca.separate(address.replace("//", f"//me:{quote(password, '[')}@"))))
            == 48
        )
    if scheme == "Basic":
        assert seen == [None, "Basic " + b64encode(f"me:{password}".encode()).decode()]
    else:
        sent = parse_keqv_list(parse_http_list(seen[-1].removeprefix("Digest ")))
        secret, target = md5("me", "r", password), md5("GET", "/video")
        assert sent["response"] == md5(secret, "1", sent["nc"], sent["cnonce"], "auth", target)


def test_an_unescaped_password_gets_the_list_of_escapes(cli):
    outcome = cli("rtsp://me:hunter/2@127.0.0.1/x")
    assert outcome.refused("%25")
    assert "hunter" not in outcome.stderr
