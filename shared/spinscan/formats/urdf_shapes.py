"""The geometry of a URDF's links, as meshes."""

import io
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

import numpy as np
import trimesh
import yourdfpy
from numpy.typing import NDArray

from spinscan.formats.archive import Archive
from spinscan.formats.clean import clean
from spinscan.formats.errors import empty, malformed, named
from spinscan.formats.obj import read_obj
from spinscan.formats.ply import read_ply
from spinscan.formats.stl import read_stl
from spinscan.formats.types import Content, Mesh
from spinscan.schemas.problems import InputError


class Shapes:
    """Reads each mesh file once, however many links use it."""

    def __init__(self, archive: Archive, urdf_path: str) -> None:
        self._archive, self._urdf_path = archive, urdf_path
        self._meshes: dict[str, Mesh] = {}

    @property
    def notes(self) -> list[str]:
        return [f"{path}: {note}" for path, mesh in self._meshes.items() for note in mesh.notes]

    def of(self, link: yourdfpy.Link, pose: NDArray[np.float64]) -> list[Mesh]:
        """What can be seen of the link when its frame is at `pose`."""
        placed = []
        for part in link.visuals or link.collisions:
            mesh = self._mesh(part.geometry)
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
        reader = _READERS.get(PurePosixPath(path).suffix.lower())
        if not reader:
            raise InputError(
                "unknown-format", f"a link's mesh must be one of {', '.join(_READERS)}. Convert it."
            )
        mesh = clean(reader(self._archive.read(path)))
        if not isinstance(mesh, Mesh) or not len(mesh.triangles):
            raise empty()
        return mesh


def joined(meshes: Sequence[Mesh]) -> Mesh:
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])
    triangles = [mesh.triangles + start for mesh, start in zip(meshes, starts, strict=False)]
    return Mesh(
        np.concatenate([np.empty((0, 3)), *(mesh.vertices for mesh in meshes)]),
        np.concatenate([np.empty((0, 3), np.int64), *triangles]),
        units="m",
    )


def _from_trimesh(mesh: trimesh.Trimesh, scale: float = 1.0) -> Mesh:
    return Mesh(np.array(mesh.vertices, np.float64) * scale, np.array(mesh.faces, np.int64))


def _read_collada(data: bytes) -> Mesh:
    """As ROS does: the file's unit is applied, and its up axis is not."""
    try:
        scene = trimesh.load_scene(io.BytesIO(data), file_type="dae", resolver={})
        unit = next(iter(scene.geometry.values())).units or "meters"
        return _from_trimesh(scene.to_mesh(), trimesh.units.unit_conversion(unit, "meters"))
    except Exception as error:
        raise malformed(f"the COLLADA file holds no readable mesh ({str(error)[:120]})") from None


_READERS: dict[str, Callable[[bytes], Content]] = {
    ".stl": read_stl,
    ".obj": read_obj,
    ".ply": read_ply,
    ".dae": _read_collada,
}
