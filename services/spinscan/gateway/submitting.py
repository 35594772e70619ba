"""Accepting a job, and answering with it: `Idempotency-Key`, `Location` and `Prefer: wait`."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Annotated, Any

from fastapi import Depends, Header, Response
from pydantic import JsonValue
from redis import RedisError
from starlette.concurrency import run_in_threadpool

from spinscan.gateway.backend import Backend, BackendDep
from spinscan.jobs.record import JobRecord
from spinscan.jobs.retention import want_files
from spinscan.jobs.routes import QUEUES
from spinscan.schemas.colour import ColourRequest
from spinscan.schemas.coregister import CoregisterRequest
from spinscan.schemas.fields import Strict
from spinscan.schemas.jobs import About, Job, JobType
from spinscan.schemas.kinds import WorkerKind
from spinscan.schemas.problems import InputError
from spinscan.schemas.requests import LibraryRequest, RegisterRequest

_log = logging.getLogger(__name__)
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
    def __init__(self, backend: Backend, response: Response, wait: float, key: str | None) -> None:
        self._backend, self._response, self._wait, self._key = backend, response, wait, key

    async def __call__(self, job_type: JobType, request: Strict, file_name: str | None = None) -> Job:
        """`file_name` is the caller's name for the scan, which an earlier upload may have named otherwise."""
        record = await run_in_threadpool(self._accept, job_type, request, file_name)
        self._response.headers["Location"] = f"/v1/jobs/{record.id}"
        if self._wait:
            # The job is accepted: whatever happens now, the caller must still learn its id.
            with suppress(RedisError, InputError):
                record = await self._backend.waiter.wait(record.id, self._wait)
        return record.public()

    async def before_upload(self, job_type: JobType, check: Callable[[], object] = lambda: None) -> None:
        """A refusal should not cost a long upload."""

        def check_all() -> None:
            if not self._earlier():
                check()
                check_room(self._backend, QUEUES[job_type])

        await run_in_threadpool(check_all)

    def _earlier(self) -> JobRecord | None:
        return self._backend.board.submitted(self._key) if self._key else None

    def _accept(self, job_type: JobType, request: Strict, file_name: str | None) -> JobRecord:
        new = JobRecord.new(job_type, request.model_dump(mode="json"))
        record = self._earlier() or self._backend.board.submit(
            self._prepared(new, request, file_name), self._key
        )
        if (record.type, record.request) != (new.type, new.request):
            raise InputError(
                "key-reused",
                "This Idempotency-Key was sent with another request. Use a new key for each job.",
            )
        _log.info("Accepted", extra={"job": record.id, "type": job_type})
        return record

    def _prepared(self, record: JobRecord, request: Strict, file_name: str | None) -> JobRecord:
        store, redis = self._backend.store, self._backend.board.redis
        check_room(self._backend, QUEUES[record.type])
        if isinstance(request, LibraryRequest):
            record.models = store.libraries.to_search(request.library, request.models)
        if isinstance(request, ColourRequest):
            store.libraries.models(request.library, [request.model])
        # The scan comes first, as the file that the job is about.
        record.files = list(dict.fromkeys(_files_in([record.request.get("scene"), record.request])))
        want_files(redis, record.files)
        names = [store.files.get(file).name for file in record.files]
        record.about = About(
            library=getattr(request, "library", None),
            model=getattr(request, "model", None),
            file=file_name or next(iter(names), None),
            images=[image.name for image in request.images] if isinstance(request, CoregisterRequest) else [],
            regions_only=record.request.get("identify") is False,
        )
        if isinstance(request, RegisterRequest):
            store.libraries.create(request.library)
        return record


def check_room(backend: Backend, kinds: Sequence[WorkerKind]) -> None:
    for kind, depth in zip(kinds, backend.board.depths(kinds), strict=True):
        if depth >= backend.settings.max_queued:
            raise InputError(
                "queue-full", f"{depth:,} jobs wait for a {kind} worker. Try again later, or add workers."
            )


def _files_in(part: JsonValue) -> Iterator[str]:
    if isinstance(part, dict):
        yield from (file for key in ("file", "mask") if isinstance(file := part.get(key), str))
        part = list(part.values())
    for item in part if isinstance(part, list) else []:
        yield from _files_in(item)


async def _submitter(
    backend: BackendDep,
    response: Response,
    wait: WaitDep,
    idempotency_key: Annotated[
        str | None,
        Header(max_length=255, description="The same request with the same key gets the same job back."),
    ] = None,
) -> Submitter:
    return Submitter(backend, response, wait, idempotency_key)


SubmitDep = Annotated[Submitter, Depends(_submitter)]
