"""Numbers written as text."""

import json
import re
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from spinscan.formats.errors import malformed
from spinscan.formats.files import Data
from spinscan.formats.gather import THREADS

_Parsed = TypeVar("_Parsed")

BLOCK_BYTES = 2**22
POLARS_BYTES = 2**20  # less text is parsed sooner than polars is imported

# Whitespace separates the fields, so a comma can only be a decimal mark.
_ONE_A_LINE = bytes.maketrans(b" \t\r\v\f,", b"\n\n\n\n\n.")


def utf8_lines(data: Data) -> Data:
    """The text as UTF-8 with no byte-order mark, and with a line feed in every line ending."""
    if (encoding := json.detect_encoding(data[:4])) != "utf-8":
        data = str(data, encoding, "replace").encode()
    return data[:].replace(b"\r", b"\n") if re.match(rb"[^\r\n]*\r+[^\r\n]", data) else data


def line_blocks(data: Data, start: int, size: int) -> Iterator[slice]:
    """Whole lines, about `size` bytes at a time."""
    while start < len(data):
        end = data.find(b"\n", start + size) + 1 or len(data)
        yield slice(start, end)
        start = end


def map_blocks(parse: Callable[[bytes], _Parsed], data: Data, start: int) -> Iterator[_Parsed]:
    """`parse` on each block of lines from `start` on, in order, with a few under way at a time."""
    waiting: deque[Future[_Parsed]] = deque()
    with ThreadPoolExecutor(THREADS) as pool:
        for block in line_blocks(data, start, BLOCK_BYTES):
            waiting.append(pool.submit(parse, data[block]))
            if len(waiting) > THREADS:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


def parse_numbers(text: Data, start: int = 0) -> NDArray[np.float64]:
    """All the whitespace-separated numbers, at full precision whatever type a header gives them."""
    if len(text) - start <= POLARS_BYTES:
        return parse_block(text[start:], is_large=False)
    return np.concatenate(list(map_blocks(partial(parse_block, is_large=True), text, start)))


def parse_block(text: bytes, is_large: bool) -> NDArray[np.float64]:
    first = re.match(rb"[^\s,]+( [^\s,]+){2,63}(?=\r?\n)", text)
    # Lines of one width, as a cloud's are, need not be split first.
    if is_large and first and (numbers := _with_polars(text, first[0].count(b" ") + 1)) is not None:
        return numbers
    column = text.translate(_ONE_A_LINE).lstrip()
    if is_large and column and (numbers := _with_polars(column, 1)) is not None:
        return numbers
    try:
        # numpy knows more spellings, such as C's "nan(ind)".
        return np.fromstring(column, sep=" ") if column else np.empty(0)
    except ValueError:
        raise malformed("there is other text where numbers should be") from None


def _with_polars(text: bytes, width: int) -> NDArray[np.float64] | None:
    import polars

    schema = {str(column): polars.Float64 for column in range(width)}
    try:
        frame = polars.read_csv(text, has_header=False, separator=" ", schema=schema, quote_char=None)
    except (polars.exceptions.PolarsError, OSError):
        return None
    if width == 1:
        return frame.to_series().drop_nulls().to_numpy()
    return None if any(column.null_count() for column in frame) else frame.to_numpy(order="c").ravel()


def open_end_notes(text: Data) -> tuple[str, ...]:
    """A missing last line break is the only trace of a cut inside the last number."""
    if text[-1:].isspace():
        return ()
    return ("The file does not end with a line break: check that it is complete.",)
