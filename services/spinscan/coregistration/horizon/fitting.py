"""Robust least squares between a photograph's edges and the skyline, for many starts at once.

Beside the rotation, the focal length and the position may give a little. Neither is ever known exactly, and
a fit that held them fixed would turn their errors into one of orientation.
"""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from spinscan.coregistration.horizon.edges import Edges
from spinscan.coregistration.horizon.skyline import Skyline
from spinscan.geometry.kernel import Doubles

_FOCAL_ERROR = 0.01
_POSITION_ERROR = 5.0
"""In metres: that of a satellite fix."""
_PATCH = 5.0
"""The width of a DEM's errors, in cells."""
_LAST_GATES = (4, 2, 1.5, 1, 1, 1)
_COLUMNS_ALIKE = 8
"""A DEM errs in patches, so this many columns count as one measurement."""
_GRADES = (1.0, 2.0, 4.0)
"""Distances in grains. A column scores for each that its edge comes within."""


@dataclass(frozen=True)
class Batch:
    def __getitem__(self, index: int | slice | list[int]) -> Self:
        return type(self)(*(getattr(self, field.name)[index] for field in fields(self)))


@dataclass(frozen=True)
class Poses(Batch):
    """R_map_camera (n, 3, 3), and (n, 4): a share of the focal length, and metres east, north and up."""

    rotation: Doubles
    slack: Doubles


@dataclass(frozen=True)
class Pairs(Batch):
    """For each pose and column, the edge that best suits the skyline. Angles are radians.

    `miss` is its distance above the skyline, and `jacobian` (n, columns, 7) how that changes with the pose.
    `incline` is the skyline's, and `turn` what the edge's adds to it. `crest` is east + i north, in metres.
    """

    miss: Doubles
    jacobian: Doubles
    weight: Doubles
    known: Doubles
    incline: Doubles
    turn: Doubles
    distance: Doubles
    error: Doubles
    crest: NDArray[np.complex128]

    def near(self, within: float) -> Doubles:
        return np.asarray(self.weight * np.exp(-0.5 * (self.miss / within) ** 2))

    def typical_distance(self, grain: float) -> float:
        """Of the matched skyline, as parallax weighs it."""
        return float(1 / np.average(1 / self.distance, weights=self.near(4 * grain) + 1e-12))

    def local_mean(self, values: Doubles, grain: float) -> Doubles:
        """Over the neighbouring columns whose edges are on the skyline."""
        weight = self.near(5 * grain)
        total, count = gaussian_filter1d([weight * values, weight], _COLUMNS_ALIKE)
        return np.asarray(total / (count + 1e-9))

    def scores(self, grain: float) -> Doubles:
        """From 0 to 1: half for running close to the skyline, half for following its small bends."""
        close = np.mean([self.near(grade * grain) for grade in _GRADES], axis=0)
        wobble = (self.miss - self.local_mean(self.miss, grain)) / grain
        return np.asarray((close + self.near(5 * grain) / (1 + (wobble / 0.7) ** 2)).mean(axis=-1) / 2)


def pair(edges: Edges, skyline: Skyline, poses: Poses, within: float) -> Pairs:
    count, (columns, few) = len(poses.rotation), edges.weights.shape
    zoomed = poses.rotation * np.column_stack([np.ones((count, 2)), 1 + poses.slack[:, 0]])[:, None]
    rays = zoomed @ edges.rays.reshape(-1, 3).T
    tangents = zoomed @ edges.tangents.reshape(-1, 3).T
    at = np.rint(np.arctan2(rays[:, 0], rays[:, 1]) / skyline.step).astype(int)
    rays += poses.slack[:, 1:, None] * (np.hypot(rays[:, 0], rays[:, 1]) / skyline.distance[at])[:, None]
    east, north, up = (rays / np.linalg.norm(rays, axis=1, keepdims=True)).transpose(1, 0, 2)

    steps, level = np.arctan2(east, north) / skyline.step, np.hypot(east, north)
    at = np.floor(steps).astype(int)
    elevation = skyline.elevation[at] + (steps - at) * (skyline.elevation[at + 1] - skyline.elevation[at])
    incline = np.arctan2(skyline.slope[at], level)
    miss = (np.arcsin(up) - elevation) * np.cos(incline)
    turn = np.arctan2(tangents[:, 2], tangents[:, 0] * north - tangents[:, 1] * east) - incline
    weight = edges.weights.ravel() * skyline.known[at] / (1 + (turn / 0.45) ** 4)
    best = (weight / (1 + (miss / within) ** 2) ** 2).reshape(count, columns, few).argmax(axis=2)
    chosen = np.arange(count)[:, None], best + few * np.arange(columns)
    east, north, up, level, at, incline, miss, turn, weight = (
        values[chosen] for values in (east, north, up, level, at, incline, miss, turn, weight)
    )

    ray, right = np.stack([east, north, up], -1), np.stack([north, -east, 0 * up], -1) / level[..., None]
    normal = np.cos(incline)[..., None] * np.cross(right, ray) - np.sin(incline)[..., None] * right
    axis, distance = poses.rotation[:, :, 2:], skyline.distance[at]
    by_pose = [np.cross(ray, normal), (normal @ axis) * (ray @ axis), normal * (level / distance)[..., None]]
    return Pairs(
        miss,
        np.concatenate(by_pose, axis=-1),
        weight,
        skyline.known[at],
        incline,
        turn,
        distance,
        skyline.error[at],
        (east + 1j * north) * distance / level,
    )


def _advance(poses: Poses, pairs: Pairs, weighted: Doubles, position_error: float) -> tuple[Poses, Doubles]:
    """One Gauss-Newton step, and its covariance. `weighted` is the misses' precision times the Jacobian."""
    stiffness = np.array([0.1] * 3 + [_FOCAL_ERROR] + [position_error] * 3) ** -2.0
    covariance = np.linalg.inv(weighted.mT @ pairs.jacobian + np.diag(stiffness))
    pull = np.vecmat(pairs.miss, weighted) + stiffness * np.pad(poses.slack, ((0, 0), (3, 0)))
    step = -np.matvec(covariance, pull)
    turned = Rotation.from_rotvec(step[:, :3]).as_matrix() @ poses.rotation
    return Poses(turned, poses.slack + step[:, 3:]), covariance


def _trust(pairs: Pairs, within: float, pixel: float) -> tuple[Doubles, Doubles]:
    """Each pair's robust weight, and for each pose (n, 1) the variance of the misses over that expected."""
    weight = pairs.weight / (1 + pairs.miss**2 / (within**2 + pairs.error**2)) ** 2 + 1e-9
    excess = np.average(pairs.miss**2 / (pairs.error**2 + pixel**2 / 2), 1, weight, keepdims=True)
    return weight, 2 * excess + 0.1


def fit(
    edges: Edges,
    skyline: Skyline,
    poses: Poses,
    gates: tuple[float, ...],
    position_error: float = _POSITION_ERROR,
) -> tuple[Poses, Pairs]:
    """One step for each of the narrowing `gates`, which are in grains."""
    for gate in gates:
        pairs = pair(edges, skyline, poses, gate * edges.grain)
        weight, excess = _trust(pairs, gate * edges.grain, edges.pixel)
        weight /= _COLUMNS_ALIKE * excess * (pairs.error**2 + edges.pixel**2 / 2)
        poses, _ = _advance(poses, pairs, pairs.jacobian * weight[..., None], position_error)
    return poses, pair(edges, skyline, poses, gates[-1] * edges.grain)


def polish(edges: Edges, skyline: Skyline, poses: Poses, cell: float) -> tuple[Poses, Doubles]:
    """Generalised least squares: crests that are close on the ground share their errors in the DEM.

    Also returns each rotation's standard error about its loosest axis, in degrees.
    """
    variances = []
    for gate in _LAST_GATES:
        pairs = pair(edges, skyline, poses, gate * edges.grain)
        weight, excess = _trust(pairs, gate * edges.grain, edges.pixel)
        alike = np.exp(-np.abs(pairs.crest[:, :, None] - pairs.crest[:, None]) / (_PATCH * cell))
        noise = alike * pairs.error[:, :, None] * pairs.error[:, None]
        own = (2 * edges.pixel**2 + 0.3 * pairs.error**2) / weight
        noise += own[:, None] * np.eye(own.shape[1])
        weighted = np.asarray(np.linalg.solve(noise * excess[..., None], pairs.jacobian), np.float64)
        poses, covariance = _advance(poses, pairs, weighted, _POSITION_ERROR)
        variances.append(np.linalg.eigvalsh(covariance[:, :3, :3])[:, -1])
    # A narrow gate hides the misses that it shuts out.
    return poses, np.degrees(np.sqrt(np.max(variances, axis=0)))
