"""A table's rows as numbers. polars parses the regular ones of a large file, and the rest go one by one."""

import math
import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from spinscan.formats.table.cells import Spelling, is_number, spelling_of
from spinscan.formats.table.dialect import Dialect, is_comment, split
from spinscan.schemas.problems import InputError

_LINE_FEED, _SPACE, _TAB, _POINT = b"\n \t."
_SUMMARY = re.compile(r"(?i)\W*(grand |sub)?(totals?|sum|mean|average)\b")
_PADDING = "\r\n\0\x1a\ufeff"


class Rows:
    """Reads blocks of lines in the file's order, and then has `notes` on what was odd."""

    def __init__(self, dialect: Dialect, wanted: list[int]) -> None:
        self._separator, self._width, self._wanted = dialect.separator, dialect.width, wanted
        self._spelling: Spelling = spelling_of(row[column] for row in dialect.rows for column in wanted)
        self._preamble = {line.strip(_PADDING) for line in dialect.preamble}
        self._lines = len(dialect.preamble)
        self._declared = [int(line) for line in dialect.preamble if _is_count(line)]
        self._count = 0
        self._ragged: Counter[int] = Counter()
        self._first_ragged = 0
        self._footer: list[tuple[int, str]] = []
        self._last_point = 0

    @property
    def notes(self) -> tuple[str, ...]:
        notes = []
        if self._declared and sum(self._declared) != self._count:
            notes.append(f"The file declares {sum(self._declared):,} points and holds {self._count:,}.")
        if self._ragged:
            notes.append(
                f"{self._ragged.total():,} rows do not have the {self._width} columns of the others, from "
                f"line {self._first_ragged:,} on. They were read from the left."
            )
        if self._footer:
            notes.append(f"Skipped {len(self._footer):,} lines of text, from line {self._footer[0][0]:,} on.")
        return tuple(notes)

    def read(self, block: bytes, *, in_bulk: bool) -> list[NDArray[np.float64]]:
        """The wanted columns."""
        columns, odd = self._in_bulk(block) if in_bulk else (None, None)
        if columns is None or odd is None:
            lines = block.removesuffix(b"\n").split(b"\n")
            columns, odd = list(np.empty((len(self._wanted), len(lines)))), dict(enumerate(lines))
        total = len(columns[0])
        if odd:
            columns = self._one_by_one(columns, odd.items())
        elif total:
            self._last_point = self._lines + total
        if self._footer and self._footer[0][0] < self._last_point:
            raise _bad_row(*self._footer[0], "is not a point")
        self._lines += total
        self._count += len(columns[0])
        return columns

    def _in_bulk(self, block: bytes) -> tuple[list[NDArray[np.float64]] | None, dict[int, bytes] | None]:
        """The columns, with a place for every line, and the lines whose places are still to be filled."""
        import polars

        text = np.frombuffer(block, np.uint8)
        head = block[:4096]
        if self._separator == " " and re.search(rb"\t|  |(?m:^ | \r?$)", head):
            block = (text := _single_spaced(text)).tobytes()
        is_quoted = b'"' in head
        if is_quoted and block.count(b'"') % 2:
            return None, None
        try:
            frame = polars.read_csv(
                block,
                has_header=False,
                separator=self._separator,
                quote_char='"' if is_quoted else None,
                schema={str(column): polars.Float64 for column in range(self._width)},
                columns=sorted(self._wanted),
                decimal_comma=self._spelling.mark == ",",
                ignore_errors=True,
                truncate_ragged_lines=True,
            )
        except (polars.exceptions.PolarsError, OSError):
            return None, None
        series = [frame[str(column)] for column in self._wanted]
        columns, separator = [one.to_numpy() for one in series], ord(self._separator)
        breaks, separators = _counts(text, _LINE_FEED, separator)
        if len(frame) != breaks + (text[-1] != _LINE_FEED):
            return None, None
        # Among decimal commas polars takes a point for one more, though it may group thousands.
        has_points = self._spelling.mark == "," and b"." in block
        is_whole = not any(one.null_count() for one in series)
        if is_whole and separators == len(frame) * (self._width - 1) and not has_points:
            return columns, {}
        starts = np.flatnonzero(np.r_[True, text[:-1] == _LINE_FEED])
        ends = np.r_[starts[1:], len(text)]
        odd = np.diff(np.searchsorted(np.flatnonzero(text == separator), ends), prepend=0) != self._width - 1
        for one in series:
            odd |= one.is_null().to_numpy()
        if has_points:
            odd[np.searchsorted(ends, np.flatnonzero(text == _POINT), "right")] = True
        return columns, {n: block[starts[n] : ends[n]] for n in np.flatnonzero(odd).tolist()}

    def _one_by_one(
        self, columns: list[NDArray[np.float64]], lines: Iterable[tuple[int, bytes]]
    ) -> list[NDArray[np.float64]]:
        table, is_point = np.stack(columns, axis=1), np.ones(len(columns[0]), bool)
        for index, line in lines:
            values = self._row(self._lines + index + 1, line.decode(errors="replace").strip(_PADDING))
            if values is None:
                is_point[index] = False
            else:
                table[index] = values
        if is_point.any():
            self._last_point = self._lines + int(np.flatnonzero(is_point)[-1]) + 1
        return list(table.compress(is_point, axis=0).T)

    def _row(self, number: int, line: str) -> list[float] | None:
        """None for a line that is not meant as a point."""
        if is_comment(line):
            return None
        cells = split(
            re.sub(r"\s(#\s|//).*", "", line) if "#" in line or "/" in line else line, self._separator
        )
        filled = [cell for cell in cells if cell.strip()]
        if len(filled) == 1 and _is_count(cells[0]):
            self._declared.append(int(cells[0]))
            return None
        if not filled or line in self._preamble:
            return None
        values = [self._spelling.value(cells[n]) if n < len(cells) else None for n in self._wanted]
        if _SUMMARY.match(line) or (None in values and not any(map(is_number, filled[:1] + filled[2:]))):
            self._footer.append((number, line))
            return None
        for column, value in zip(self._wanted[:3], values, strict=False):
            if value is None:
                raise _bad_row(number, line, _fault(cells, column))
        if len(cells) != self._width:
            self._check_ragged(number, line, cells)
        return [math.nan if value is None else value for value in values]

    def _check_ragged(self, number: int, line: str, cells: list[str]) -> None:
        """Cells may be missing or added at the end of a row. Any others would shift its coordinates."""
        last = max(self._wanted[:3])
        if not any(map(is_number, cells[min(self._width, len(cells) - 1) :])) and last == 2:
            return  # a label with spaces in it, or a separator at the end
        is_longer = len(cells) > self._width
        if (self._separator == " " and last > 2 and is_number(cells[-1])) or (
            self._separator == "," and is_longer and any(map(is_number, cells[self._width :]))
        ):
            raise _bad_row(number, line, f"has {len(cells)} columns, and the first rows have {self._width}")
        self._first_ragged = self._first_ragged or number
        self._ragged[len(cells)] += 1


def _is_count(text: str) -> bool:
    return bool(re.fullmatch(r"\s*[0-9]{1,12}\s*", text))


def _fault(cells: list[str], column: int) -> str:
    if column >= len(cells):
        return f"has no column {column + 1}"
    if is_number(cells[column]):
        return f"has {cells[column][:40]!r}, whose mark may be a decimal one or group thousands"
    return f"has {cells[column][:40]!r} where column {column + 1} needs a number"


def _bad_row(number: int, line: str, fault: str) -> InputError:
    return InputError("malformed-file", f"line {number:,} {fault}: {line[:80]!r}. Mend or remove it.")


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
