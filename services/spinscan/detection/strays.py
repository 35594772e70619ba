"""Returns with nothing near them: birds, dust, and the sensor's false alarms."""

import numpy as np

from spinscan.geometry.cells import Cells, cell_of, find_cell, label_cells
from spinscan.geometry.kernel import Flags, Floats, Ints, kernel
from spinscan.geometry.vectors import row

_COMPANY = 3


@kernel
def _mark(points: Floats, scale: float, cells: Cells, labels: Ints, stray: Flags) -> None:
    counts = np.zeros(len(cells.keys), np.int32)
    for label in labels:
        counts[label] += 1
    for i in range(len(points)):
        if counts[labels[i]] < _COMPANY:
            (x, y, z), total = cell_of(row(points, i), scale), 0
            for around in range(27):
                cell = find_cell(cells, x + around // 9 - 1, y + around // 3 % 3 - 1, z + around % 3 - 1)
                total += counts[cell] if cell >= 0 else 0
                if total >= _COMPANY:
                    break
            stray[i] = total < _COMPANY


def find_strays(points: Floats, size: float) -> Flags:
    """The points with fewer than two others in the 27 voxels of `size` around them."""
    stray = np.zeros(len(points), bool)
    _mark(points, 1 / size, *label_cells(points, size), stray)
    return stray
