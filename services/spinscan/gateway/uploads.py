"""Streaming a request's body into the store."""

from typing import Any

from fastapi import Request
from starlette.concurrency import run_in_threadpool

from spinscan.gateway.backend import Backend
from spinscan.schemas.catalog import FileInfo
from spinscan.schemas.problems import InputError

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

    with backend.store.files.start_upload() as upload:
        batch = bytearray()
        async for chunk in request.stream():
            batch += chunk
            if upload.size + len(batch) > limit:
                raise too_large
            if len(batch) >= _BATCH_BYTES:
                await run_in_threadpool(upload.write, batch)
                batch.clear()

        def finish() -> FileInfo:
            upload.write(batch)
            return backend.store.files.add(upload, name)

        return await run_in_threadpool(finish)
