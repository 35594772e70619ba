"""Serves the gateway on a socket."""

import socket

import uvicorn

from spinscan.gateway.app import create_app
from spinscan.schemas.settings import Settings


def serve_gateway(listener: socket.socket, redis_url: str, settings: Settings) -> None:
    app = create_app(settings, redis_url)

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            app.state.backend.waiter.close()
            await super().shutdown(sockets)

    config = uvicorn.Config(app, log_level=settings.log_level.lower(), timeout_graceful_shutdown=2, ws="none")
    Server(config).run([listener])
