"""A text cloud, from its bytes to its points."""

import warnings
from functools import partial

import numpy as np
from numpy.typing import NDArray

from spinscan.formats.errors import check_limit, malformed
from spinscan.formats.files import Data
from spinscan.formats.gather import gather
from spinscan.formats.table.bulk import parse_bulk, unparsed
from spinscan.formats.table.columns import choose_columns
from spinscan.formats.table.dialect import sniff
from spinscan.formats.table.rows import Rows
from spinscan.formats.text import POLARS_BYTES, line_blocks, map_blocks, utf8_lines
from spinscan.formats.types import PointCloud
from spinscan.schemas.units import METRES

_SAMPLE_BYTES = 2**16
_SAMPLE_LINES = 200


def read_table(data: Data, stated: tuple[int, int, int] | None = None) -> PointCloud:
    """`stated` are the columns of x, y and z, counted from 1."""
    data = utf8_lines(data)
    head = data[next(line_blocks(data, 0, _SAMPLE_BYTES), slice(0))]
    if len(head) > 16 * _SAMPLE_BYTES or b"\0" in head.rstrip(b"\0"):
        raise malformed("the file is not rows of text")
    sample = head.split(b"\n")[:_SAMPLE_LINES]
    dialect = sniff([line.decode(errors="replace").rstrip("\r\0\x1a") for line in sample])
    columns = choose_columns(dialect, stated)

    rows, parts, count = Rows(dialect, columns.wanted), [], 0
    start = sum(len(line) + 1 for line in sample[: len(dialect.preamble)])
    parse = partial(unparsed, wanted=columns.wanted)
    if len(data) > POLARS_BYTES // 4:
        parse = partial(parse_bulk, wanted=columns.wanted, dialect=dialect, mark=rows.spelling.mark)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # polars's, of stray quotes
        for block in map_blocks(parse, data, start):
            parts.append(rows.complete(block))
            check_limit("points", count := count + len(parts[-1][0]))
    points = _stacked([part[:3] for part in parts], count)
    normals = _stacked([part[3:] for part in parts], count) if len(columns.wanted) > 3 else None

    notes, unit = columns.notes + rows.notes, columns.units[0] if columns.units else None
    for axis, column, own in zip("xyz", points.T, columns.units or (), strict=False):
        if unit and own and own != unit:
            column *= METRES[own] / METRES[unit]
            notes += (f"{axis} was converted from {own} to {unit}, the unit of x.",)
    return PointCloud(points, normals, units=unit, notes=notes)


def _stacked(parts: list[list[NDArray[np.float64]]], count: int) -> NDArray[np.float64]:
    vectors, end = np.empty((count, 3)), 0
    for columns in parts:
        start, end = end, end + len(columns[0])
        gather(columns, vectors[start:end])
    return vectors
