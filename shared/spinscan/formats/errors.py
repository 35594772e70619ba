"""The ways in which a file can be unreadable. `named` puts the file's name in front."""

from collections.abc import Iterator
from contextlib import contextmanager

from spinscan.schemas.problems import InputError


@contextmanager
def named(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(error.code, f"{name}: {error.detail}") from None


def empty() -> InputError:
    return InputError("empty-file", "the file holds no valid points or triangles. Export it again.")


def truncated(cause: str) -> InputError:
    return InputError("truncated-file", f"the file is cut short: {cause}. Copy or export it again.")


def malformed(cause: str) -> InputError:
    return InputError(
        "malformed-file", f"{cause}. Check that the extension is right, or export the file again."
    )


def surplus() -> InputError:
    return malformed("the file holds more than its header declares")


def refuse_surplus(rest: bytes | memoryview) -> None:
    """Padding may follow a binary body (PCL fills whole pages with zeros), but more data may not."""
    if bytes(rest).strip(b"\0\r\n "):
        raise surplus()
