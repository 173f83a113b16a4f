"""Which servers are trusted, and why one is not."""

import os
import socket
import ssl
from contextlib import suppress

import certifi

from vidrpca.core.errors import VidrpcaError
from vidrpca.core.options import ReadOptions


def ca_bundle(options: ReadOptions) -> str | None:
    """The file of trusted certificates; None if servers are not checked.

    It is always named, since the TLS library in PyAV's wheels does not find the system's.
    """
    if options.insecure:
        return None
    if options.ca_file is None:
        return ssl.get_default_verify_paths().cafile or certifi.where()
    try:
        ssl.create_default_context(cafile=options.ca_file)
    except ssl.SSLError as error:
        raise VidrpcaError(f"{options.ca_file}: it holds no certificate in PEM form") from error
    except OSError as error:
        raise VidrpcaError(f"{options.ca_file}: {error.strerror}") from error
    return os.fspath(options.ca_file)


def refusal(error: ssl.SSLCertVerificationError) -> str:
    return (
        f"its certificate is not trusted ({error.verify_message.rstrip('.')}); give the camera's "
        "own certificate with --ca-file, or skip the check with --insecure"
    )


def why_untrusted(host: str, port: int, bundle: str, timeout: float) -> str | None:
    """FFmpeg calls a bad certificate an I/O error. A handshake, which sends no secret, tells."""
    context = ssl.create_default_context(cafile=bundle)
    with suppress(OSError), socket.create_connection((host, port), timeout) as plain:
        try:
            context.wrap_socket(plain, server_hostname=host).close()
        except ssl.SSLCertVerificationError as error:
            return refusal(error)
    return None
