"""A text cloud, from its bytes to its points."""

import numpy as np

from spinscan.formats.errors import check_limit, malformed
from spinscan.formats.files import Data
from spinscan.formats.gather import Screened, gather_cloud
from spinscan.formats.table.columns import choose_columns
from spinscan.formats.table.dialect import sniff
from spinscan.formats.table.rows import Rows
from spinscan.formats.text import POLARS_BYTES, line_blocks, utf8_lines
from spinscan.formats.types import PointCloud
from spinscan.schemas.units import METRES

_SAMPLE_BYTES = 2**16
_SAMPLE_LINES = 200


def read_table(data: Data, stated: tuple[int, int, int] | None = None) -> PointCloud | Screened:
    """`stated` are the columns of x, y and z, counted from 1."""
    data = utf8_lines(data)
    head = next(line_blocks(data, 0, _SAMPLE_BYTES), b"")
    if len(head) > 16 * _SAMPLE_BYTES or b"\0" in head.rstrip(b"\0"):
        raise malformed("the file is not rows of text")
    sample = head.split(b"\n")[:_SAMPLE_LINES]
    dialect = sniff([line.decode(errors="replace").rstrip("\r\0\x1a") for line in sample])
    columns = choose_columns(dialect, stated)

    rows, parts, count = Rows(dialect, columns.wanted), [], 0
    start = sum(len(line) + 1 for line in sample[: len(dialect.preamble)])
    for block in line_blocks(data, start):
        parts.append(rows.read(block, in_bulk=len(data) > POLARS_BYTES // 4))
        check_limit("points", count := count + len(parts[-1][0]))
    values = [np.concatenate(column) for column in zip(*parts, strict=True)]

    notes, unit = columns.notes + rows.notes, columns.units[0] if columns.units else None
    for axis, column, own in zip("xyz", values, columns.units or (), strict=False):
        if unit and own and own != unit:
            column *= METRES[own] / METRES[unit]
            notes += (f"{axis} was converted from {own} to {unit}, the unit of x.",)
    return gather_cloud(values[:3], values[3:], units=unit, notes=notes)
