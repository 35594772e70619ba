"""Numbers as people and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

_MISSING = re.compile(r"(?i)|-+|n/?a|null|none|\\N|#[A-Z/0]+[!?]?|-?nan\(\w*\)|-?1\.#(QNAN|IND|INF)0*")
_NUMBER = re.compile(r"([-+]?)(\d[\d.,' ]*|[.,]\d+)(?<![,' ])([eEdD][-+]?\d+)?", re.ASCII)
_GROUPED = {mark: re.compile(rf"[1-9]\d{{0,2}}([{mark}' ]\d{{3}})+") for mark in ".,"}
_OTHER = {".": ",", ",": "."}


@dataclass(frozen=True)
class Spelling:
    """A file's decimal `mark`, and whether it is known to group thousands with the other."""

    mark: str = "."
    groups: bool = False

    def value(self, cell: str) -> float | None:
        """NaN if the cell marks a missing value. None if it is no number, or could be two."""
        if self.mark == "." or "." not in cell:
            try:
                return None if "_" in cell else float(cell.replace(self.mark, "."))
            except ValueError:
                pass
        cell = _bare(cell)
        if _MISSING.fullmatch(cell):
            return math.nan
        if not (parts := _NUMBER.fullmatch(cell)):
            return None
        sign, digits, exponent = parts.groups("")
        mark = _evident_mark(digits)
        if not mark and _OTHER[self.mark] in digits and not self.groups:
            return None
        mark = mark or self.mark
        whole, _, fraction = digits.partition(mark)
        if whole and not (whole.isdigit() or _GROUPED[_OTHER[mark]].fullmatch(whole)):
            return None
        if fraction and not fraction.isdigit():
            return None
        return float(f"{sign}{re.sub(r'[^0-9]', '', whole)}.{fraction}e{exponent[1:] or 0}")


def is_number(cell: str) -> bool:
    """In any spelling. A missing value is not, but NaN and infinity are."""
    cell = _bare(cell)
    return not _MISSING.fullmatch(cell) and Spelling(groups=True).value(cell) is not None


def is_whole(cell: str) -> bool:
    return _bare(cell).lstrip("-").isdecimal()


def spelling_of(cells: Iterable[str]) -> Spelling:
    numbers = [parts[2] for cell in cells if (parts := _NUMBER.fullmatch(_bare(cell)))]
    evident = [mark for mark in map(_evident_mark, numbers) if mark]
    # With nothing else to go by, a mark between digits is a decimal one.
    marks = "".join(evident or numbers)
    mark = "," if marks.count(",") > marks.count(".") else "."
    other = _OTHER[mark]
    is_consistent = bool(evident) and other not in evident
    shows_groups = any(other in digits and _evident_mark(digits) == mark for digits in numbers)
    return Spelling(mark, is_consistent and shows_groups)


def _bare(cell: str) -> str:
    cell = unicodedata.normalize("NFKC", cell).replace("\u2212", "-").replace("\u2019", "'")
    cell = cell.strip().removeprefix("=").strip("\"' \u200b\ufeff")
    negative = re.fullmatch(r"\((\d.*)\)|(\d.*)-", cell)
    return f"-{negative[1] or negative[2]}" if negative else cell


def _evident_mark(digits: str) -> str | None:
    """The decimal mark, if the number allows only one. 1,234 allows both."""
    marks = [character for character in digits if character in _OTHER]
    if not marks:
        return None
    last = marks[-1]
    if marks.count(last) > 1:
        return _OTHER[last]
    return None if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits) else last
