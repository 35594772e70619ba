"""Requests to the server, and what can go wrong with them."""

import os
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import httpx

from spinscan.client.errors import ProblemError, Unreachable
from spinscan.schemas.problems import Problem

_OUTAGE_S, _RETRY_EVERY_S = 30, 0.5


def raw_body(stream: BinaryIO) -> dict[str, Any]:
    """A request's options. httpx by itself would send a stream in pieces of 64 kB, which is slower."""
    headers = {"Content-Type": "application/octet-stream"}
    if stream.seekable():
        headers["Content-Length"] = str(stream.seek(0, os.SEEK_END))
        stream.seek(0)
    return {"content": iter(lambda: stream.read(2**20), b""), "headers": headers}


class Transport:
    def __init__(self, url: str | None, api_key: str | None, timeout: float) -> None:
        url = url or os.environ.get("SPINSCAN_URL") or "http://127.0.0.1:8000"
        self.url = url if "://" in url else f"http://{url}"
        key = (api_key or os.environ.get("SPINSCAN_API_KEY") or "").strip()
        if not (key.isascii() and key.isprintable()):
            raise ValueError("The API key holds characters that no key has.")
        # Loading the certificates takes 20 ms. Plain HTTP gets a context that trusts none.
        is_plain = self.url.startswith("http://")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if is_plain else httpx.create_ssl_context()
        self._http = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=timeout,
            verify=context,
            trust_env=False,  # a proxy could not reach a server on this machine's loopback
        )

    def close(self) -> None:
        self._http.close()

    def call(self, method: str, path: str, **options: Any) -> Any:
        """The reply's JSON."""
        with self.stream(method, path, **options) as reply:
            reply.read()
        try:
            return None if reply.status_code == 204 else reply.json()
        except ValueError:
            raise self._stranger(reply) from None

    def poll(self, path: str, **options: Any) -> Any:
        """A GET that outlasts a restart of the gateway or of Redis."""
        deadline = None
        while True:
            try:
                return self.call("GET", path, **options)
            except (Unreachable, ProblemError) as error:
                deadline = deadline or time.monotonic() + _OUTAGE_S
                lasting = isinstance(error, ProblemError) and error.problem.status != 503
                if lasting or time.monotonic() > deadline:
                    raise
            time.sleep(_RETRY_EVERY_S)

    @contextmanager
    def stream(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        try:
            with self._http.stream(method, path, **options) as reply:
                if not reply.is_success:
                    try:
                        raise ProblemError(Problem.model_validate_json(reply.read()))
                    except ValueError:
                        raise self._stranger(reply) from None
                yield reply
        except httpx.TransportError as error:
            raise Unreachable(f"No answer from {self.url} ({error}). Is `spinscan serve` running?") from error

    def _stranger(self, reply: httpx.Response) -> Unreachable:
        return Unreachable(f"{self.url} answered {reply.status_code}, but not as spinscan does.")
