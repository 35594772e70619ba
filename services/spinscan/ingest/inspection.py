"""Saying what a file holds."""

import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spinscan.formats.cameras import read_calibration
from spinscan.formats.depth import has_reading
from spinscan.formats.files import suffix_of
from spinscan.formats.images import read_image
from spinscan.formats.kinds import LAS_SUFFIXES, FileKind, kind_of
from spinscan.formats.read import load, read_model, to_surface
from spinscan.formats.survey import CHUNK_POINTS, open_las
from spinscan.formats.types import Articulated, DepthImage, Mesh, PointCloud
from spinscan.formats.volumes import read_volume
from spinscan.geometry.kinematics import posed_mesh
from spinscan.schemas.inspection import Inspection
from spinscan.schemas.problems import InputError
from spinscan.schemas.requests import SceneOptions
from spinscan.schemas.units import METRES

_Facts = dict[str, Any]


def describe(path: Path, name: str, options: SceneOptions) -> Inspection:
    facts = _las if suffix_of(name) in LAS_SUFFIXES else _FACTS[kind_of(path, name)]
    return Inspection(**facts(path, name, options))


def _las(path: Path, name: str, options: SceneOptions) -> _Facts:
    with open_las(path, name) as file:
        for _ in file.chunks(CHUNK_POINTS):
            pass
    return {
        "kind": "cloud",
        "points": file.count,
        "bounds": file.held_bounds.tolist() if file.count else None,
        "units": options.units or file.frame.units,
        "crs": file.frame.crs,
        "dropped": file.dropped,
        "notes": file.notes,
    }


def _surface(path: Path, name: str, options: SceneOptions) -> _Facts:
    content, facts = load(path, name=name, layout=options), _Facts()
    if isinstance(content, DepthImage):
        readings = int(np.count_nonzero(has_reading(content.pixels)))
        facts = {"kind": "depth_image", "shape": content.pixels.shape, "points": readings}
        if options.camera is None and options.depth_scale is None:
            return facts | {"units": options.units, "dropped": {"no_reading": content.pixels.size - readings}}

    surface = to_surface(content, units=options.units, K=options.K, depth_scale=options.depth_scale)
    if isinstance(content, Mesh):
        facts = {"kind": "mesh", "triangles": len(content.triangles), "bounds": _bounds(content.vertices)}
    elif isinstance(content, PointCloud):
        points = content.points
        facts = {"kind": "cloud", "points": len(points), "bounds": _bounds(points), "crs": content.crs}
    elif isinstance(surface, PointCloud):
        facts["bounds"] = _bounds(surface.points)
    return facts | {"units": surface.units, "notes": surface.notes, "dropped": surface.dropped}


def _image(path: Path, name: str, options: SceneOptions) -> _Facts:
    try:
        return _surface(path, name, options)
    except InputError as error:
        if error.code != "not-a-depth-image" or options.depth_scale is not None:
            raise
    image = read_image(path, name=name)
    return {
        "kind": "image",
        "shape": image.pixels.shape,
        "values": _range(image.pixels),
        "notes": image.notes,
    }


def _articulated(path: Path, name: str, options: SceneOptions) -> _Facts:
    model = read_model(path, name=name)
    assert isinstance(model, Articulated)
    mesh = posed_mesh(model, {})
    return {
        "kind": "articulated",
        "triangles": len(mesh.triangles),
        "bounds": _bounds(mesh.vertices),
        "joints": [joint.name for joint in model.joints],
        "units": options.units or model.units,
        "notes": model.notes,
    }


def _volume(path: Path, name: str, options: SceneOptions) -> _Facts:
    try:
        volume = read_volume(path, name=name, spacing=options.spacing, series=options.series)
        T = volume.T_world_voxel
        corners = np.array(list(itertools.product(*((0, size - 1) for size in volume.values.shape[::-1]))))
        facts: _Facts = {
            "bounds": _bounds(corners @ T[:3, :3].T + T[:3, 3]),
            "spacing": np.linalg.norm(T[:3, :3], axis=0).tolist(),
            "units": "mm",
            "notes": volume.notes,
        }
    except InputError as error:
        if error.code != "spacing-needed":
            raise
        volume = read_volume(path, name=name, spacing=(1, 1, 1), series=options.series)
        facts = {
            "notes": [*volume.notes, "The file does not give its voxels' size: a search needs `spacing`."]
        }
    return facts | {
        "kind": "volume",
        "shape": volume.values.shape,
        "values": _range(volume.values),
        "dropped": _missing(volume.values),
    }


def _dem(path: Path, name: str, options: SceneOptions) -> _Facts:
    from spinscan.formats.dem import read_dem  # scipy and pyproj are slow to import

    dem = read_dem(path, name=name)
    rows, columns = dem.heights.shape
    corners = np.array(list(itertools.product((0, columns - 1), (0, rows - 1), (1,)))) @ dem.T_map_pixel.T
    corners[:, 2] = np.tile(_range(dem.heights) or 0, 2) / METRES[dem.units]
    return {
        "kind": "dem",
        "shape": dem.heights.shape,
        "bounds": _bounds(corners),
        "units": dem.units,
        "crs": dem.crs,
        "dropped": _missing(dem.heights),
        "notes": dem.notes,
    }


def _calibration(path: Path, name: str, options: SceneOptions) -> _Facts:
    camera = read_calibration(path, name=name, frame=options.camera.frame if options.camera else None)
    lens = f"K is {camera.K.tolist()}, and the distortion terms are {camera.distortion.tolist()}."
    return {"kind": "calibration", "shape": camera.size and camera.size[::-1], "notes": [lens, *camera.notes]}


def _bounds(points: NDArray[Any]) -> list[tuple[float, ...]] | None:
    # Column by column is several times as fast as along an axis.
    return list(zip(*((c.min(), c.max()) for c in points.T), strict=True)) if len(points) else None


def _range(values: NDArray[Any]) -> tuple[float, float] | None:
    least, greatest = (float(extreme.reduce(values, axis=None)) for extreme in (np.fmin, np.fmax))
    return None if np.isnan(least) else (least, greatest)


def _missing(values: NDArray[np.float32]) -> dict[str, int]:
    count = sum(int(np.count_nonzero(np.isnan(part))) for part in values)
    return {"no_data": count} if count else {}


_FACTS: dict[FileKind, Callable[[Path, str, SceneOptions], _Facts]] = {
    "surface": _surface,
    "image": _image,
    "articulated": _articulated,
    "volume": _volume,
    "dem": _dem,
    "calibration": _calibration,
}
