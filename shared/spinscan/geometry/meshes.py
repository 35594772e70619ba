"""Moving and joining meshes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from spinscan.formats.types import Mesh
from spinscan.geometry.transforms import Matrix, apply


def merge(parts: Sequence[Mesh]) -> Mesh:
    starts = np.cumsum([0, *(len(part.vertices) for part in parts)])
    triangles = [part.triangles + start for part, start in zip(parts, starts, strict=False)]
    return Mesh(np.concatenate([part.vertices for part in parts]), np.concatenate(triangles))


def moved(mesh: Mesh, transform: Matrix) -> Mesh:
    return Mesh(apply(transform, mesh.vertices), mesh.triangles, mesh.units)


def scaled(mesh: Mesh, factors: ArrayLike) -> Mesh:
    return Mesh(mesh.vertices * np.asarray(factors), mesh.triangles, mesh.units)
