"""Any file that holds a surface in; a cloud or a mesh out."""

from dataclasses import replace
from pathlib import Path

from numpy.typing import ArrayLike

from spinscan.formats.archive import Archive
from spinscan.formats.clean import clean, drop_zero_pile
from spinscan.formats.depth import read_depth, unproject
from spinscan.formats.errors import empty, named
from spinscan.formats.files import FilePath, mapped, name_of, reading, suffix_of
from spinscan.formats.gather import Screened
from spinscan.formats.kinds import LAS_SUFFIXES, TABLE_SUFFIXES, FileKind, kind_of
from spinscan.formats.kitti import read_bin
from spinscan.formats.npy import read_array_cloud
from spinscan.formats.surfaces import SURFACE_READERS
from spinscan.formats.table.read import read_table
from spinscan.formats.types import Content, DepthImage, Mesh, Model, PointCloud
from spinscan.schemas.layout import CloudLayout
from spinscan.schemas.problems import InputError
from spinscan.schemas.units import Unit

_NOT_SCENES: dict[FileKind, str] = {
    "articulated": "a URDF is read only as a model. Register it, and send a scan as the scene.",
    "volume": "this is a CT volume, or a zip, which is read as one. Use `ct` or `search`, or unzip the scan.",
    "dem": "this is an elevation model, which only `horizon` takes. Send a point cloud.",
    "calibration": "this is a camera's calibration. Send a point cloud, a mesh or a depth image.",
}


def load(path: FilePath, *, name: str | None = None, layout: CloudLayout | None = None) -> Content:
    """What the file holds, less anything non-finite. `name` stands in for the path's own."""
    content = _load(path, name_of(path, name), layout)
    return content.cloud if isinstance(content, Screened) else content


def _load(path: FilePath, name: str, layout: CloudLayout | None) -> Content | Screened:
    kind = kind_of(path, name)
    if kind in _NOT_SCENES:
        raise InputError("not-a-scene", f"{name}: {_NOT_SCENES[kind]}")
    with reading(path, name) as plain:
        content = (
            read_depth(plain) if kind == "image" else _read_surface(plain, name, layout or CloudLayout())
        )
        return content if isinstance(content, Screened) else clean(content)


def _read_surface(path: Path, name: str, layout: CloudLayout) -> PointCloud | Mesh | Screened:
    suffix = suffix_of(name)
    if suffix in LAS_SUFFIXES:
        from spinscan.formats.las import read_las

        return read_las(path)
    if suffix == ".e57":
        from spinscan.formats.e57 import read_e57

        return read_e57(path)
    if suffix == ".npy":
        return read_array_cloud(path)
    if suffix == ".bin":
        return read_bin(mapped(path), name, layout.floats_per_point)
    if suffix in TABLE_SUFFIXES:
        return read_table(mapped(path), layout.columns)
    return SURFACE_READERS[suffix](mapped(path))


def to_surface(
    content: Content,
    *,
    units: Unit | None = None,
    K: ArrayLike | None = None,
    depth_scale: float | None = None,
) -> PointCloud | Mesh:
    """The surface that `content` describes, with `units` in place of its own if given."""
    if isinstance(content, DepthImage):
        if K is None or depth_scale is None:
            raise InputError(
                "camera-needed",
                "A depth image needs the camera's intrinsics and a depth scale "
                "(0.001 for pixel values in millimetres and a scene in metres).",
            )
        return unproject(content.pixels, K, depth_scale, units)
    surface = content if isinstance(content, Mesh) else drop_zero_pile(content)
    return replace(surface, units=units or surface.units)


def read_file(
    path: FilePath,
    *,
    name: str | None = None,
    units: Unit | None = None,
    K: ArrayLike | None = None,
    depth_scale: float | None = None,
    layout: CloudLayout | None = None,
) -> PointCloud | Mesh:
    """Read a scan or a model. A depth image needs `K` (3 x 3) and `depth_scale` (`units` per pixel value)."""
    content = _load(path, name_of(path, name), layout)
    surface: PointCloud | Mesh
    if isinstance(content, Screened):
        surface = replace(content.cloud, units=units or content.cloud.units)
    else:
        surface = to_surface(content, units=units, K=K, depth_scale=depth_scale)
    if not len(surface.triangles if isinstance(surface, Mesh) else surface.points):
        with named(name_of(path, name)):
            raise empty()
    return surface


def read_model(path: FilePath, *, name: str | None = None) -> Model:
    name = name_of(path, name)
    if suffix_of(name) == ".zip":
        from spinscan.formats.urdf import read_urdf_zip  # takes a second to import

        with reading(path, name) as plain, plain.open("rb") as stream:
            return read_urdf_zip(Archive(stream))
    if kind_of(path, name) != "surface":
        raise InputError("not-a-model", f"{name}: this cannot be a model here. Send a mesh or a point cloud.")
    return read_file(path, name=name)
