"""The ways in which a file can be unreadable. `named` puts the file's name in front."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from spinscan.schemas.limits import FILE_LIMITS
from spinscan.schemas.problems import InputError

_MENDS = {
    "points": "Split it, or save it as LAZ, which `detect` streams.",
    "streamed_points": "Split it into tiles.",
    "triangles": "Simplify it.",
    "voxels": "Crop it, or resample it to larger voxels.",
    "pixels": "Crop it or scale it down.",
    "unpacked_bytes": "Split it, or leave out what is not needed.",
}


@contextmanager
def named(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(error.code, f"{name}: {error.detail}") from None


@contextmanager
def decoding(what: str, *, quote: bool = True) -> Iterator[None]:
    """Around a library that has no one kind of error for a damaged file. `quote` passes its message on."""
    try:
        yield
    except (InputError, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in Rust is no Exception
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        if isinstance(error, EOFError):
            raise truncated(f"{what} ends early") from None
        cause = f" ({' '.join(str(error).split())[:120]})" if quote else ""
        raise malformed(f"{what} cannot be decoded{cause}") from None


def check_limit(limit: str, count: int) -> None:
    """`limit` names a field of `FILE_LIMITS`."""
    if count > (most := getattr(FILE_LIMITS, limit)):
        noun = limit.removeprefix("streamed_").replace("_", " ")
        raise InputError("too-large", f"it has {count:,} {noun}, and the limit is {most:,}. {_MENDS[limit]}")


def empty() -> InputError:
    return InputError("empty-file", "the file holds no valid points or triangles. Export it again.")


def truncated(cause: str) -> InputError:
    return InputError("truncated-file", f"the file is cut short: {cause}. Copy or export it again.")


def malformed(cause: str) -> InputError:
    return InputError(
        "malformed-file", f"{cause}. Check that the extension is right, or export the file again."
    )


def degrees() -> InputError:
    return InputError(
        "geographic-coordinates",
        "x and y are in degrees, which distort every shape. Reproject the file to a system in "
        "metres or feet, such as its UTM zone.",
    )


def surplus() -> InputError:
    return malformed("the file holds more than its header declares")


def refuse_surplus(rest: bytes | memoryview) -> None:
    """Padding may follow a binary body (PCL fills whole pages with zeros), but more data may not."""
    if bytes(rest).strip(b"\0\r\n "):
        raise surplus()
