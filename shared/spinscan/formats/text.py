"""Numbers written as text."""

import numpy as np
from numpy.typing import NDArray

from spinscan.formats.errors import malformed


def parse_numbers(text: bytes) -> NDArray[np.float64]:
    """All the whitespace-separated numbers, at full precision whatever type a header gives them."""
    if not text or text.isspace():
        return np.empty(0)
    try:
        # Whitespace separates the fields, so a comma can only be a decimal mark.
        return np.fromstring(text.replace(b",", b"."), sep=" ")
    except ValueError:
        raise malformed("there is other text where numbers should be") from None


def open_end_notes(text: bytes) -> tuple[str, ...]:
    """A missing last line break is the only trace of a cut inside the last number."""
    if text[-1:].isspace():
        return ()
    return ("The file does not end with a line break: check that it is complete.",)
