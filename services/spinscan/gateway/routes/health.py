"""Probes, metrics and limits."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from spinscan.gateway.backend import BackendDep
from spinscan.gateway.metrics import Cluster
from spinscan.schemas.catalog import Health, Readiness
from spinscan.schemas.limits import FILE_LIMITS, Limits
from spinscan.schemas.problems import InputError

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def get_health() -> Health:
    """200 while the gateway runs.

    curl localhost:8000/healthz
    """
    return Health()


@router.get("/readyz")
def get_readiness(
    backend: BackendDep,
    workers: Annotated[
        bool, Query(description="False asks only for Redis: for workers that scale to zero.")
    ] = True,
) -> Readiness:
    """200 once jobs can be taken: Redis answers, and a worker of each kind is connected.

    curl localhost:8000/readyz
    """
    counts = backend.board.worker_counts()
    for kind, count in counts.items():
        if workers and not count:
            raise InputError(
                "not-ready", f"No {kind} worker is connected. Wait, or run `spinscan worker {kind}`."
            )
    return Readiness(workers=counts)


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(backend: BackendDep) -> Response:
    """Queue depths, waits, stage times and failures of the whole cluster, for Prometheus.

    curl localhost:8000/metrics
    """
    return Response(generate_latest(Cluster(backend.board)), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/v1/limits")
async def get_limits(backend: BackendDep) -> Limits:
    """How large an upload, and what it holds, may be.

    curl localhost:8000/v1/limits
    """
    return Limits(upload_bytes=backend.settings.max_upload_bytes, **FILE_LIMITS.model_dump())
