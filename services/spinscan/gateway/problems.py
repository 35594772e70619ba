"""Every error leaves as an RFC 9457 problem."""

import logging
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from redis import RedisError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from spinscan.gateway.body_limit import LARGEST_JSON_BYTES
from spinscan.jobs.board import is_full
from spinscan.schemas.problems import InputError, Problem, describe_faults

_log = logging.getLogger(__name__)
MEDIA_TYPE = "application/problem+json"
_CONTENT = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "5"}, 503: {"Retry-After": "1"}}
RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {
        "description": "A fault in the request. `detail` names the cause and the mend.",
        "content": _CONTENT,
    },
    "5XX": {"description": "A fault in the server.", "content": _CONTENT},
}


def reply(problem: Problem, headers: Mapping[str, str] | None = None) -> Response:
    headers = {**_HEADERS.get(problem.status, {}), **(headers or {})}
    return Response(problem.model_dump_json(), problem.status, headers, MEDIA_TYPE)


async def _handle(request: Request, error: Exception) -> Response:
    match error:
        case RequestValidationError(body=bytes()):
            return reply(
                Problem.of("invalid-request", "Send the body as JSON, with 'Content-Type: application/json'.")
            )
        case RequestValidationError():
            return reply(Problem.of("invalid-request", describe_faults(error.errors())))
        case HTTPException(status_code=404 | 405):
            code = "not-found" if error.status_code == 404 else "method-not-allowed"
            detail = (
                f"There is no route {request.method} {request.scope['path'][:200]!r}. /docs lists them all."
            )
            return reply(Problem.of(code, detail), error.headers)
        case HTTPException(status_code=413):
            detail = f"A JSON body may have {LARGEST_JSON_BYTES:,} bytes. Post files to /v1/files."
            return reply(Problem.of("too-large", detail))
        case HTTPException() | ClientDisconnect():
            return reply(Problem.of("bad-request", "The request's body could not be read. Send it again."))
        case RedisError() if is_full(error):
            return reply(
                Problem.of("disk-full", "Redis has no room on its disk or in its memory. Free some.")
            )
        case RedisError():
            return reply(Problem.of("not-ready", "Redis does not answer. Try again shortly."))
        case OSError():
            _log.error("A request failed", exc_info=error)
    return reply(Problem.from_error(error))


def install(app: FastAPI) -> None:
    # Only what falls through to `Exception` is also logged with its traceback.
    for kind in (
        InputError,
        RequestValidationError,
        HTTPException,
        ClientDisconnect,
        RedisError,
        OSError,
        Exception,
    ):
        app.add_exception_handler(kind, _handle)
