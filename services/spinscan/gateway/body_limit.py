"""Bounds a body that is read into memory. An upload is streamed, and has a limit of its own."""

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LARGEST_JSON_BYTES = 4 * 2**20
STREAMED = "spinscan.streamed"


class BodyLimit:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        size = 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > LARGEST_JSON_BYTES and not scope.get(STREAMED):
                raise HTTPException(413)
            return message

        await self._app(scope, counted, send)
