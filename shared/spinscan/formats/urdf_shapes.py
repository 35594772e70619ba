"""The geometry of a URDF's links, as meshes."""

import numpy as np
import trimesh
import yourdfpy
from numpy.typing import NDArray

from spinscan.formats.archive import Archive
from spinscan.formats.clean import clean
from spinscan.formats.errors import check_limit, empty, malformed, named
from spinscan.formats.files import suffix_of
from spinscan.formats.surfaces import SURFACE_READERS
from spinscan.formats.types import Mesh
from spinscan.schemas.problems import InputError


class Shapes:
    """Reads each mesh file once, however many links use it."""

    def __init__(self, archive: Archive, urdf_path: str) -> None:
        self._archive, self._urdf_path = archive, urdf_path
        self._meshes: dict[str, Mesh] = {}
        self._triangles = 0

    @property
    def notes(self) -> list[str]:
        return [f"{path}: {note}" for path, mesh in self._meshes.items() for note in mesh.notes]

    def of(self, link: yourdfpy.Link, pose: NDArray[np.float64]) -> list[Mesh]:
        """What can be seen of the link when its frame is at `pose`."""
        placed = []
        for part in link.visuals or link.collisions:
            mesh = self._mesh(part.geometry)
            self._triangles += len(mesh.triangles)
            check_limit("triangles", self._triangles)
            at = pose if part.origin is None else pose @ part.origin
            placed.append(Mesh(mesh.vertices @ at[:3, :3].T + at[:3, 3], mesh.triangles))
        return placed

    def _mesh(self, geometry: yourdfpy.Geometry) -> Mesh:
        if geometry.box:
            if len(geometry.box.size) != 3:
                raise malformed("a box's size is not three numbers")
            return _from_trimesh(trimesh.creation.box(geometry.box.size))
        if geometry.cylinder:
            return _from_trimesh(
                trimesh.creation.cylinder(geometry.cylinder.radius, geometry.cylinder.length)
            )
        if geometry.sphere:
            return _from_trimesh(trimesh.creation.icosphere(radius=geometry.sphere.radius))
        path = self._archive.find(geometry.mesh.filename or "", self._urdf_path)
        if path not in self._meshes:
            with named(path):
                self._meshes[path] = self._read(path)
        scale = 1.0 if geometry.mesh.scale is None else geometry.mesh.scale
        if np.size(scale) not in (1, 3):
            raise malformed(f"the scale of {path} is not three numbers")
        return Mesh(self._meshes[path].vertices * scale, self._meshes[path].triangles)

    def _read(self, path: str) -> Mesh:
        reader = SURFACE_READERS.get(suffix_of(path))
        if not reader:
            raise InputError(
                "unknown-format", "a link's mesh must be STL, OBJ, PLY, OFF, DAE, GLB or STEP. Convert it."
            )
        content = reader(self._archive.read(path))
        mesh = clean(content) if isinstance(content, Mesh) else None
        if not isinstance(mesh, Mesh) or not len(mesh.triangles):
            raise empty()
        return mesh


def _from_trimesh(mesh: trimesh.Trimesh) -> Mesh:
    return Mesh(np.array(mesh.vertices, np.float64), np.array(mesh.faces, np.int64))
