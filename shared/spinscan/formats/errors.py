"""The ways in which a file can be unreadable. `read.load` puts the file's name in front."""

from spinscan.schemas.problems import InputError


def truncated(cause: str) -> InputError:
    return InputError("truncated-file", f"the file is cut short: {cause}. Copy or export it again.")


def malformed(cause: str) -> InputError:
    return InputError(
        "malformed-file", f"{cause}. Check that the extension is right, or export the file again."
    )
