"""The ways in which a file can be unreadable. `read.load` puts the file's name in front."""

from spinscan.schemas.problems import InputError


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
