"""Lines of whitespace-separated words, split with array operations: OBJ, OFF and text STL."""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from spinscan.formats.errors import malformed
from spinscan.formats.files import Data
from spinscan.formats.text import BLOCK_BYTES, POLARS_BYTES, line_blocks, parse_block
from spinscan.schemas.problems import InputError

_SPACE, _LINE_FEED, _SLASH = b" \n/"


class Lines:
    """A block of lines, less their `#` comments. `firsts` and `counts` give each line's words."""

    def __init__(self, block: bytes, lines_before: int, is_large: bool) -> None:
        self._block = (re.sub(rb"#[^\n]*", b"", block) if b"#" in block else block).removesuffix(
            b"\n"
        ) + b"\n"
        self._before, self._is_large = lines_before, is_large
        self._text = np.frombuffer(self._block, np.uint8)
        self._ends = np.flatnonzero(self._text == _LINE_FEED) + 1
        self._words = _starts(self._text > _SPACE)
        lasts = np.searchsorted(self._words, self._ends)
        self.counts = np.diff(lasts, prepend=0)
        self.firsts = lasts - self.counts

    def starting_with(self, keyword: bytes) -> NDArray[np.bool_]:
        found: NDArray[np.bool_] = self.counts > 0
        if found.any():
            places = self._words.take(self.firsts, mode="clip")
            for offset, letter in enumerate(keyword):
                found &= self._text.take(places + offset, mode="clip") == letter
            found &= self._text.take(places + len(keyword), mode="clip") <= _SPACE
        return found

    def numbers(self, chosen: NDArray[np.bool_], keyword: bytes = b"") -> NDArray[np.float64]:
        """A number for each word of the chosen lines but their keyword. Of "1/2/3" that is the first."""
        if not chosen.any():
            return np.empty(0)
        text = self._text.copy()
        for offset in range(len(keyword)):
            text[self._words[self.firsts[chosen]] + offset] = _SPACE
        if not chosen.all():
            text = text[np.repeat(chosen, np.diff(self._ends, prepend=0))]
        leading: slice | NDArray[np.bool_] = slice(None)
        if b"/" in self._block:
            leading = text[_starts((text > _SPACE) & (text != _SLASH)) - 1] != _SLASH
        try:
            numbers = parse_block(text.tobytes().replace(b"/", b" "), self._is_large)[leading]
            if len(numbers) == (self.counts[chosen] - bool(keyword)).sum():
                return numbers
        except (InputError, IndexError):
            pass
        raise self._find_fault(chosen, keyword)

    def require(self, sound: NDArray[np.bool_]) -> None:
        if not sound.all():
            raise self._fault(int(sound.argmin()))

    def _find_fault(self, chosen: NDArray[np.bool_], keyword: bytes) -> InputError:
        for index in np.flatnonzero(chosen).tolist():
            try:
                for word in self._line(index).replace(b",", b".").split()[bool(keyword) :]:
                    head, *rest = word.split(b"/")
                    [float(part) for part in (head, *filter(None, rest))]
            except ValueError:
                return self._fault(index)
        return malformed("there is other text where numbers should be")

    def _line(self, index: int) -> bytes:
        return self._block[self._ends[index - 1] if index else 0 : self._ends[index]].strip()

    def _fault(self, index: int) -> InputError:
        shown = self._line(index)[:80].decode(errors="replace")
        return malformed(f"line {self._before + index + 1:,} is cut short or wrong: {shown!r}")


def blocks_of_lines(data: Data, start: int = 0) -> Iterator[Lines]:
    before = data[:start].count(b"\n")
    for block in line_blocks(data, start, BLOCK_BYTES):
        yield (lines := Lines(data[block], before, len(data) > POLARS_BYTES))
        before += len(lines.counts)


def leading_vectors(numbers: NDArray[np.float64], counts: NDArray[np.int64]) -> NDArray[np.float64]:
    """The first three numbers of each row, of rows that have `counts` of them."""
    if len(numbers) == 3 * len(counts):
        return numbers.reshape(-1, 3)
    return numbers[(np.cumsum(counts) - counts)[:, None] + np.arange(3)]


def _starts(is_word: NDArray[np.bool_]) -> NDArray[np.intp]:
    begins = is_word.copy()
    np.greater(is_word[1:], is_word[:-1], out=begins[1:])
    return np.flatnonzero(begins)
