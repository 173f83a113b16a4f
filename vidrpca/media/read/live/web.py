"""Fetches http and https addresses for FFmpeg to demux.

FFmpeg's own client passes no TLS settings on to the segments of a playlist, and does not say what
the server answered or whether a download was whole.
"""

import io
import re
import ssl
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import SplitResult, unquote, unquote_to_bytes, urlsplit

import requests
import urllib3
from requests.auth import AuthBase, HTTPBasicAuth, HTTPDigestAuth

from vidrpca.core.options import ReadOptions
from vidrpca.media.addresses import split_address
from vidrpca.media.read.live.certificates import ca_bundle, refusal

FAILURES = (OSError, urllib3.exceptions.HTTPError)
"""What reading a response may raise."""
HEAD_BYTES = 16


class FetchError(Exception):
    """Its message holds no part of an address."""


class Refused(FetchError):
    """The server answered, with an error."""


class Client:
    """Sends the address's password only when asked for it, and only to that server."""

    def __init__(self, address: str, options: ReadOptions) -> None:
        parts = self._parts = split_address(address)
        self.address = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        self.timeout, self._verify = options.timeout, ca_bundle(options) or False
        self._auth: AuthBase | None = None
        self._session = requests.Session()
        self._session.headers["Accept-Encoding"] = "identity"

    def get(self, url: str, span: str | None = None) -> requests.Response:
        """The response, with its body unread. `span` is a range of bytes, such as "0-"."""
        ours = _origin(urlsplit(url)) == _origin(self._parts)
        response = self._send(url, span, self._auth if ours else None)
        if response.status_code == 401 and ours and self._parts.username and not self._auth:
            response.close()
            self._auth = self._answer(response.headers.get("WWW-Authenticate", ""))
            response = self._send(url, span, self._auth)
        if not response.ok:
            response.close()
            raise Refused(f"the server answered {response.status_code} {response.reason}")
        return response

    def fetch(self, url: str, limit: int, span: str | None = None) -> tuple[bytes, str]:
        """A whole body of at most `limit` bytes, and the address that redirects led to."""
        with self.get(url, span) as response:
            if span and response.status_code != 206:
                raise Refused("the server does not support Range requests")
            try:
                body = response.raw.read(limit + 1, decode_content=True)
                is_whole = not response.raw.read(1, decode_content=True)  # raises if it broke off
            except FAILURES as error:
                raise FetchError(self._cause(error)) from None
        if len(body) > limit or not is_whole:
            raise Refused(f"a part of it is larger than the limit of {limit >> 20} MB")
        return body, response.url

    def close(self) -> None:
        self._session.close()

    def _send(self, url: str, span: str | None, auth: AuthBase | None) -> requests.Response:
        try:
            return self._session.get(
                url,
                headers={"Range": f"bytes={span}"} if span else {},
                auth=auth,
                stream=True,
                timeout=self.timeout,
                verify=self._verify,
            )
        except (*FAILURES, ValueError) as error:
            raise FetchError(self._cause(error)) from None  # its text quotes the address

    def _answer(self, challenge: str) -> AuthBase:
        user, password = self._parts.username or "", self._parts.password or ""
        if re.search(r"(^|,)\s*digest\b", challenge, re.IGNORECASE):
            return HTTPDigestAuth(unquote(user), unquote(password))
        return HTTPBasicAuth(unquote_to_bytes(user), unquote_to_bytes(password))

    def _cause(self, error: BaseException) -> str:
        for cause in _causes(error):
            if isinstance(cause, ssl.SSLCertVerificationError):
                return refusal(cause)
            if isinstance(cause, TimeoutError):
                return f"timed out after {self.timeout:g} s"
        reason = getattr(cause, "strerror", None) or type(cause).__name__
        return f"cannot be opened: {reason}"


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _origin(parts: SplitResult) -> tuple[str, str]:
    return parts.scheme, parts.netloc.rpartition("@")[2].lower()


class RemoteFile(io.RawIOBase):
    """A response's body, which can be sought if the server supports Range requests.

    A failure reads as the end, and sets `broken`: PyAV would print a second error of a file.
    """

    def __init__(self, client: Client) -> None:
        self._client, self._position, self.broken = client, 0, False
        self._response: requests.Response | None = None
        self._response = client.get(client.address, "0-")
        headers, self.url = self._response.headers, self._response.url
        self.name = urlsplit(self.url).path  # its extension helps FFmpeg to tell the format
        self.is_multipart = headers.get("Content-Type", "").lower().startswith("multipart/")
        total = re.fullmatch(r"bytes 0-[0-9]+/([0-9]+)", headers.get("Content-Range", ""))
        self._size = int(total[1]) if total and self._response.status_code == 206 else None
        self.has_length = "Content-Length" in headers
        self._unread = head = b""
        while len(head) < HEAD_BYTES and (more := self._receive(io.DEFAULT_BUFFER_SIZE)):
            head += more
        self._unread = self.head = head

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._size is not None and not self.is_multipart

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size or 0)[whence]
        if position != self._position:
            self._hang_up()
            self._position, self._unread = position, b""
        return position

    def read(self, size: int = -1) -> bytes:
        """What has come so far, so that a camera's frame is not held back."""
        data = self._unread or self._receive(size)
        if not data and self._position < (self._size or 0):
            self._hang_up()  # after a seek, or a server lost patience with a slow reader
            with suppress(FetchError):
                self._response = self._client.get(self._client.address, f"{self._position}-")
                data = self._receive(size) if self._response.status_code == 206 else b""
            self.broken = not data
        data, self._unread = data[:size], data[size:]
        self._position += len(data)
        return data

    def close(self) -> None:
        self._hang_up()
        super().close()

    def _receive(self, size: int) -> bytes:
        try:
            response = self._response
            return b"" if response is None else response.raw.read1(size, decode_content=True)
        except FAILURES:
            self.broken = True
            self._hang_up()
            return b""

    def _hang_up(self) -> None:
        if self._response is not None:
            self._response.close()
        self._response = None
