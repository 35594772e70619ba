"""Which of a table's columns are x, y and z, and in what unit."""

import re
import unicodedata
from dataclasses import dataclass, replace
from itertools import pairwise

from spinscan.formats.errors import degrees
from spinscan.formats.table.cells import Spelling, is_number, is_whole
from spinscan.formats.table.dialect import Dialect, split
from spinscan.schemas.problems import InputError
from spinscan.schemas.units import Unit

_FILLER = r"(?:coord(?:inate)?s?|pos(?:ition)?|points?|pt|loc(?:ation)?|utm|world|field|value|axis|p)*"
# For each axis, its names from the surest to the least sure.
_AXES = [
    [re.compile(f"{_FILLER}(?:{name}){_FILLER}") for name in names]
    for names in (
        ("x|(?<=points)0", "east(?:ing)?s?|rechtswert", "e"),
        ("y|(?<=points)1", "north(?:ing)?s?|hochwert", "n"),
        ("z|(?<=points)2", "elev(?:ation)?|el|alt(?:itude)?", "height|h(?:oe|o)?he|level|rl|h"),
    )
]
_NORMALS = [[re.compile(f"n(?:ormals?)?{axis}")] for axis in "xyz"]
_UNITS: dict[str, Unit] = {
    **dict.fromkeys(("m", "meter", "meters", "metre", "metres"), "m"),
    **dict.fromkeys(("mm", "millimeters", "millimetres"), "mm"),
    **dict.fromkeys(("in", "inch", "inches"), "in"),
    **dict.fromkeys(("ft", "feet", "foot"), "ft"),
    **dict.fromkeys(("usft", "ftus"), "us-ft"),
    **dict.fromkeys(("um", "\u03bcm"), "um"),
    "cm": "cm",
}
_MOST_UNNAMED = 64  # columns
_EPOCH_SECONDS = 1e9
_ASK = "Give `columns`: those of x, y and z, counted from 1."


@dataclass(frozen=True)
class Columns:
    """`wanted` counts from 0: x, y and z, then perhaps a normal's. `units` are those of x, y and z."""

    wanted: list[int]
    units: list[Unit | None] | None = None
    notes: tuple[str, ...] = ()


def choose_columns(dialect: Dialect, stated: tuple[int, int, int] | None) -> Columns:
    headers = [_names(line, dialect) for line in dialect.preamble]
    if stated:
        if max(stated) > dialect.width:
            raise InputError("layout-needed", f"its rows have only {dialect.width} columns. {_ASK}")
        return _with_units(Columns([column - 1 for column in stated]), headers)
    _refuse_split_decimals(dialect, headers)
    for at in reversed(range(len(headers))):
        if named := _by_name(headers[at], dialect):
            return _with_units(named, headers[at:])
    return _by_content(dialect)


def _names(line: str, dialect: Dialect) -> list[tuple[str, Unit | None]]:
    """Each column's name in bare lower case, and the unit that it ends with."""
    line = unicodedata.normalize("NFKC", line).lower().lstrip("#/% ")
    line = re.sub(r"^(columns|fields)\s*:", "", line)
    if dialect.separator == " ":
        line = re.sub(r"(?<=\w) (?=[(\[]\w+[)\]])", "", line)
        choices = [split(line, " "), re.split(r"\s{2,}|\t|[,;]", line.strip())]
        cells = next((cells for cells in choices if len(cells) == dialect.width), choices[0])
    else:
        cells = max(split(line, dialect.separator), line.split() * (dialect.separator not in line), key=len)
    names = []
    for cell in cells:
        words = re.findall(r"[a-z0-9\u03bc]+", cell.replace("us-ft", "usft"))
        unit = _UNITS.get(words[-1]) if words else None
        names.append(("".join(words[:-1] if unit else words), unit))
    # R leaves the column of row names without a name.
    if len(names) == dialect.width - 1 and _counts_up(dialect, 0):
        names.insert(0, ("", None))
    return names


def _find(names: list[str], patterns: list[re.Pattern[str]]) -> list[int]:
    found = ([n for n, name in enumerate(names) if pattern.fullmatch(name)] for pattern in patterns)
    return next(filter(None, found), [])


def _by_name(header: list[tuple[str, Unit | None]], dialect: Dialect) -> Columns | None:
    names = [name for name, _ in header]
    found = [_find(names, patterns) for patterns in _AXES]
    if not (found[0] and found[1]):
        if all(_find(names, [re.compile(name)]) for name in ("lat(itude)?(deg)?", "lo?ng?(itude)?(deg)?")):
            raise degrees()
        return None
    # Spaces within names would shift the later ones, and so would a sentence around them.
    is_aligned = len(names) == dialect.width or dialect.separator != " "
    wanted = [column for columns in found for column in columns]
    if any(len(columns) != 1 for columns in found) or not (is_aligned or max(wanted) < 3):
        if not is_aligned and wanted == list(range(wanted[0], wanted[0] + 3)) and dialect.width == 3:
            return None
        raise InputError("layout-needed", f"its header does not name one column for each axis. {_ASK}")
    if max(wanted) >= dialect.width:
        raise InputError("layout-needed", f"its rows have fewer columns than its header. {_ASK}")
    normals = [column for patterns in _NORMALS for column in _find(names[: dialect.width], patterns)]
    return Columns(wanted + normals * (is_aligned and len(normals) == 3))


def _with_units(columns: Columns, headers: list[list[tuple[str, Unit | None]]]) -> Columns:
    """The units are in the names, or in a row below them."""
    for header in headers:
        units = [header[column][1] for column in columns.wanted[:3] if column < len(header)]
        if len(units) == 3 and all(units):
            return replace(columns, units=units)
    return columns


def _by_content(dialect: Dialect) -> Columns:
    def mostly_numbers(column: int) -> bool:
        return 2 * sum(is_number(row[column]) for row in dialect.rows) > len(dialect.rows)

    if dialect.width > _MOST_UNNAMED or any(line.lower().startswith("ncols") for line in dialect.preamble):
        raise InputError("layout-needed", f"it looks like a grid of values, not a list of points. {_ASK}")
    numeric = list(filter(mostly_numbers, range(dialect.width)))
    if len(numeric) < 3:
        raise InputError("layout-needed", f"it has no three columns of numbers. {_ASK}")
    if len(numeric) > 3:
        first, *others = numeric[:4]
        is_measured = all(not _is_whole(dialect, column) for column in others)
        is_time = (Spelling().value(dialect.rows[0][first]) or 0) > _EPOCH_SECONDS
        if is_time or (_counts_up(dialect, first) and (is_measured or _varies(dialect, others[0]))):
            del numeric[0]
        elif is_measured and _is_whole(dialect, first):
            raise InputError("layout-needed", f"its first column may be x or a point's number. {_ASK}")
    x, y, z = numeric[:3]
    note = f"No header names x, y and z, so they were taken from columns {x + 1}, {y + 1} and {z + 1}."
    return Columns([x, y, z], notes=(note,) if z > 2 else ())


def _is_whole(dialect: Dialect, column: int) -> bool:
    return all(is_whole(row[column]) for row in dialect.rows)


def _varies(dialect: Dialect, column: int) -> bool:
    """A grid's x counts up too, but along a row of one y."""
    return 2 * len({row[column] for row in dialect.rows}) > len(dialect.rows) > 2


def _counts_up(dialect: Dialect, column: int) -> bool:
    if len(dialect.rows) < 2 or not _is_whole(dialect, column):
        return False
    return all(a < b for a, b in pairwise(Spelling().value(row[column]) or 0 for row in dialect.rows))


def _refuse_split_decimals(dialect: Dialect, headers: list[list[tuple[str, Unit | None]]]) -> None:
    """Commas that are both decimal marks and separators cannot be told apart."""
    if dialect.separator != "," or dialect.width < 6 or not all(_is_whole(dialect, n) for n in range(6)):
        return
    has_fractions = any(re.match(r"0\d", row[n]) for row in dialect.rows for n in (1, 3, 5))
    if has_fractions or any(3 <= len(header) <= dialect.width - 3 for header in headers[-1:]):
        raise InputError(
            "malformed-file",
            "its commas seem to be both decimal marks and separators. Export it with semicolons between "
            "the columns, or with decimal points.",
        )
