"""A table's rows one by one: those that are few, or odd in some way."""

import math
import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from spinscan.formats.table.bulk import Block
from spinscan.formats.table.cells import is_number, spelling_of
from spinscan.formats.table.dialect import Dialect, is_comment, split
from spinscan.schemas.problems import InputError

_SUMMARY = re.compile(r"(?i)\W*(grand |sub)?(totals?|sum|mean|average)\b")
_PADDING = "\r\n\0\x1a\ufeff"


class Rows:
    """Takes blocks of lines in the file's order, and then has `notes` on what was odd."""

    def __init__(self, dialect: Dialect, wanted: list[int]) -> None:
        self._separator, self._width, self._wanted = dialect.separator, dialect.width, wanted
        self.spelling = spelling_of(row[column] for row in dialect.rows for column in wanted)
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

    def complete(self, block: Block) -> list[NDArray[np.float64]]:
        """The wanted columns, less the lines that are no points."""
        columns, total = block.columns, len(block.columns[0])
        if block.odd:
            columns = self._one_by_one(columns, block.odd.items())
        elif total:
            self._last_point = self._lines + total
        if self._footer and self._footer[0][0] < self._last_point:
            raise _bad_row(*self._footer[0], "is not a point")
        self._lines += total
        self._count += len(columns[0])
        return columns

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
        values = [self.spelling.value(cells[n]) if n < len(cells) else None for n in self._wanted]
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
