"""Streaming a request's body into the store, and naming a download."""

import shutil
from asyncio import create_task, sleep
from typing import Any
from urllib.parse import quote

from fastapi import Request
from starlette.concurrency import run_in_threadpool

from spinscan.gateway.backend import Backend
from spinscan.gateway.body_limit import STREAMED
from spinscan.jobs.retention import want_files
from spinscan.schemas.catalog import FileInfo
from spinscan.schemas.problems import InputError, disk_full

_BATCH_BYTES = 4 * 2**20

BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
RAW_BODY: dict[str, Any] = {
    "requestBody": {"required": True, "description": "The file's bytes, as they are.", "content": BYTES}
}


async def receive_file(request: Request, name: str, backend: Backend) -> FileInfo:
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        raise InputError(
            "form-upload", "Send the file's bytes as the whole body, not a form: curl --data-binary @FILE."
        )
    limit = backend.settings.max_upload_bytes
    too_large = InputError(
        "too-large", f"An upload may have {limit:,} bytes. SPINSCAN_MAX_UPLOAD_BYTES raises that."
    )
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    _check_room(backend, int(request.headers.get("content-length", 0)))
    request.scope[STREAMED], received = True, 0

    with backend.store.files.start_upload() as upload:
        batch, writing = bytearray(), create_task(sleep(0))
        try:
            async for chunk in request.stream():
                batch += chunk
                if (received := received + len(chunk)) > limit:
                    raise too_large
                if len(batch) >= _BATCH_BYTES:
                    _check_room(backend, len(batch))
                    # One batch is hashed and written while the next arrives.
                    await writing
                    batch, writing = bytearray(), create_task(run_in_threadpool(upload.write, batch))
        finally:
            await writing

        def finish() -> FileInfo:
            upload.write(batch)
            want_files(backend.board.redis, [upload.id_under(name)])
            return backend.store.files.add(upload, name)

        return await run_in_threadpool(finish)


def _check_room(backend: Backend, size: int) -> None:
    """Uploads leave the last of the disk to Redis and to the jobs that are already accepted."""
    if shutil.disk_usage(backend.store.scratch).free - size < backend.settings.min_free_bytes:
        raise disk_full()


def attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=utf-8''{quote(name, safe='')}"}
