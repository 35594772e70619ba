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
    """Errors are relative to each probe's own contrast, and shifts are in blurs."""

    agreement: float
    low_error: float
    median_error: float
    high_error: float
    weak_region: float
    worst_region: float
    best_region: float
    calm_agreement: float
    """Among the probes that nothing strong disturbs."""
    disturbed: float
    flat: float
    """The share of probes where the scene has next to no contrast."""
    faintest_region: float
    uneven: float
    missing: float
    worst_missing: float
    median_shift: float
    """How far regions would move if each could go its own way."""
    high_shift: float
    median_change: float
    high_change: float
    strain_change: float
    stretch: float
    """How far the probes would move if the item could change its size and proportions."""
    firmness: float
    """The resistance to the easiest slide or turn. A patch of a plate has none."""
    detail: float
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


def _firmness(arms: Doubles, slopes: Doubles) -> float:
    directions = slopes / (np.linalg.norm(slopes, axis=1, keepdims=True) + 1e-30)
    motions = np.column_stack([np.cross(arms, directions), directions])
    return float(np.linalg.eigvalsh(motions.T @ motions / len(arms))[0])


def verify(level: Level, reference: Reference, rung: int, pose: Doubles, gain: float) -> Fit | None:
    """None if too little of the item lies within the scan."""
    _, probes, (detail, step) = reference.rungs[rung]
    jets = _scene_jets(level, probes, pose, step) / gain
    scanned = np.isfinite(jets.sum(axis=1)) & ~beyond_the_field(level, reference, rung, pose, gain)
    if scanned.mean() < LEAST_SCANNED:
        return None
    jets, (points, own, own_densities, regions) = jets[scanned], (array[scanned] for array in probes)
    ours, theirs, shared = (own**2).sum(axis=1), (jets**2).sum(axis=1), (own * jets).sum(axis=1)
    alike = np.maximum(2 * shared / (ours + theirs), 0) ** 2
    errors = np.sqrt(np.maximum(ours + theirs - 2 * shared, 0) / ours)
    calm = theirs < 1.7 * ours

    members = (regions == np.arange(REGIONS)[:, None]).astype(np.float64)
    members = members[members.sum(axis=1) > 0.25 * len(scanned) / REGIONS]
    agreements = members @ alike / members.sum(axis=1)
    contrasts = (members @ (np.clip(shared / ours, -0.5, 2.5)) + 4) / (members.sum(axis=1) + 4)

    densities = values_at(level.densities, apply(pose, points) / level.voxel)
    solid = (own_densities >= min(reference.material, np.median(own_densities))).astype(np.float64)
    lacking = (densities < 0.6 * gain * own_densities) * solid

    arms = points - points.mean(axis=0)
    arms /= np.sqrt((arms**2).sum(axis=1).mean())
    slopes, residuals, weights = own[:, :3], own[:, 3] - jets[:, 3], 1 / (ours * (1 + errors**2) ** 2)
    # The band's own value is a column too, so that a change of contrast is not taken for a move.
    moves = _give(own, residuals, members * weights)[:, :3]
    shifts = np.linalg.norm(moves, axis=1)
    changes = np.sqrt((members * (moves @ slopes.T) ** 2) @ (1 / ours) / members.sum(axis=1))
    strains = (slopes[:, :, None] * arms[:, None]).reshape(-1, 9)
    strain = _give(np.column_stack([strains, own]), residuals, weights)[:9].reshape(3, 3)

    low_error, median_error, high_error = np.quantile(errors, [0.2, 0.5, 0.8])
    median_shift, high_shift = np.quantile(shifts, [0.5, 0.9])
    return Fit(
        agreement=float(alike.mean()),
        low_error=low_error,
        median_error=median_error,
        high_error=high_error,
        weak_region=float(np.quantile(agreements, 0.25)),
        worst_region=agreements.min(),
        best_region=float(np.quantile(agreements, 0.85)),
        calm_agreement=float(alike @ calm / (calm.sum() + 1)),
        disturbed=float(1 - calm.mean()),
        flat=float(np.mean(theirs < 0.16 * ours)),
        faintest_region=contrasts.min(),
        uneven=float(contrasts.std()),
        missing=float(lacking.sum() / solid.sum()),
        worst_missing=(members @ lacking / (members @ solid + 2)).max(),
        median_shift=median_shift,
        median_change=np.median(changes),
        high_change=np.quantile(changes, 0.9),
        strain_change=np.sqrt(((strains @ strain.ravel()) ** 2 / ours).mean()),
        high_shift=high_shift,
        stretch=float(np.sqrt(((arms @ strain.T) ** 2).sum(axis=1).mean())),
        firmness=_firmness(arms, slopes),
        detail=float(detail * scanned.mean()),
        scanned=float(scanned.mean()),
        gain=gain,
        l1=float(np.abs(densities - own_densities) @ solid / (own_densities @ solid + 1e-30)),
    )
