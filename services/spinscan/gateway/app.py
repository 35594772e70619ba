"""Puts the gateway together."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from redis import Redis

from spinscan.gateway import page, problems
from spinscan.gateway.backend import Backend
from spinscan.gateway.body_limit import BodyLimit
from spinscan.gateway.guard import Guard
from spinscan.gateway.routes import demo, files, health, jobs, libraries, overlays, results
from spinscan.gateway.waiting import Waiter
from spinscan.jobs.board import Board
from spinscan.jobs.housekeeping import keep_house_until
from spinscan.jobs.reaper import reap_until
from spinscan.schemas.settings import Settings
from spinscan.store.store import Store


def create_app(settings: Settings, redis_url: str) -> FastAPI:
    board = Board(Redis.from_url(redis_url), settings)
    backend = Backend(settings, Store(settings), board, Waiter(redis_url))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        stop = threading.Event()
        threading.Thread(target=reap_until, args=(stop, board), daemon=True).start()
        threading.Thread(
            target=keep_house_until, args=(stop, board, backend.store, settings), daemon=True
        ).start()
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
    app.add_middleware(BodyLimit)
    app.add_middleware(Guard, keys=settings.keys)
    problems.install(app)
    for routes in (jobs, files, demo, libraries, overlays, results, health):
        app.include_router(routes.router)
    page.install(app)
    _describe_keys(app)
    return app


def _describe_keys(app: FastAPI) -> None:
    """Gives /docs its Authorize button. The guard does the checking, so that no route can forget it."""
    describe = app.openapi

    def with_keys() -> dict[str, Any]:
        spec = describe()
        spec["components"]["securitySchemes"] = {"api_key": {"type": "http", "scheme": "bearer"}}
        return spec | {"security": [{"api_key": []}, {}]}

    app.openapi = with_keys  # type: ignore[method-assign]
