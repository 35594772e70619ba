"""Key points: peaks and pits of the difference of Gaussians.

A rigid item keeps its size, so a point need not be extreme across scales too, only within its own.
"""

import numpy as np

from spinscan.ctsift.pyramid import Level
from spinscan.ctsift.scan import some_of
from spinscan.geometry.kernel import Doubles, Floats, Ints, kernel
from spinscan.geometry.threads import chunks, parallel_map

MAX_ELONGATION = 20.0
"""The ratio of principal curvatures beyond which a point lies on a plate or a tube, and could slide."""
_BLOCK = 48
_PER_BLOCK = 200
"""A quota for each block of voxels bounds the work, and dense clutter crowds out nothing far from it."""


@kernel
def _extrema(band: Floats, first: int, last: int, threshold: float, found: Ints) -> int:
    count, width = 0, band.shape[2] - 2
    likely = np.zeros(width, np.bool_)
    for k in range(first, last):
        for j in range(1, band.shape[1] - 1):
            here, left, right = band[k, j, 1:], band[k, j], band[k, j, 2:]
            up, down = band[k, j - 1, 1:], band[k, j + 1, 1:]
            front, back = band[k - 1, j, 1:], band[k + 1, j, 1:]
            for i in range(width):  # no branches, so that it vectorises
                most = max(max(max(left[i], right[i]), max(up[i], down[i])), max(front[i], back[i]))
                least = min(min(min(left[i], right[i]), min(up[i], down[i])), min(front[i], back[i]))
                peak, pit = here[i] >= most, here[i] <= least
                likely[i] = (peak & (here[i] > threshold)) | (pit & (here[i] < -threshold))
            for i in range(width):
                if likely[i] and count < len(found):
                    beaten = False
                    for n in range(27):
                        lead = (here[i] - band[k + n // 9 - 1, j + n // 3 % 3 - 1, i + n % 3]) * here[i]
                        beaten |= lead < 0 or (lead == 0 and n < 13)
                    if not beaten:
                        found[count, 0], found[count, 1], found[count, 2] = i + 1, j, k
                        count += 1
    return count


def _threshold(band: Floats) -> float:
    """Above the noise of the volume's quietest part, yet well below its strong structure."""
    sizes = np.abs(some_of(band, 20_000))
    quiet, strong = np.quantile(sizes, [0.2, 0.999])
    return float(max(min(12 * quiet, 0.1 * strong), 0.004 * strong, 1e-4 * sizes.max(), 1e-20))


def _derivatives(band: Floats, cells: Ints) -> tuple[Doubles, Doubles, Doubles]:
    """The value, gradient and Hessian at each voxel (i, j, k)."""
    flat, steps = band.ravel(), np.array([1, band.shape[2], band[0].size])
    at = (cells @ steps)[:, None]
    value, ahead, behind = flat[at].astype(np.float64), flat[at + steps], flat[at - steps]
    sums, gaps, centre = steps[:, None] + steps, steps[:, None] - steps, at[..., None]
    sums[np.diag_indices(3)] = 0
    hessian = (flat[centre + sums] + flat[centre - sums] - flat[centre + gaps] - flat[centre - gaps]) / 4
    hessian = hessian + (ahead + behind - 2 * value)[..., None] * np.eye(3)
    return value[:, 0], (ahead - behind).astype(np.float64) / 2, hessian


def find_keypoints(level: Level, elongation: float = MAX_ELONGATION) -> tuple[Doubles, Doubles]:
    """Positions (n, 3) in mm and the band's value at each, the strongest first."""
    band, threshold = level.band, _threshold(level.band)

    def in_slab(slab: slice) -> Ints:
        found = np.empty((band[slab].size // 16, 3), np.int32)
        return found[: _extrema(band, slab.start + 1, slab.stop + 1, threshold, found)].copy()

    cells = np.concatenate(parallel_map(in_slab, chunks(max(len(band) - 2, 0), 16)))
    values, gradients, hessians = _derivatives(band, cells)
    curvatures = np.linalg.eigvalsh(hessians * -np.sign(values)[:, None, None])
    kept = np.flatnonzero(curvatures[:, 0] * elongation > curvatures[:, 2])
    kept = kept[np.argsort(-np.abs(values[kept]), kind="stable")]

    blocks = (cells[kept] // _BLOCK) @ [1, 1 << 10, 1 << 20]
    by_block = np.argsort(blocks, kind="stable")
    places = np.arange(len(kept)) - np.searchsorted(blocks[by_block], blocks[by_block])
    kept = kept[np.sort(by_block[places < _PER_BLOCK])]

    offsets = -np.linalg.solve(hessians[kept], gradients[kept, :, None])[..., 0]
    return (cells[kept] + np.clip(offsets, -1, 1)) * level.voxel, values[kept]
