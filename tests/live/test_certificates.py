"""A server gets nothing, and least of all a password, until its certificate is trusted."""

import socket
import threading
from contextlib import contextmanager, suppress

import pytest
import trustme

from tests.support.servers import http_server, serve_files, tls_context

AUTHORITY = trustme.CA()
GOOD, MISNAMED = AUTHORITY.issue_cert("127.0.0.1"), AUTHORITY.issue_cert("camera.example")
PLAYLIST = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{}\n#EXT-X-ENDLIST\n"


@pytest.fixture(autouse=True)
def authority(tmp_path):
    AUTHORITY.cert_pem.write_to_path(tmp_path / "ca.pem")


@contextmanager
def listener(certificate):
    """Gives its port, and a list of what it is sent after the handshake."""
    received = []

    def serve():
        with suppress(OSError):
            while True:
                with server.accept()[0] as plain, suppress(OSError):
                    secure = tls_context(certificate).wrap_socket(plain, server_side=True)
                    with secure:
                        received.append(secure.recv(100))

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        yield server.getsockname()[1], received


@pytest.mark.parametrize("scheme", ["https", "rtsps", "rtmps"])
@pytest.mark.parametrize(
    ("certificate", "options", "trusted"),
    [
        (GOOD, [], False),
        (MISNAMED, ["--ca-file", "ca.pem"], False),
        (GOOD, ["--ca-file", "ca.pem"], True),
        (MISNAMED, ["--insecure"], True),
    ],
    ids=["stranger", "misnamed", "own", "insecure"],
)
def test_only_a_trusted_server_is_spoken_to(scheme, certificate, options, trusted, cli):
    with listener(certificate) as (port, received):
        outcome = cli(f"{scheme}://me:hunter2@127.0.0.1:{port}/a/b", *options)
    assert any(received) == trusted
    assert outcome.refused(scheme), outcome
    assert ("--ca-file" in outcome.stderr and "--insecure" in outcome.stderr) != trusted
    assert "hunter2" not in outcome.stderr


@pytest.mark.parametrize("scheme", ["https", "rtsps"])
def test_the_systems_bundle_is_trusted(scheme, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    with listener(GOOD) as (port, received):
        cli(f"{scheme}://127.0.0.1:{port}/a")
    assert any(received)


def test_a_playlists_segments_are_checked_too(awkward_inputs, cli):
    segment = {"video": (awkward_inputs / "transport.ts").read_bytes()}
    with (
        http_server(serve_files(segment), GOOD) as secure,
        http_server(serve_files({"video": PLAYLIST.format(secure).encode()})) as address,
    ):
        assert cli(address).refused("not trusted")
        for options in ["--ca-file", "ca.pem"], ["--insecure"]:
            status, stderr = cli(address, "--overwrite", *options)
            assert (status, stderr.count("\n"), "48 frames" in stderr) == (0, 1, True)


@pytest.mark.parametrize(("name", "cause"), [("gone.pem", "No such file"), ("text.pem", "PEM")])
def test_a_bad_certificate_file_is_named(name, cause, cli, tmp_path):
    (tmp_path / "text.pem").write_text("notes")
    with listener(GOOD) as (port, _):
        assert cli(f"rtsps://127.0.0.1:{port}/a", "--ca-file", name).refused(cause)
