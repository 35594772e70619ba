"""Every error leaves as an RFC 9457 problem."""

from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from redis import RedisError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from spinscan.schemas.problems import InputError, Problem, describe_faults

MEDIA_TYPE = "application/problem+json"
_CONTENT = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {
        "description": "A fault in the request. `detail` names the cause and the mend.",
        "content": _CONTENT,
    },
    "5XX": {"description": "A fault in the server.", "content": _CONTENT},
}


def reply(problem: Problem, headers: Mapping[str, str] | None = None) -> Response:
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
        case HTTPException() | ClientDisconnect():
            return reply(Problem.of("bad-request", "The request's body could not be read. Send it again."))
        case RedisError():
            return reply(
                Problem.of("not-ready", "Redis does not answer. Try again shortly."), {"Retry-After": "1"}
            )
    return reply(Problem.from_error(error))


def install(app: FastAPI) -> None:
    # Only what falls through to `Exception` is also logged with its traceback.
    for kind in (InputError, RequestValidationError, HTTPException, ClientDisconnect, RedisError, Exception):
        app.add_exception_handler(kind, _handle)
