"""Keeps web pages from using a server that listens on loopback, by DNS rebinding or cross-site requests."""

import re

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from spinscan.gateway.problems import reply
from spinscan.schemas.problems import Problem

_LOCAL_HOST = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?")


class LocalOnly:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        problem = _objection(Headers(scope=scope)) if scope["type"] == "http" else None
        await (reply(problem) if problem else self._app)(scope, receive, send)


def _objection(headers: Headers) -> Problem | None:
    host = headers.get("host", "").lower()
    if not _LOCAL_HOST.fullmatch(host):
        return Problem.of(
            "foreign-host", "This server answers only to 127.0.0.1 and localhost. Use one of those."
        )
    if headers.get("origin", f"http://{host}").lower() != f"http://{host}":
        return Problem.of(
            "foreign-origin", "Pages from other sites may not call this server. Use /docs or a client."
        )
    return None
