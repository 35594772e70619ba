"""Who may call the server.

With API keys, whoever has one. With none the server is on loopback, and must still keep web pages out:
they could reach it by DNS rebinding or cross-site requests.
"""

import hmac
import re
from collections.abc import Sequence

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from spinscan.gateway.problems import reply
from spinscan.schemas.problems import Problem
from spinscan.schemas.settings import is_loopback

_HOST = re.compile(r"(?:\[([0-9a-f:]+)\]|([^:]+))(?::\d+)?")
# Probes and static pages, which hold nothing of any user's.
_NEEDS_NO_KEY = re.compile(r"/(healthz|readyz|docs|openapi\.json|static-offline-docs/.*|ui(/.*)?)?")


class Guard:
    def __init__(self, app: ASGIApp, keys: Sequence[str]) -> None:
        self._app, self._keys = app, [key.encode() for key in keys]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        problem = None
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            problem = self._lack_of_key(scope["path"], headers) if self._keys else _foreignness(headers)
        await (reply(problem) if problem else self._app)(scope, receive, send)

    def _lack_of_key(self, path: str, headers: Headers) -> Problem | None:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        known = sum(hmac.compare_digest(given.strip().encode(), key) for key in self._keys)
        if (known and scheme.lower() == "bearer") or _NEEDS_NO_KEY.fullmatch(path):
            return None
        return Problem.of(
            "unauthorized",
            f"{'The API key is wrong' if given else 'This server needs an API key'}. "
            "Send 'Authorization: Bearer KEY'; the client and the commands take it from SPINSCAN_API_KEY.",
        )


def _foreignness(headers: Headers) -> Problem | None:
    host = headers.get("host", "").lower()
    parts = _HOST.fullmatch(host)
    if not parts or not is_loopback(parts[1] or parts[2]):
        return Problem.of(
            "foreign-host",
            "With no API keys, this server answers only to 127.0.0.1 and localhost. "
            "Use one of those, or set SPINSCAN_API_KEYS.",
        )
    if headers.get("origin", f"http://{host}").lower() != f"http://{host}":
        return Problem.of(
            "foreign-origin", "Pages from other sites may not call this server. Use its own page or a client."
        )
    return None
