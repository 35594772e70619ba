"""A sparse voxel grid: a hash table from cell to a running number."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spinscan.geometry.kernel import Floats, Ints, inner, kernel
from spinscan.geometry.vectors import Vector, add, put, row, times


class Cells(NamedTuple):
    slots: Ints
    keys: NDArray[np.int64]


def empty_cells(capacity: int) -> Cells:
    slots = np.full(1 << (capacity * 3 // 2 + 1).bit_length(), -1, np.int32)
    return Cells(slots, np.empty(capacity, np.int64))


@inner
def cell_of(p: Vector, scale: float) -> tuple[int, int, int]:
    return math.floor(p[0] * scale), math.floor(p[1] * scale), math.floor(p[2] * scale)


@inner
def key_of(x: int, y: int, z: int) -> int:
    return (x << 42) + (y << 21) + z


@inner
def slot_of(cells: Cells, key: int) -> int:
    """The slot that holds `key`, or else the empty one where it belongs."""
    mask = len(cells.slots) - 1
    slot = ((key ^ (key >> 29)) * 0x2545F4914F6CDD1D >> 36) & mask
    while cells.slots[slot] >= 0 and cells.keys[cells.slots[slot]] != key:
        slot = (slot + 1) & mask
    return slot


@inner
def find_cell(cells: Cells, x: int, y: int, z: int) -> int:
    """The number of a cell, or -1 if it is empty."""
    return int(cells.slots[slot_of(cells, key_of(x, y, z))])


@kernel
def _label(points: Floats, scale: float, cells: Cells, labels: Ints) -> int:
    count = 0
    for i in range(len(points)):
        x, y, z = cell_of(row(points, i), scale)
        key = key_of(x, y, z)
        slot = slot_of(cells, key)
        if cells.slots[slot] < 0:
            cells.slots[slot], cells.keys[count] = count, key
            count += 1
        labels[i] = cells.slots[slot]
    return count


def label_cells(points: Floats, size: float) -> tuple[Cells, Ints]:
    """The occupied cells of a grid, and the number of each point's cell."""
    cells, labels = empty_cells(len(points)), np.empty(len(points), np.int32)
    count = _label(points, 1.0 / size, cells, labels)
    return Cells(cells.slots, cells.keys[:count]), labels


@kernel
def _group(labels: Ints, starts: Ints, order: Ints) -> None:
    for label in labels:
        starts[label + 2] += 1
    for i in range(2, len(starts)):
        starts[i] += starts[i - 1]
    for i in range(len(labels)):
        order[starts[labels[i] + 1]] = i
        starts[labels[i] + 1] += 1


def group_by(labels: Ints, count: int) -> tuple[Ints, Ints]:
    """`starts, order`, such that `order[starts[k]:starts[k + 1]]` are the items labelled `k`."""
    starts, order = np.zeros(count + 2, np.int32), np.empty(len(labels), np.int32)
    _group(labels, starts, order)
    return starts[:-1], order


@kernel
def _average(points: Floats, labels: Ints, means: Floats, counts: Ints) -> None:
    for i in range(len(points)):
        # A running mean: a float32 sum would lose digits far from the origin.
        label = labels[i]
        counts[label] += 1
        share = 1.0 / counts[label]
        put(means, label, add(times(row(means, label), 1 - share), times(row(points, i), share)))


def cell_means(points: Floats, labels: Ints, count: int) -> Floats:
    means = np.zeros((count, 3), np.float32)
    _average(points, labels, means, np.zeros(count, np.int32))
    return means


def voxel_means(points: Floats, size: float) -> Floats:
    """The centroid of the points in each occupied voxel."""
    cells, labels = label_cells(points, size)
    return cell_means(points, labels, len(cells.keys))
