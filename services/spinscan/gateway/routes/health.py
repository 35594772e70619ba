"""Probes."""

from fastapi import APIRouter

from spinscan.gateway.backend import BackendDep
from spinscan.schemas.catalog import Health, Readiness
from spinscan.schemas.problems import InputError

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def get_health() -> Health:
    """200 while the gateway runs.

    curl localhost:8000/healthz
    """
    return Health()


@router.get("/readyz")
def get_readiness(backend: BackendDep) -> Readiness:
    """200 once jobs can be taken: Redis answers, and a worker of each kind is connected.

    curl localhost:8000/readyz
    """
    workers = backend.board.worker_counts()
    for kind, count in workers.items():
        if not count:
            raise InputError(
                "not-ready", f"No {kind} worker is connected. Wait, or run `spinscan worker {kind}`."
            )
    return Readiness(workers=workers)
