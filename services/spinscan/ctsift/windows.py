"""The kernels that read the gradients around a key point, written so that their loops vectorise.

They work in float32, in the rows of one flat buffer: the compiler can then see that rows do not overlap.
"""

import functools

import numpy as np

from spinscan.geometry.kernel import Doubles, Floats, Ints, inner, kernel

CELLS, AZIMUTHS, ELEVATIONS = 8, 8, 4
"""A grid of 2 x 2 x 2 histograms, each with bins of 45 degrees."""
_ROW = 1040
_X, _Y, _Z, _GX, _GY, _GZ, _WEIGHT, _AZIMUTH, _ELEVATION, _BINS = (n * _ROW for n in range(10))
_0, _HALF, _1, _TINY = (np.float32(value) for value in (0, 0.5, 1, 1e-15))


@functools.cache
def ball(radius: float) -> Ints:
    """Offsets (3, n) of every second voxel in a ball, or of every fourth in a large one."""
    reach = int(radius + 1)
    offsets = np.indices((2 * reach + 1,) * 3).reshape(3, -1)[::-1] - reach
    on_lattice = (offsets % 2).sum(axis=0) % (2 if radius < 6 else 3) == 0
    window = np.ascontiguousarray(
        offsets[:, on_lattice & (np.linalg.norm(offsets, axis=0) < radius)], np.int32
    )
    assert window.shape[1] <= _ROW
    return window


@kernel
def _gather(
    densities: Floats, centre: Doubles, knee: float, window: Ints, radius: float, rows: Floats
) -> None:
    """Each voxel's place in the unit ball, its gradient's direction, and its weight.

    The weight levels off above `knee`, so that a dense neighbour does not drown a faint item.
    """
    depth, height, width = densities.shape
    ci, cj, ck, one = int(centre[0] + 0.5), int(centre[1] + 0.5), int(centre[2] + 0.5), np.uint64(1)
    for m in range(window.shape[1]):
        i, j, k = np.uint64(ci + window[0, m]), np.uint64(cj + window[1, m]), np.uint64(ck + window[2, m])
        if (
            i - one < np.uint64(width - 2)
            and j - one < np.uint64(height - 2)
            and k - one < np.uint64(depth - 2)
        ):
            rows[_GX + m] = densities[k, j, i + one] - densities[k, j, i - one]
            rows[_GY + m] = densities[k, j + one, i] - densities[k, j - one, i]
            rows[_GZ + m] = densities[k + one, j, i] - densities[k - one, j, i]
        else:
            rows[_GX + m] = rows[_GY + m] = rows[_GZ + m] = _0
    di, dj, dk = np.float32(ci - centre[0]), np.float32(cj - centre[1]), np.float32(ck - centre[2])
    shrink, per_knee = np.float32(1 / radius), np.float32(1 / knee)
    for m in range(window.shape[1]):
        x = (np.float32(window[0, m]) + di) * shrink
        y = (np.float32(window[1, m]) + dj) * shrink
        z = (np.float32(window[2, m]) + dk) * shrink
        gx, gy, gz = rows[_GX + m] * per_knee, rows[_GY + m] * per_knee, rows[_GZ + m] * per_knee
        size = np.sqrt(gx * gx + gy * gy + gz * gz + _TINY)
        rows[_X + m], rows[_Y + m], rows[_Z + m] = x, y, z
        rows[_GX + m], rows[_GY + m], rows[_GZ + m] = gx / size, gy / size, gz / size
        rows[_WEIGHT + m] = max(_1 - x * x - y * y - z * z, _0) * size / (size + _1)


@kernel
def sum_moments(
    densities: Floats, centres: Doubles, knees: Doubles, window: Ints, radius: float, moments: Doubles
) -> None:
    """The lower triangle of each window's structure tensor."""
    rows = np.empty(_AZIMUTH, np.float32)
    for n in range(len(centres)):
        _gather(densities, centres[n], knees[n], window, radius, rows)
        xx = xy = xz = yy = yz = zz = _0
        for m in range(window.shape[1]):
            weight = rows[_WEIGHT + m]
            x, y, z = weight * rows[_GX + m], weight * rows[_GY + m], weight * rows[_GZ + m]
            xx, yy, zz, xy, xz, yz = xx + x * x, yy + y * y, zz + z * z, xy + x * y, xz + x * z, yz + y * z
        moments[n, 0, 0], moments[n, 1, 1], moments[n, 2, 2] = xx, yy, zz
        moments[n, 1, 0], moments[n, 2, 0], moments[n, 2, 1] = xy, xz, yz


@inner
def _turn(frame: Floats, rows: Floats, first: int, count: int) -> None:
    a, b, c, d, e, f = frame[0, 0], frame[0, 1], frame[0, 2], frame[1, 0], frame[1, 1], frame[1, 2]
    g, h, i, part = frame[2, 0], frame[2, 1], frame[2, 2], rows[first:]
    for m in range(count):
        x, y, z = part[m], part[_ROW + m], part[2 * _ROW + m]
        part[m], part[_ROW + m] = a * x + b * y + c * z, d * x + e * y + f * z
        part[2 * _ROW + m] = g * x + h * y + i * z


@inner
def _tent(offset: np.float32) -> np.float32:
    return max(_1 - abs(offset), _0)


@inner
def _side(place: np.float32, upper: int) -> np.float32:
    """A voxel's share in the lower or the upper cell along one axis."""
    return min(max(_HALF + place * np.float32(2.8 * upper - 1.4), _0), _1)


@kernel
def sum_histograms(
    densities: Floats,
    centres: Doubles,
    knees: Doubles,
    frames: Floats,
    window: Ints,
    radius: float,
    histograms: Floats,
) -> None:
    """`histograms` is (n, cell, elevation, azimuth). Each voxel is shared among the nearest bins."""
    rows, count = np.empty(_BINS + AZIMUTHS * _ROW, np.float32), window.shape[1]
    shares = np.empty(count, np.float32)
    for n in range(len(centres)):
        _gather(densities, centres[n], knees[n], window, radius, rows)
        _turn(frames[n], rows, _X, count)
        _turn(frames[n], rows, _GX, count)
        for m in range(count):  # angles in bins, by approximations good to 4 degrees
            x, y, z = rows[_GX + m], rows[_GY + m], rows[_GZ + m]
            quarter = (y + y) / (abs(x) + abs(y) + _TINY)
            rows[_AZIMUTH + m] = quarter if x >= _0 else np.float32(4) - quarter
            rise = np.float32(1.5) + z * (np.float32(1.2) + np.float32(0.55) * z * z)
            rows[_ELEVATION + m] = min(max(rise, _0), np.float32(ELEVATIONS - 1))
        for azimuth in range(AZIMUTHS):
            own = rows[_BINS + azimuth * _ROW :]
            for m in range(count):
                offset = rows[_AZIMUTH + m] - np.float32(azimuth)
                own[m] = _tent(offset) + _tent(offset + np.float32(AZIMUTHS))
        for cell in range(CELLS):
            for m in range(count):
                across = _side(rows[_X + m], cell & 1) * _side(rows[_Y + m], cell >> 1 & 1)
                shares[m] = rows[_WEIGHT + m] * across * _side(rows[_Z + m], cell >> 2)
            for elevation in range(ELEVATIONS):
                a = b = c = d = e = f = g = h = _0
                for m in range(count):
                    share, at = shares[m] * _tent(rows[_ELEVATION + m] - np.float32(elevation)), _BINS + m
                    a, b = a + share * rows[at], b + share * rows[at + _ROW]
                    c, d = c + share * rows[at + 2 * _ROW], d + share * rows[at + 3 * _ROW]
                    e, f = e + share * rows[at + 4 * _ROW], f + share * rows[at + 5 * _ROW]
                    g, h = g + share * rows[at + 6 * _ROW], h + share * rows[at + 7 * _ROW]
                for azimuth, total in enumerate((a, b, c, d, e, f, g, h)):
                    histograms[n, cell, elevation, azimuth] = total
