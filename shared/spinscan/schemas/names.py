"""What things may be called."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def _check_printable(name: str) -> str:
    if _CONTROL.search(name):
        raise ValueError("a name may not hold control characters")
    return name


def _check_segment(name: str) -> str:
    # Such a name could not be one segment of a URL.
    if "/" in name or name in (".", ".."):
        raise ValueError("a name may not hold '/', or be '.' or '..'")
    return _check_printable(name)


Name = Annotated[str, Field(min_length=1, max_length=128), AfterValidator(_check_segment)]
FileName = Annotated[
    str,
    Field(min_length=1, max_length=255, description="Its extension gives the format.", examples=["scan.ply"]),
    AfterValidator(_check_printable),
]

EXAMPLE_FILE_ID = "5d1c0f6b9a7e4c32b8f0a1d27e6c4b93"
FileId = Annotated[str, Field(description="The `id` that an upload was given.", examples=[EXAMPLE_FILE_ID])]
