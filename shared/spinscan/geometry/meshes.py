"""Moving and joining meshes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from spinscan.formats.polygons import joined
from spinscan.formats.types import Mesh
from spinscan.geometry.transforms import Matrix, apply


def merge(parts: Sequence[Mesh]) -> Mesh:
    whole = joined(parts)
    return Mesh(whole.vertices, whole.triangles)


def moved(mesh: Mesh, transform: Matrix) -> Mesh:
    return Mesh(apply(transform, mesh.vertices), mesh.triangles, mesh.units)


def scaled(mesh: Mesh, factors: ArrayLike) -> Mesh:
    return Mesh(mesh.vertices * np.asarray(factors), mesh.triangles, mesh.units)
