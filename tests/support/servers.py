"""Web servers on loopback that behave as cameras and file servers do."""

import io
import ssl
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle, islice

from PIL import Image

from tests.support import awkward

SCENE = awkward.make_scene()[2]


@contextmanager
def http_server(respond, certificate=None):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            with suppress(OSError):
                respond(self)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            server.socket = tls_context(certificate).wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http{'s' * bool(certificate)}://127.0.0.1:{server.server_port}/video"
        finally:
            server.shutdown()


def tls_context(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate.configure_cert(context)
    return context


def serve_files(files):
    """By the last part of the path, with Range support. A function is called for each request."""

    def respond(request):
        data = files.get(request.path.rpartition("/")[2])
        if data is None:
            return request.send_error(404)
        data = data() if callable(data) else data
        first, _, last = request.headers.get("Range", "=0-").partition("=")[2].partition("-")
        part = data[int(first) : int(last or len(data)) + 1]
        request.send_response(206 if "Range" in request.headers else 200)
        request.send_header(
            "Content-Range", f"bytes {first}-{int(first) + len(part) - 1}/{len(data)}"
        )
        request.send_header("Content-Length", str(len(part)))
        request.end_headers()
        return request.wfile.write(part)

    return respond


def serve_bytes(data, length=None):
    """With no Range support. A `length` of 0 is not stated."""

    def respond(request):
        request.send_response(200)
        if length != 0:
            request.send_header("Content-Length", str(length or len(data)))
        request.end_headers()
        request.wfile.write(data)

    return respond


def serve_jpegs(count=None, then_silence=0, length=None):
    def respond(request):
        request.send_response(200)
        request.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        if length:
            request.send_header("Content-Length", str(length))
        request.end_headers()
        for picture in islice(cycle(SCENE), count):
            jpeg = io.BytesIO()
            Image.fromarray(picture).save(jpeg, "JPEG", quality=95)
            head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {jpeg.tell()}\r\n\r\n"
            request.wfile.write(head.encode() + jpeg.getvalue() + b"\r\n")
            time.sleep(0.01)
        time.sleep(then_silence)

    return respond
