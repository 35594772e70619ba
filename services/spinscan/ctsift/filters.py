"""Separable blurring and resampling, as products with banded matrices.

Cut into small dense blocks, these run at the speed of BLAS and need no compiling.
"""

from collections.abc import Callable, Sequence

import numpy as np

from spinscan.geometry.kernel import Doubles, Floats
from spinscan.geometry.threads import chunks, parallel_map

_BLOCK = 16
_TAIL = 3.5


def _gaussian(offsets: Doubles, sigma: float) -> Doubles:
    weights: Doubles = np.exp(-0.5 * (offsets / sigma) ** 2) * (np.abs(offsets) <= _TAIL * sigma)
    return weights / weights.sum(axis=-1, keepdims=True)  # type: ignore[no-any-return]


def _catmull_rom(offsets: Doubles) -> Doubles:
    t = np.minimum(np.abs(offsets), 2)
    return np.where(t < 1, (1.5 * t - 2.5) * t * t + 1, ((2.5 - 0.5 * t) * t - 4) * t + 2)


def axis_weights(count: int, places: Doubles, sigma: float, *, extend: bool = True) -> Floats:
    """The matrix that reads `count` samples at `places` after a blur of `sigma`, all in samples.

    Beyond its ends the signal keeps its last value if `extend`, and is otherwise zero.
    """
    reach = int(_TAIL * sigma) + 3
    taps = np.floor(places).astype(int)[:, None] + np.arange(-reach, reach + 1)
    offsets = taps - places[:, None]
    if sigma > 0.7:
        weights = _gaussian(offsets, sigma)
    else:  # so narrow a Gaussian would leave steps between the samples
        shifts = np.linspace(-2.5, 2.5, 11)
        weights = _catmull_rom(offsets[..., None] + sigma * shifts) @ _gaussian(shifts, 1.0)
    if not extend:
        weights = weights * ((taps >= 0) & (taps < count))
    cells = np.arange(len(places))[:, None] * count + np.clip(taps, 0, count - 1)
    matrix = np.bincount(cells.ravel(), weights.ravel(), len(places) * count)
    return matrix.reshape(-1, count).astype(np.float32)


def _blocks(weights: Floats, size: int) -> list[tuple[slice, slice, Floats]]:
    """Runs of outputs, each with the inputs that it reads and its part of the matrix."""
    blocks = []
    for outputs in chunks(len(weights), size):
        read = np.flatnonzero(weights[outputs].any(axis=0))
        inputs = slice(read[0], read[-1] + 1) if len(read) else slice(0, 1)
        blocks.append((outputs, inputs, weights[outputs, inputs].copy()))
    return blocks


def separable(
    values: Floats, weights: Sequence[Floats], convert: Callable[[Floats], Floats] | None = None
) -> Floats:
    """Apply a matrix along each of i, j and k. `convert` sees the input first, a slice at a time."""
    along_i = [(outputs, inputs, part.T.copy()) for outputs, inputs, part in _blocks(weights[0], 2 * _BLOCK)]
    along_j = _blocks(weights[1], _BLOCK)
    width, height, depth = (len(matrix) for matrix in weights)
    slices = np.empty((len(values), height, width), np.float32)
    result = np.empty((depth, height * width), np.float32)

    def filter_slices(run: slice) -> None:
        given = values[run] if convert is None else convert(values[run])
        rows = np.empty((len(given), height, given.shape[2]), np.float32)
        for outputs, inputs, part in along_j:
            np.matmul(part, given[:, inputs], out=rows[:, outputs])
        flat, target = rows.reshape(-1, given.shape[2]), slices[run].reshape(-1, width)
        for outputs, inputs, part in along_i:
            np.matmul(flat[:, inputs], part, out=target[:, outputs])

    def filter_across(block: tuple[slice, slice, Floats]) -> None:
        outputs, inputs, part = block
        np.matmul(part, slices[inputs].reshape(-1, height * width), out=result[outputs])

    parallel_map(filter_slices, chunks(len(values), max(1, 130_000 // values[0].size)))
    parallel_map(filter_across, _blocks(weights[2], _BLOCK))
    return result.reshape(depth, height, width)
