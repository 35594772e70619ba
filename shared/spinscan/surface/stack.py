"""A model's stack: all that a search needs of it, computed once."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, get_type_hints

import numpy as np
from numpy.typing import NDArray

from spinscan.formats.types import Mesh, PointCloud
from spinscan.geometry.closest import SAMPLE_SPACING, Surface, build_surface
from spinscan.geometry.kernel import Doubles, Floats, Ints
from spinscan.geometry.meshes import moved, scaled
from spinscan.geometry.neighbours import build_grid, thin
from spinscan.geometry.rendering import triangle_normals
from spinscan.geometry.sampling import DIRECTIONS, Hits, coarsened, look_from_all_sides, tile_cloud
from spinscan.geometry.threads import single_threaded_blas
from spinscan.geometry.transforms import apply, principal_axes, rigid
from spinscan.schemas.problems import InputError
from spinscan.surface.consistency import TurnTable, build_turn_table
from spinscan.surface.spin import SUPPORT_SPACING, spin_images
from spinscan.surface.symmetry import Symmetries, find_symmetries

_AREA = 700
"""The outer surface of a typical model, in square steps."""
_AREA_PER_SAMPLE = 1.55
"""Random thinning to a spacing of one leaves a point for every so much area."""
_RUNGS_PER_DECADE = 5
_MIN_POINTS = 30
_LIGHT_MESH, _SKIN_CELL = 6000, 0.45
"""A mesh of more triangles than this is coarsened to cells of this many steps."""


class Frame(NamedTuple):
    """`to_stack` takes the model file's coordinates, divided by the step, to the stack's frame.
    `sizes` are the step, in the file's unit, then the diameter and the radius in steps."""

    to_stack: Doubles
    sizes: Doubles


class Keys(NamedTuple):
    """The points that scene points are matched to, and their spin images (bins, points)."""

    points: Floats
    normals: Floats
    images: Floats


class Patches(NamedTuple):
    """Small pieces of the surface: each sample's patch, and each patch's area, its mean curvature, and
    the share of its area that faces each of `directions` unhidden."""

    of_sample: Ints
    areas: Floats
    curvatures: Floats
    exposure: Floats
    directions: Doubles


class Skin(NamedTuple):
    """A light mesh to draw the model with, and each triangle's unit normal, which may point inward."""

    vertices: Doubles
    triangles: NDArray[np.int64]
    normals: Doubles


@dataclass(frozen=True)
class Stack:
    frame: Frame
    surface: Surface
    keys: Keys
    turns: TurnTable
    patches: Patches
    symmetries: Symmetries
    skin: Skin

    def __post_init__(self) -> None:
        # Kernels compile anew for writable arrays, and mapped ones are not.
        for array in self.to_arrays().values():
            array.flags.writeable = False

    @cached_property
    def step(self) -> float:
        """In the model file's unit."""
        return float(self.frame.sizes[0])

    @cached_property
    def span(self) -> float:
        """The diameter in steps."""
        return float(self.frame.sizes[1])

    @cached_property
    def radius(self) -> float:
        """In steps, about the stack's origin."""
        return float(self.frame.sizes[2])

    @property
    def diameter(self) -> float:
        """In the model file's unit."""
        return self.step * self.span

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        parts = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return {
            f"{name}.{field}": array
            for name, part in parts.items()
            for field, array in part._asdict().items()
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "Stack":
        kinds = get_type_hints(cls).items()
        return cls(
            *(
                kind(*(np.asarray(arrays[f"{name}.{field}"]) for field in kind._fields))
                for name, kind in kinds
            )
        )


def choose_step(area: float, diameter: float) -> float:
    """The length that all others follow from: about a twentieth of a compact model's diameter.

    It is rounded to a ladder, so that models of like size share one preparation of the scene.
    """
    ideal = min(max(math.sqrt(area / _AREA), diameter / 48), diameter / 13)
    return float(10 ** (round(math.log10(ideal) * _RUNGS_PER_DECADE) / _RUNGS_PER_DECADE))


def _diameter(points: NDArray[Any]) -> float:
    return float(np.ptp(points @ DIRECTIONS.T, axis=0).max())


def _no_surface() -> InputError:
    return InputError(
        "no-surface",
        "The model has no surface to match: it is a few points, a line, or specks far apart. "
        f"Register a mesh or a cloud of one object, with at least {_MIN_POINTS} points.",
    )


def _outside(model: Mesh | PointCloud) -> tuple[Hits, Mesh, Doubles, float]:
    """The model's outer surface and its mesh in the unit ball; that ball's centre and radius in the file."""
    if isinstance(model, Mesh):
        points = model.vertices[np.unique(model.triangles)]
    elif len(model.points) >= _MIN_POINTS:
        points = model.points
        # Stray returns far from a reference scan must not set its size.
        gaps = np.linalg.norm(points - np.median(points, axis=0), axis=1)
        close = gaps <= 2 * np.quantile(gaps, 0.98)
        points, normals = points[close], None if model.normals is None else model.normals[close]
    else:
        raise _no_surface()
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    radius = float(np.linalg.norm(points - centre, axis=1).max())
    if not 0 < radius < np.inf:
        raise _no_surface()
    if isinstance(model, Mesh):
        mesh = Mesh((model.vertices - centre) / radius, model.triangles)
    else:
        mesh = tile_cloud((points - centre) / radius, normals)
    hits = look_from_all_sides(mesh, 64)
    if 0 < len(hits.points) < 60_000:  # a slender model, which most rays miss
        hits = look_from_all_sides(mesh, min(int(64 * math.sqrt(80_000 / len(hits.points))), 320))
    if isinstance(model, PointCloud) and model.viewpoint is not None:
        front = np.einsum("ij,ij->i", (model.viewpoint - centre) / radius - hits.points, hits.normals) > 0
        hits = Hits(*(array[front] for array in hits))
    if len(hits.points) < 1000:
        raise _no_surface()
    return hits, mesh, centre, radius


def _patches(surface: Surface, sample_of_hit: Ints, directions: Ints, towards: Doubles) -> Patches:
    leaders, of_sample = thin(surface.points.copy(), surface.smooth.copy(), 2.0)
    areas = np.bincount(of_sample) * (_AREA_PER_SAMPLE * SAMPLE_SPACING**2)
    seen = np.zeros((len(leaders), len(towards)), bool)
    seen[of_sample[sample_of_hit], directions] = True
    exposure = seen * np.maximum(surface.smooth[leaders] @ towards.T, 0)
    offsets, tilts = (array - array[leaders[of_sample]] for array in (surface.points, surface.smooth))
    bends, spreads = (np.bincount(of_sample, (offsets * array).sum(axis=1)) for array in (tilts, offsets))
    areas, curvatures, exposure = (
        array.astype(np.float32) for array in (areas, bends / (spreads + 1), exposure)
    )
    return Patches(of_sample, areas, curvatures, exposure, towards)


class Samples(NamedTuple):
    """Points `SAMPLE_SPACING` apart, in steps about the file's point `centre`, and for each ray
    that hit, its sample and its direction. `mesh` is in the points' frame."""

    points: Floats
    normals: Floats
    step: float
    centre: Doubles
    sample_of_hit: Ints
    directions: Ints
    mesh: Mesh


def sample_surface(model: Mesh | PointCloud, step: float | None = None) -> Samples:
    hits, mesh, centre, radius = _outside(model)
    if step is None:
        diameter = _diameter(hits.points[:4000])
        rough = thin(hits.points[:30_000], hits.normals[:30_000], diameter / 36)[0]
        step = choose_step(len(rough) * _AREA_PER_SAMPLE * (radius * diameter / 36) ** 2, diameter * radius)
    points = hits.points * np.float32(radius / step)
    kept, sample_of_hit = thin(points, hits.normals, SAMPLE_SPACING)
    # What one or two rays reached is a glimpse through a crack, or the inside of a leaky cloud.
    solid = np.flatnonzero(np.bincount(sample_of_hit) > 2)[: np.iinfo(np.int16).max]
    if len(solid) < 30:
        raise _no_surface()
    renumbered = np.full(len(kept), -1, np.int32)
    renumbered[solid] = np.arange(len(solid))
    sample_of_hit, kept = renumbered[sample_of_hit], kept[solid]
    used = sample_of_hit >= 0
    rays, mesh = (sample_of_hit[used], hits.directions[used]), scaled(mesh, radius / step)
    return Samples(points[kept], hits.normals[kept], step, centre, *rays, mesh)


def _skin(mesh: Mesh) -> Skin:
    mesh = coarsened(mesh, _SKIN_CELL if len(mesh.triangles) > _LIGHT_MESH else _SKIN_CELL / 100)
    normals = triangle_normals(mesh.vertices, mesh.triangles)
    return Skin(mesh.vertices, mesh.triangles, normals / (np.linalg.norm(normals, axis=1)[:, None] + 1e-30))


def build_stack(model: Mesh | PointCloud, step: float | None = None) -> Stack:
    """The stack of a mesh or a reference scan, in the file's own coordinates and unit."""
    with single_threaded_blas():
        points, normals, step, centre, sample_of_hit, directions, mesh = sample_surface(model, step)
        axes = principal_axes(points)
        to_stack = rigid(axes, -axes @ points.mean(axis=0, dtype=np.float64))
        samples = apply(to_stack, points).astype(np.float32)
        surface = build_surface(samples, (normals @ axes.T).astype(np.float32))
        sizes = np.array([step, _diameter(samples), np.linalg.norm(samples, axis=1).max()])
        smooth = surface.smooth.copy()

        def spaced(spacing: float) -> tuple[Floats, Floats]:
            chosen = thin(samples, smooth, spacing)[0][:4096]
            return samples[chosen], smooth[chosen]

        keys, support = spaced(0.8), spaced(SUPPORT_SPACING)
        images = spin_images(*keys, build_grid(support[0], 8.0), *support)
        return Stack(
            Frame(to_stack @ rigid(shift=-centre / step), sizes),
            surface,
            Keys(*keys, np.ascontiguousarray(images.T)),
            build_turn_table(*keys, *spaced(0.7)),
            _patches(surface, sample_of_hit, directions, DIRECTIONS @ axes.T),
            find_symmetries(surface, sizes[1]),
            _skin(moved(mesh, to_stack)),
        )
