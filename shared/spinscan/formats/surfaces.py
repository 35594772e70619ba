"""The readers that need nothing but a file's bytes, and so also serve for the files in a zip."""

from collections.abc import Callable
from importlib import import_module

from spinscan.formats.files import Data
from spinscan.formats.gather import Screened
from spinscan.formats.obj import read_obj
from spinscan.formats.off import read_off
from spinscan.formats.pcd import read_pcd
from spinscan.formats.ply import read_ply
from spinscan.formats.stl import read_stl
from spinscan.formats.types import Mesh, PointCloud

Reader = Callable[[Data], PointCloud | Mesh | Screened]


def _scene_graph(reader: str) -> Reader:
    """Imported on first use, since trimesh takes a second."""
    return lambda data: getattr(import_module("spinscan.formats.scene_graphs"), reader)(data)


SURFACE_READERS: dict[str, Reader] = {
    ".ply": read_ply,
    ".pcd": read_pcd,
    ".stl": read_stl,
    ".obj": read_obj,
    ".off": read_off,
    ".glb": _scene_graph("read_gltf"),
    ".gltf": _scene_graph("read_gltf"),
    ".dae": _scene_graph("read_collada"),
    ".step": _scene_graph("read_step"),
    ".stp": _scene_graph("read_step"),
}
