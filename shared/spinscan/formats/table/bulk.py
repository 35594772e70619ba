"""The regular rows of a large table, through polars."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spinscan.formats.table.dialect import Dialect

_LINE_FEED, _SPACE, _TAB, _POINT = b"\n \t."


@dataclass(frozen=True)
class Block:
    """The wanted `columns` have a place for every line. Those of the `odd` lines are still to be filled."""

    columns: list[NDArray[np.float64]]
    odd: dict[int, bytes]


def unparsed(block: bytes, wanted: list[int]) -> Block:
    lines = block.removesuffix(b"\n").split(b"\n")
    return Block(list(np.empty((len(wanted), len(lines)))), dict(enumerate(lines)))


def parse_bulk(original: bytes, wanted: list[int], dialect: Dialect, mark: str) -> Block:
    """`mark` is the decimal one."""
    import polars

    block, head, text = original, original[:4096], np.frombuffer(original, np.uint8)
    if dialect.separator == " " and re.search(rb"\t|  |(?m:^ | \r?$)", head):
        block = (text := _single_spaced(text)).tobytes()
    try:
        frame = polars.read_csv(
            block,
            has_header=False,
            separator=dialect.separator,
            quote_char='"' if b'"' in head else None,
            schema={str(column): polars.Float64 for column in range(dialect.width)},
            columns=sorted(wanted),
            decimal_comma=mark == ",",
            ignore_errors=True,
            truncate_ragged_lines=True,
        )
    except (polars.exceptions.PolarsError, OSError):
        return unparsed(original, wanted)
    series = [frame[str(column)] for column in wanted]
    columns, separator = [one.to_numpy() for one in series], ord(dialect.separator)
    breaks, separators = _counts(text, _LINE_FEED, separator)
    if len(frame) != breaks + (not block.endswith(b"\n")):  # a stray quote joins lines
        return unparsed(original, wanted)
    # Among decimal commas polars takes a point for one more, though it may group thousands.
    has_points = mark == "," and b"." in block
    is_whole = not any(one.null_count() for one in series)
    if is_whole and separators == len(frame) * (dialect.width - 1) and not has_points:
        return Block(columns, {})
    starts = np.flatnonzero(np.r_[True, text[:-1] == _LINE_FEED])
    ends = np.r_[starts[1:], len(text)]
    odd = np.diff(np.searchsorted(np.flatnonzero(text == separator), ends), prepend=0) != dialect.width - 1
    for one in series:
        odd |= one.is_null().to_numpy()
    if has_points:
        odd[np.searchsorted(ends, np.flatnonzero(text == _POINT), "right")] = True
    return Block(columns, {n: block[starts[n] : ends[n]] for n in np.flatnonzero(odd).tolist()})


def _counts(text: NDArray[np.uint8], *characters: int) -> list[int]:
    pieces = np.array_split(text, 1 + len(text) // 2**18)  # that fit the cache
    counts = [[np.count_nonzero(piece == character) for character in characters] for piece in pieces]
    return [int(total) for total in np.sum(counts, axis=0)]


def _single_spaced(text: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """With one space between cells, and none at the ends of lines."""
    is_gap = (text == _SPACE) | (text == _TAB)
    is_spare = is_gap & np.r_[text[1:] <= _SPACE, True]
    text = np.where(is_gap, np.uint8(_SPACE), text).compress(~is_spare)
    leads = (text == _SPACE) & np.r_[True, text[:-1] == _LINE_FEED][: len(text)]
    return text.compress(~leads) if leads.any() else text
