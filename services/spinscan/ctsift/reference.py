"""A reference: all that a search needs of an item, computed once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from spinscan.ctsift.cropping import continued, crop_to_box, crop_to_item, material_level, no_item
from spinscan.ctsift.descriptors import Keys, describe
from spinscan.ctsift.keypoints import MAX_ELONGATION, find_keypoints
from spinscan.ctsift.probes import Probes, choose_probes, jet_sizes
from spinscan.ctsift.pyramid import Level, build_pyramid, rung_of, sharpest_rung
from spinscan.ctsift.scan import WATER, Scan, prepare_scan
from spinscan.ctsift.search import SAME_POSE, Rung, find_poses, pose_gaps
from spinscan.ctsift.solids import scan_of_mesh
from spinscan.formats.types import Mesh, Volume
from spinscan.geometry.kernel import Doubles, Flags, Floats, source_hash
from spinscan.geometry.threads import single_threaded_blas
from spinscan.geometry.transforms import principal_axes, rigid
from spinscan.schemas.problems import InputError

REFERENCE_VERSION = f"ct-{source_hash(__name__)}"
"""Changes with the code that builds references, and so keys their cache."""
FINEST, COARSEST = 1 / 90, 1 / 14
"""The blurs that an item is described at, as shares of its diameter."""
_KEYS_PER_RUNG = 100
_LOOK_ALIKES = 12
SCAN_DENSITY_RANGE, _MESH_DENSITY_RANGE = 2.5, 4.0
"""A CT number follows the scanner's spectrum, and for a metal is several times what its density says."""


@dataclass(frozen=True)
class Reference:
    """`rungs` and `body`, the densities in cubes of `voxel` mm, are in the frame of the reference's grid.

    `material` is the density at which the item begins. `look_alikes` are the motions that leave it
    looking most nearly the same. `density_range` is the factor by which its density may differ in another
    scan: infinite if its scale is unknown.
    """

    rungs: dict[int, Rung]
    body: Floats
    T_model_grid: Doubles
    look_alikes: Doubles
    diameter: float
    voxel: float
    material: float
    density_range: float
    notes: tuple[str, ...]

    def __post_init__(self) -> None:
        # Kernels compile anew for writable arrays, and mapped ones are not.
        for array in self.to_arrays().values():
            array.flags.writeable = False

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        arrays: dict[str, NDArray[Any]] = {
            "rungs": np.array(list(self.rungs)),
            "body": self.body,
            "T_model_grid": self.T_model_grid,
            "look_alikes": self.look_alikes,
            "sizes": np.array([self.diameter, self.voxel, self.material, self.density_range]),
            "notes": np.frombuffer("\n".join(self.notes).encode(), np.uint8),
        }
        for number, (keys, probes, voxel) in self.rungs.items():
            arrays |= {f"{number}.keys.{name}": array for name, array in keys._asdict().items()}
            arrays |= {f"{number}.probes.{name}": array for name, array in probes._asdict().items()}
            arrays[f"{number}.voxel"] = np.array([voxel])
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "Reference":
        rungs = {
            number: Rung(
                Keys(*(arrays[f"{number}.keys.{name}"] for name in Keys._fields)),
                Probes(*(arrays[f"{number}.probes.{name}"] for name in Probes._fields)),
                arrays[f"{number}.voxel"].item(),
            )
            for number in arrays["rungs"].tolist()
        }
        diameter, voxel, material, density_range = arrays["sizes"].tolist()
        notes = tuple(arrays["notes"].tobytes().decode().splitlines())
        body, T_model_grid, look_alikes = arrays["body"], arrays["T_model_grid"], arrays["look_alikes"]
        return cls(rungs, body, T_model_grid, look_alikes, diameter, voxel, material, density_range, notes)


def _material_at(level: Level, first: Level, material: Flags) -> Flags:
    """The first level's material on another's grid, with nothing thin lost."""
    stride = round(level.voxel / first.voxel)
    coarse = (ndimage.maximum_filter(material, stride) if stride > 1 else material)[
        ::stride, ::stride, ::stride
    ]
    return np.pad(coarse, [(0, a - b) for a, b in zip(level.band.shape, coarse.shape, strict=True)])


def _keypoints(level: Level, material: Flags) -> tuple[Doubles, Doubles]:
    """More leniently than in a scene, where noise moves points across the limits."""
    points, strengths = find_keypoints(level, 3 * MAX_ELONGATION)
    near = ndimage.maximum_filter(material, 5)[tuple(np.rint(points / level.voxel).astype(int).T[::-1])]
    kept = np.flatnonzero(near)[:_KEYS_PER_RUNG]
    return points[kept], strengths[kept]


def _trusted(alone: Level, joined: Level, sizes: Floats) -> Flags:
    """Where it makes no difference whether air or more material lies beyond the scan."""
    trusted: Flags = jet_sizes(alone._replace(band=alone.band - joined.band)) < 0.3 * sizes
    return trusted


def _describe_item(scan: Scan, density_range: float, notes: tuple[str, ...]) -> Reference:
    threshold = material_level(scan)
    scan, diameter = crop_to_item(scan, threshold)
    finest = max(rung_of(FINEST * diameter), sharpest_rung(scan))
    numbers = range(finest, max(rung_of(COARSEST * diameter), finest + 1))
    margin = 2.5 * COARSEST * diameter
    pyramid = build_pyramid(scan, numbers, margin=margin, extend=False)
    alone = levels = pyramid.levels
    first = alone[finest]
    material = first.densities > threshold
    if (cut := continued(scan, threshold)) is not None:
        joined = build_pyramid(cut, numbers, margin=margin).levels
        sizes = jet_sizes(joined[finest])
        sure = (sizes[material & _trusted(first, joined[finest], sizes)] ** 2).sum()
        # A box that hugs a whole item leaves nothing that is sure, and has air around it.
        if sure > 0.05 * (jet_sizes(first)[material] ** 2).sum():
            levels = joined
            notes += ("The item reaches the edge of its scan or crop box; what lies beyond is left open.",)

    rungs, own_keys = {}, {}
    for number, level in levels.items():
        sizes, solid = jet_sizes(level), _material_at(level, first, material)
        trusted = np.ones_like(solid) if levels is alone else _trusted(alone[number], level, sizes)
        if (probes := choose_probes(level, sizes, solid, trusted)) is None:
            break
        variants = [level] if levels is alone else [level, alone[number]]
        found = [(variant, *_keypoints(variant, solid)) for variant in variants]
        keys = [describe(*points, every_reading=True) for points in found]
        joint = Keys(*map(np.concatenate, zip(*keys, strict=True)))
        rungs[number], own_keys[number] = (
            Rung(joint, probes, level.voxel),
            describe(*found[0]),
        )
    if not any(len(rung.keys.points) for rung in rungs.values()):
        raise no_item()

    look_alikes = np.zeros((0, 4, 4))
    sizes_of = diameter, first.voxel, threshold, density_range
    reference = Reference(rungs, first.densities, pyramid.T_world_grid, look_alikes, *sizes_of, notes)
    return replace(reference, look_alikes=_look_alikes(reference, levels, own_keys))


def _look_alikes(reference: Reference, levels: Mapping[int, Level], keys: Mapping[int, Keys]) -> Doubles:
    """Search the item for itself. Half turns about its own axes are always worth a try."""
    probes = reference.rungs[min(reference.rungs)].probes
    turns = _half_turns(probes.points)
    found = find_poses(reference.rungs, reference.diameter, turns, levels, keys)[0]
    moved = pose_gaps(found.poses, np.eye(4)[None], probes)[:, 0] > SAME_POSE * reference.diameter
    return np.concatenate([found.poses[moved & (found.scores > 0.35)][:_LOOK_ALIKES], turns])


def _half_turns(points: Doubles) -> Doubles:
    rotations = np.array([2 * np.outer(axis, axis) - np.eye(3) for axis in principal_axes(points)])
    return rigid(rotations, points.mean(axis=0) - rotations @ points.mean(axis=0))


def build_reference(
    source: Volume | Mesh,
    *,
    crop: Sequence[Sequence[float]] | None = None,
    density: float | None = None,
) -> Reference:
    """The reference for a scan of an item, or for a closed mesh in mm with a `density` in Hounsfield units.

    `crop` is the least and the greatest corner of a box around the item, in LPS mm.
    """
    if isinstance(source, Volume):
        if density is not None:
            raise InputError("unused-density", "A volume has its own densities. Leave `density` out.")
        scan = prepare_scan(source)
        density_range = SCAN_DENSITY_RANGE if scan.hounsfield else np.inf
    elif density is not None and -WATER < density < np.inf:
        scan, density_range = scan_of_mesh(source, density), _MESH_DENSITY_RANGE
    else:
        raise InputError(
            "missing-density", "A mesh needs a `density` in Hounsfield units, above air's -1000."
        )
    with single_threaded_blas():
        return _describe_item(scan if crop is None else crop_to_box(scan, *crop), density_range, source.notes)
