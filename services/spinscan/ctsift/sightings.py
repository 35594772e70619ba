"""Verified poses, and the contest between those that claim the same material."""

from typing import NamedTuple

import numpy as np

from spinscan.ctsift.matching import inliers
from spinscan.ctsift.reference import Reference
from spinscan.ctsift.scene import Scene
from spinscan.ctsift.search import find_poses
from spinscan.ctsift.verification import Fit, verify
from spinscan.geometry.kernel import Doubles
from spinscan.geometry.transforms import apply
from spinscan.geometry.voxels import values_at

_SYMMETRIC = 0.08
"""The relative change in density below which a motion leaves an item looking the same."""
_SAME_INSTANCE = 0.5
_SAME_OBJECT = 0.8
"""Two references are rivals if each covers this much of the other. A part and its assembly are not."""


class Sighting(NamedTuple):
    """`pose` takes the reference's grid to the scene's. `rung` is where it was verified."""

    name: str
    reference: Reference
    rung: int
    pose: Doubles
    fit: Fit
    inliers: int


def _covered(sighting: Sighting, other: Sighting) -> float:
    """The share of one's material that the other claims too."""
    probes, body = sighting.reference.rungs[min(sighting.reference.rungs)].probes, other.reference.body
    densities = probes.densities[:400]
    points = probes.points[:400][densities >= np.median(densities)]
    cells = np.rint(apply(np.linalg.solve(other.pose, sighting.pose), points) / other.reference.voxel)
    inside = cells[((cells >= 0) & (cells < body.shape[::-1])).all(axis=1)].astype(int)
    return int(np.count_nonzero(body[tuple(inside.T[::-1])] > other.reference.material)) / len(points)


def are_rivals(one: Sighting, other: Sighting) -> bool:
    if one.name == other.name:
        return _covered(one, other) > _SAME_INSTANCE
    return _covered(one, other) > _SAME_OBJECT and _covered(other, one) > _SAME_OBJECT


def _is_symmetry(reference: Reference, rung: int, motion: Doubles) -> bool:
    points = reference.rungs[rung].probes.points
    here, there = (values_at(reference.body, at / reference.voxel) for at in (points, apply(motion, points)))
    return bool(np.abs(np.nan_to_num(here) - np.nan_to_num(there)).sum() < _SYMMETRIC * np.nansum(here))


def sight(scene: Scene, name: str, reference: Reference, finest: int) -> list[Sighting]:
    """The best pose of the reference at each place where it might be."""
    rungs = {number: rung for number, rung in reference.rungs.items() if number >= finest}
    found, matches = find_poses(rungs, reference.diameter, reference.look_alikes, scene.levels, scene.keys)
    kept: list[Sighting] = []
    for pose, gain in zip(found.poses, found.gains, strict=True):
        if fit := verify(scene.levels[finest], reference, finest, pose, float(gain)):
            sighting = Sighting(name, reference, finest, pose, fit, int(inliers(matches, pose).sum()))
            place = next((n for n, better in enumerate(kept) if are_rivals(sighting, better)), None)
            if place is None:
                kept.append(sighting)
            elif not _is_symmetry(reference, finest, np.linalg.inv(kept[place].pose) @ pose):
                better = kept[place].fit
                lead = min(better.lead, better.agreement - fit.agreement)
                kept[place] = kept[place]._replace(fit=better._replace(lead=lead))
    return kept
