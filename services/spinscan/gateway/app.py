"""Puts the gateway together."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.responses import RedirectResponse
from fastapi_offline import FastAPIOffline
from redis import Redis

from spinscan.gateway import problems
from spinscan.gateway.backend import Backend
from spinscan.gateway.guard import LocalOnly
from spinscan.gateway.routes import files, health, jobs, libraries, results
from spinscan.gateway.waiting import Waiter
from spinscan.jobs.board import Board
from spinscan.jobs.reaper import reap_until
from spinscan.schemas.settings import Settings
from spinscan.store.store import Store


def create_app(settings: Settings, redis_url: str) -> FastAPI:
    board = Board(Redis.from_url(redis_url), settings.lease_seconds)
    backend = Backend(settings, Store(settings.store_dir), board, Waiter(board, redis_url))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        stop = threading.Event()
        threading.Thread(target=reap_until, args=(stop, board, backend.store), daemon=True).start()
        listening = asyncio.create_task(backend.waiter.listen())
        yield
        stop.set()
        listening.cancel()

    app: FastAPI = FastAPIOffline(
        title="spinscan",
        summary="Register objects, post a 3D scan, and get back which are in it, where, and how surely.",
        version=version("spinscan"),
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
        responses=problems.RESPONSES,
        lifespan=lifespan,
    )
    app.state.backend = backend
    app.add_middleware(LocalOnly)
    problems.install(app)
    for routes in (files, libraries, jobs, results, health):
        app.include_router(routes.router)
    app.add_api_route("/", lambda: RedirectResponse("docs"), include_in_schema=False)
    return app
