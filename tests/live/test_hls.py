"""Playlists: every segment once, however long the wait between them."""

import time

import av
import numpy as np
import pytest

from tests.support import awkward
from tests.support.servers import http_server, serve_files
from vidrpca.media.read.opening import open_source

SCENE = awkward.make_scene()[2]


def publish(folder, **options):
    """Six segments of a second each. Returns the files by name; the playlist is `video`."""
    options = {"hls_time": "1", "hls_list_size": "0"} | options
    with av.open(str(folder / "video"), "w", "hls", container_options=options) as container:
        stream = container.add_stream("libx264", 24, {"g": "24", "bf": "0"}, width=96, height=64)
        for picture in [*map(av.VideoFrame.from_ndarray, SCENE * 3), None]:
            container.mux(stream.encode(picture))
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def window(last, size=3, target=1):
    """A live playlist up to a segment; it ends with the sixth."""
    first = max(last + 1 - size, 0)
    entries = "".join(f"#EXTINF:1,\nvideo{number}.ts\n" for number in range(first, last + 1))
    head = f"#EXTM3U\n#EXT-X-TARGETDURATION:{target}\n#EXT-X-MEDIA-SEQUENCE:{first}\n"
    return (head + entries + "#EXT-X-ENDLIST\n" * (last == 5)).encode()


def read(files, **options):
    with http_server(serve_files(files)) as address, open_source(address, **options) as source:
        return np.array([frame.time for frame in source]), source.warnings()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"hls_segment_type": "fmp4"},
        {"hls_flags": "single_file"},
        {"hls_segment_type": "fmp4", "hls_flags": "single_file"},
    ],
    ids=str,
)
def test_a_recording_is_read_whole(options, tmp_path):
    files = publish(tmp_path, **options)
    master = "#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\nsmall\n#EXT-X-STREAM-INF:BANDWIDTH=2\nlarge\n"
    times, warnings = read(files | {"video": master.encode(), "large": files["video"]})
    assert times == pytest.approx(np.arange(144) / 24, abs=1e-3)
    assert not warnings


def test_encrypted_segments_are_read(tmp_path):
    (tmp_path / "key").write_bytes(bytes(range(16)))
    (tmp_path / "info").write_text(f"key\n{tmp_path / 'key'}\n")
    times, warnings = read(publish(tmp_path, hls_key_info_file=str(tmp_path / "info")))
    assert (len(times), warnings) == (144, [])


@pytest.mark.parametrize(("target", "pause", "reconnections"), [(10, 1.5, 0), (1, 3, 1)])
def test_a_wait_beyond_the_timeout_replays_nothing(target, pause, reconnections, tmp_path):
    files, began = publish(tmp_path), time.monotonic()
    files["video"] = lambda: window(2 if time.monotonic() < began + pause else 5, 6, target)
    times, warnings = read(files, timeout=0.5)
    assert times == pytest.approx(np.arange(144) / 24, abs=1e-3)
    assert len(warnings) == reconnections


def test_a_missing_segment_leaves_a_gap_and_a_warning(tmp_path):
    files = publish(tmp_path)
    del files["video2.ts"]
    times, warnings = read(files)
    assert (len(times), np.diff(times).max()) == (120, pytest.approx(25 / 24))
    assert "segments" in warnings[-1]
