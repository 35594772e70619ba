"""The voxel-by-voxel comparison of a posed reference with the scene.

Clutter and streaks add to an item: they spoil some probes, but leave its own contrast there, and in place.
A look-alike has walls that are missing or displaced. The measures are chosen to tell these apart.
"""

from typing import NamedTuple

import numpy as np

from spinscan.ctsift.field_edge import beyond_the_field
from spinscan.ctsift.probes import REGIONS, Probes
from spinscan.ctsift.pyramid import Level
from spinscan.ctsift.reference import Reference
from spinscan.geometry.kernel import Doubles
from spinscan.geometry.transforms import apply
from spinscan.geometry.voxels import values_at

LEAST_SCANNED = 0.3


class Fit(NamedTuple):
    """Errors are relative to each probe's own contrast."""

    agreement: float
    median_error: float
    worst_region: float

    flat: float
    """The share of probes where the scene has next to no contrast."""
    missing: float
    worst_missing: float
    shift: float
    """The error that would go if each region could move by itself."""
    stretch: float
    """The error that would go if the item could change its size and proportions."""
    firmness: float
    """The resistance to the easiest slide or turn. A patch of a plate has none."""
    scanned: float
    gain: float
    l1: float
    lead: float = 1.0
    """In agreement, over the best other pose here that a flawless scan would tell from this one."""


def _scene_jets(level: Level, probes: Probes, pose: Doubles, step: float) -> Doubles:
    """The band's slopes and value at the posed probes, by the differences that gave the probes theirs."""
    places, steps = apply(pose, probes.points) / level.voxel, pose[:3, :3].T[:, None] * (step / level.voxel)
    slopes = (values_at(level.band, places + steps) - values_at(level.band, places - steps)).T
    return np.column_stack([slopes * level.blur / (2 * step), values_at(level.band, places)])


def _give(slopes: Doubles, residuals: Doubles, weights: Doubles) -> Doubles:
    """The damped least-squares step along the columns of `slopes`, for each row of `weights`."""
    weighted = weights[..., None, :] * slopes.T
    normal = weighted @ slopes
    damping = 0.02 * np.trace(normal, axis1=-2, axis2=-1)[..., None, None] / slopes.shape[1] + 1e-12
    step: Doubles = np.linalg.solve(
        normal + damping * np.eye(slopes.shape[1]), (weighted @ residuals)[..., None]
    )
    return step[..., 0]


def _deformations(arms: Doubles, own: Doubles, jets: Doubles, members: Doubles) -> tuple[float, float]:
    """`Fit.shift` and `Fit.stretch`. The band's value is fitted too: a change of contrast is not a move."""
    ours, slopes, residuals = (own**2).sum(axis=1), own[:, :3], own[:, 3] - jets[:, 3]
    weights = ours / (ours + ((own - jets) ** 2).sum(axis=1)) ** 2
    moves = _give(own, residuals, members * weights)[:, :3]
    shifts = np.sqrt((members * (moves @ slopes.T) ** 2) @ (1 / ours) / members.sum(axis=1))
    strains = (slopes[:, :, None] * arms[:, None]).reshape(-1, 9)
    strain = _give(np.column_stack([strains, own]), residuals, weights)[:9]
    return float(np.median(shifts)), float(np.sqrt(((strains @ strain) ** 2 / ours).mean()))


def _firmness(arms: Doubles, slopes: Doubles) -> float:
    directions = slopes / (np.linalg.norm(slopes, axis=1, keepdims=True) + 1e-30)
    motions = np.column_stack([np.cross(arms, directions), directions])
    return float(np.linalg.eigvalsh(motions.T @ motions / len(arms))[0])


def verify(level: Level, reference: Reference, rung: int, pose: Doubles, gain: float) -> Fit | None:
    """None if too little of the item lies within the scan."""
    _, probes, step = reference.rungs[rung]
    jets = _scene_jets(level, probes, pose, step) / gain
    scanned = np.isfinite(jets.sum(axis=1)) & ~beyond_the_field(level, reference, rung, pose, gain)
    if scanned.mean() < LEAST_SCANNED:
        return None
    jets, (points, own, own_densities, regions) = jets[scanned], (array[scanned] for array in probes)
    ours, theirs, shared = (own**2).sum(axis=1), (jets**2).sum(axis=1), (own * jets).sum(axis=1)
    alike = np.maximum(2 * shared / (ours + theirs), 0) ** 2
    members = (regions == np.arange(REGIONS)[:, None]).astype(np.float64)
    members = members[members.sum(axis=1) > 0.25 * len(scanned) / REGIONS]

    densities = values_at(level.densities, apply(pose, points) / level.voxel)
    solid = (own_densities >= min(reference.material, np.median(own_densities))).astype(np.float64)
    lacking = (densities < 0.6 * gain * own_densities) * solid

    arms = points - points.mean(axis=0)
    arms /= np.sqrt((arms**2).sum(axis=1).mean())
    shift, stretch = _deformations(arms, own, jets, members)
    return Fit(
        agreement=float(alike.mean()),
        median_error=float(np.median(np.sqrt(((own - jets) ** 2).sum(axis=1) / ours))),
        worst_region=(members @ alike / members.sum(axis=1)).min(),
        flat=float(np.mean(theirs < 0.16 * ours)),
        missing=float(lacking.sum() / solid.sum()),
        worst_missing=(members @ lacking / (members @ solid + 2)).max(),
        shift=shift,
        stretch=stretch,
        firmness=_firmness(arms, own[:, :3]),
        scanned=float(scanned.mean()),
        gain=gain,
        l1=float(np.abs(densities - own_densities) @ solid / (own_densities @ solid + 1e-30)),
    )
