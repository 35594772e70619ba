"""The edge of the scanned field, in a volume that was later padded or turned and filled up with air."""

import numpy as np
from scipy.special import expit

from spinscan.ctsift.pyramid import Level
from spinscan.ctsift.reference import Reference
from spinscan.geometry.kernel import Doubles, Flags
from spinscan.geometry.transforms import apply
from spinscan.geometry.voxels import values_at

_CELLS = 200_000
_TILT = 0.1
"""How far, in radians, a plane fitted to one item may be off."""


def _dividing_plane(points: Doubles, lacking: Flags, blur: float) -> tuple[Doubles, Doubles]:
    """A point and a normal toward the lacking side, by logistic regression."""
    centre = points[lacking].mean(axis=0)
    terms, weights = np.column_stack([(points - centre) / blur, np.ones(len(points))]), np.zeros(4)
    for _ in range(10):
        chances = expit(terms @ weights)
        curvature = (terms.T * (chances * (1 - chances))) @ terms + 0.2 * np.eye(4)
        weights += np.linalg.solve(curvature, terms.T @ (lacking - chances) - 0.2 * weights)
    steepness = np.linalg.norm(weights[:3]) + 1e-12
    return centre - weights[:3] * weights[3] * blur / steepness**2, weights[:3] / steepness


def beyond_the_field(level: Level, reference: Reference, rung: int, pose: Doubles, gain: float) -> Flags:
    """Which of the item's probes lie where the scan had ended.

    The item must stop at a plane, with nothing at all beyond it, and other material must stop there too.
    An item that is merely shorter does not pass.
    """
    probes = reference.rungs[rung].probes
    points, none = apply(pose, probes.points), np.zeros(len(probes.points), bool)
    shares = values_at(level.densities, points / level.voxel) / (gain * probes.densities + 1e-30)
    solid = (probes.densities > reference.material) & np.isfinite(shares)
    lacking = shares[solid] < 0.5
    if not 0.03 * len(lacking) < lacking.sum() < 0.5 * len(lacking):
        return none
    origin, normal = _dividing_plane(points[solid], lacking, level.blur)
    heights = (points - origin) @ normal
    if np.count_nonzero((heights[solid] > 0) != lacking) > 0.35 * lacking.sum():
        return none

    stride = max(round((level.densities.size / _CELLS) ** (1 / 3)), 1)
    filled = level.densities[::stride, ::stride, ::stride] > gain * reference.material
    cells = np.argwhere(filled)[:, ::-1] * (stride * level.voxel)
    rises = (cells - origin) @ normal
    beyond = rises > 2 * level.blur + _TILT * np.linalg.norm(cells - origin, axis=1)
    at_edge = apply(np.linalg.inv(pose), cells[np.abs(rises + level.blur) < 2 * level.blur])
    foreign = ~(values_at(reference.body, at_edge / reference.voxel) > 0.2 * reference.material)
    if beyond.sum() > 0.05 * len(at_edge) or foreign.sum() <= 0.2 * len(at_edge):
        return none
    outside: Flags = heights > -1.5 * level.blur
    return outside
