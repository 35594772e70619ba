"""Numbers written as text."""

import json
import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from spinscan.formats.errors import malformed
from spinscan.formats.files import Data

BLOCK_BYTES = 2**24
POLARS_BYTES = 2**20  # less text is parsed sooner than polars is imported

# Whitespace separates the fields, so a comma can only be a decimal mark.
_ONE_A_LINE = bytes.maketrans(b" \t\r\v\f,", b"\n\n\n\n\n.")


def utf8_lines(data: Data) -> Data:
    """The text as UTF-8 with no byte-order mark, and with a line feed in every line ending."""
    if (encoding := json.detect_encoding(data[:4])) != "utf-8":
        data = str(data, encoding, "replace").encode()
    return data[:].replace(b"\r", b"\n") if re.match(rb"[^\r\n]*\r+[^\r\n]", data) else data


def line_blocks(data: Data, start: int = 0, size: int | None = None) -> Iterator[bytes]:
    """Whole lines, about `size` bytes at a time."""
    while start < len(data):
        end = data.find(b"\n", start + (size or BLOCK_BYTES)) + 1 or len(data)
        yield data[start:end]
        start = end


def parse_numbers(text: Data, start: int = 0) -> NDArray[np.float64]:
    """All the whitespace-separated numbers, at full precision whatever type a header gives them."""
    is_large = len(text) - start > POLARS_BYTES
    parts = [parse_block(block, is_large) for block in line_blocks(text, start)]
    return parts[0] if len(parts) == 1 else np.concatenate([np.empty(0), *parts])


def parse_block(text: bytes, is_large: bool) -> NDArray[np.float64]:
    column = text.translate(_ONE_A_LINE).lstrip()
    if is_large and column:
        import polars

        try:
            frame = polars.read_csv(column, has_header=False, schema={"": polars.Float64}, quote_char=None)
            return frame.to_series().drop_nulls().to_numpy()
        except (polars.exceptions.PolarsError, OSError):
            pass  # numpy knows more spellings, such as C's "nan(ind)"
    try:
        return np.fromstring(column, sep=" ") if column else np.empty(0)
    except ValueError:
        raise malformed("there is other text where numbers should be") from None


def open_end_notes(text: Data) -> tuple[str, ...]:
    """A missing last line break is the only trace of a cut inside the last number."""
    if text[-1:].isspace():
        return ()
    return ("The file does not end with a line break: check that it is complete.",)
