"""How a table's rows are split, and where they start, judged from its first lines."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from spinscan.formats.errors import empty, malformed
from spinscan.formats.table.cells import is_number, is_whole

_SEPARATORS = (";", "\t", "|", ",", " ")  # a space stands for any whitespace; earlier ones win a tie
# Not a spreadsheet's error value, such as #N/A.
_COMMENT = re.compile(r'\s*"?(#(?![A-Z/0]+[!?]|N/A)|//|%)')


@dataclass(frozen=True)
class Dialect:
    """`preamble` is the lines before the first row. `rows` are the first few that have `width` cells."""

    separator: str
    width: int
    preamble: list[str]
    rows: list[list[str]]


def split(line: str, separator: str) -> list[str]:
    if '"' in line:
        text = line.replace("\t", " ").strip() if separator == " " else line
        try:
            return next(csv.reader([text], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            pass  # a stray control character; the cells will show whether it matters
    return line.split() if separator == " " else line.split(separator)


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def sniff(lines: list[str]) -> Dialect:
    def rows_by(separator: str) -> dict[int, list[str]]:
        cut = ((n, split(line, separator)) for n, line in enumerate(lines) if not is_comment(line))
        return {n: cells for n, cells in cut if len(cells) >= 3 and sum(map(is_number, cells)) >= 3}

    def commonest_width(rows: dict[int, list[str]]) -> tuple[int, int]:
        return (Counter(map(len, rows.values())).most_common(1) or [(0, 0)])[0]

    candidates = {separator: rows_by(separator) for separator in _SEPARATORS}
    separator = max(candidates, key=lambda separator: commonest_width(candidates[separator])[1])
    if not (rows := candidates[separator]):
        if not any(re.match(r"\W*\d+\W+\d", line) for line in lines):
            raise empty()
        raise malformed("its first lines have no three numbers between spaces, tabs, commas or semicolons")
    width = commonest_width(rows)[0]
    regular = {n: cells for n, cells in rows.items() if len(cells) == width}
    first = min(n for n, cells in rows.items() if n in regular or all(map(is_number, cells[:3])))
    # A row with a fault is still a row, to be dropped or refused in the open.
    for n in range(first - 1, -1, -1):
        cells = [] if is_comment(lines[n]) else split(lines[n], separator)
        numbers = sum(map(is_number, cells))
        if numbers >= 2 and (len(cells) == width or numbers == len(cells)):
            first = n
        elif any(map(str.strip, cells)) and not (len(cells) == numbers == 1):
            break
    if first in regular and _numbers_the_columns(regular[first], list(regular.values())[1:]):
        del regular[first]
        first += 1
    return Dialect(separator, width, lines[:first], list(regular.values()))


def _numbers_the_columns(cells: list[str], others: list[list[str]]) -> bool:
    """pandas heads an array's columns 0, 1, 2."""
    names = [cell.strip() for cell in cells[not cells[0] :]]
    return names == list(map(str, range(len(names)))) and not any(
        is_whole(row[2]) for row in others or [cells]
    )
