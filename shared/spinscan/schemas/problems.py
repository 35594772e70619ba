"""Errors that a user can mend, and the form that they take in the API."""

import errno
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel, Field

# Any other code is a fault in the request's content: 422.
_STATUS = {
    "bad-request": 400,
    "unauthorized": 401,
    "foreign-host": 403,
    "foreign-origin": 403,
    "not-found": 404,
    "unknown-file": 404,
    "unknown-job": 404,
    "unknown-library": 404,
    "unknown-model": 404,
    "method-not-allowed": 405,
    "file-in-use": 409,
    "no-result": 409,
    "too-large": 413,
    "form-upload": 415,
    "queue-full": 429,
    "internal-error": 500,
    "worker-crashed": 500,
    "not-ready": 503,
    "store-unavailable": 503,
    "time-limit": 504,
    "disk-full": 507,
    "memory-limit": 507,
}


class InputError(Exception):
    """Bad input. `code` is a stable slug; `detail` names the cause and the mend."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


def disk_full() -> InputError:
    return InputError("disk-full", "The server's disk is full. Delete files or free space, then try again.")


class Problem(BaseModel):
    """An error, as RFC 9457 lays it out."""

    type: str = Field(examples=["urn:spinscan:problem:unknown-library"])
    title: str = Field(examples=["Unknown library"])
    status: int = Field(examples=[404])
    detail: str = Field(
        description="The cause, and how to mend it.",
        examples=["There is no library 'prats'. Register a model to create it."],
    )
    code: str = Field(
        description="The last part of `type`: stable, for programs.", examples=["unknown-library"]
    )

    @classmethod
    def of(cls, code: str, detail: str) -> "Problem":
        title = code.replace("-", " ").capitalize()
        status = _STATUS.get(code, 422)
        return cls(type=f"urn:spinscan:problem:{code}", title=title, status=status, detail=detail, code=code)

    @classmethod
    def from_error(cls, error: Exception) -> "Problem":
        if isinstance(error, InputError):
            return cls.of(error.code, error.detail)
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return cls.from_error(disk_full())
        if isinstance(error, MemoryError):
            return cls.of("memory-limit", "The job needs more memory than there is. Send a smaller file.")
        return cls.of(
            "internal-error", f"Unexpected {type(error).__name__}. The server's log has the details."
        )


def describe_faults(faults: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's list of errors, as one line."""
    lines = (
        f"{'.'.join(map(str, fault['loc']))}: {fault['msg'].removeprefix('Value error, ')}"
        for fault in faults
    )
    return "; ".join(line.removeprefix(": ") for line in lines)
