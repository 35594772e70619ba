"""Answering with a job: `Location`, and `Prefer: wait`."""

import re
from contextlib import suppress
from typing import Annotated, Any

from fastapi import Depends, Header, Response
from pydantic import BaseModel
from redis import RedisError
from starlette.concurrency import run_in_threadpool

from spinscan.gateway.backend import Backend, BackendDep
from spinscan.schemas.jobs import Job, JobType

_LONGEST_WAIT_S = 3600
SUBMITS: dict[str, Any] = {
    "status_code": 202,
    "response_description": "The job, whose address is in `Location`. With `Prefer: wait` it may have ended.",
}


async def _wait_seconds(
    prefer: Annotated[
        str | None,
        Header(
            description="`wait=N` holds the reply until the job ends, for up to N seconds.",
            examples=["wait=60"],
        ),
    ] = None,
) -> float:
    wait = re.search(r'(?:^|,)\s*wait\s*=\s*"?([0-9]+(?:\.[0-9]+)?)', prefer or "", re.IGNORECASE)
    return min(float(wait[1]), _LONGEST_WAIT_S) if wait else 0


WaitDep = Annotated[float, Depends(_wait_seconds)]


class Submitter:
    def __init__(self, backend: Backend, response: Response, wait: float) -> None:
        self._backend, self._response, self._wait = backend, response, wait

    async def __call__(self, job_type: JobType, request: BaseModel, file_id: str) -> Job:
        record = await run_in_threadpool(self._backend.board.submit, job_type, request, [file_id])
        self._response.headers["Location"] = f"/v1/jobs/{record.id}"
        if self._wait:
            # The job is accepted: if Redis goes away now, the caller must still learn its id.
            with suppress(RedisError):
                record = await self._backend.waiter.wait(record.id, self._wait)
        return record.public()


async def _submitter(backend: BackendDep, response: Response, wait: WaitDep) -> Submitter:
    return Submitter(backend, response, wait)


SubmitDep = Annotated[Submitter, Depends(_submitter)]
