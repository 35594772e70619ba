"""Serves the gateway on a socket."""

import gc
import math
import socket

import uvicorn

from spinscan.gateway.app import create_app
from spinscan.jobs.logs import start_logging
from spinscan.schemas.settings import Settings


def serve_gateway(listener: socket.socket, redis_url: str, settings: Settings) -> None:
    start_logging("gateway", settings.log_level)
    app = create_app(settings, redis_url)

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            app.state.backend.waiter.close()
            await super().shutdown(sockets)

    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=settings.log_level in ("DEBUG", "INFO"),
        timeout_graceful_shutdown=math.ceil(settings.drain_seconds),
        # Longer than clients and load balancers keep a connection, so that none sends into a closing one.
        timeout_keep_alive=75,
        ws="none",
    )
    gc.freeze()  # a full collection over all that was imported would stall every request
    Server(config).run([listener])
