"""Work that the gateway may not do itself, run as a job that callers never see."""

from pydantic import JsonValue
from starlette.concurrency import run_in_threadpool

from spinscan.gateway.backend import Backend
from spinscan.gateway.submitting import check_room
from spinscan.jobs.record import JobRecord
from spinscan.schemas.problems import InputError

_PATIENCE_S = 900


async def run_errand(backend: Backend, record: JobRecord) -> dict[str, JsonValue]:
    """The worker's result. Its problem is raised as the request's own."""
    await run_in_threadpool(check_room, backend, [record.queue])
    await run_in_threadpool(backend.board.submit, record)
    try:
        record = await backend.waiter.wait(record.id, _PATIENCE_S)
    finally:
        await run_in_threadpool(backend.board.delete, record.id)
    if record.error:
        raise InputError(record.error.code, record.error.detail)
    if record.result is None:
        raise InputError("not-ready", f"No {record.queue} worker was free. Try again later, or add workers.")
    return record.result
