"""What the routes work with."""

from dataclasses import dataclass
from typing import Annotated, cast

from fastapi import Depends, Request

from spinscan.gateway.waiting import Waiter
from spinscan.jobs.board import Board
from spinscan.schemas.settings import Settings
from spinscan.store.store import Store


@dataclass(frozen=True)
class Backend:
    settings: Settings
    store: Store
    board: Board
    waiter: Waiter


async def _backend(request: Request) -> Backend:
    return cast(Backend, request.app.state.backend)


BackendDep = Annotated[Backend, Depends(_backend)]
