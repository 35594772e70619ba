"""Saying what a file holds."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spinscan.formats.depth import has_reading
from spinscan.formats.errors import named
from spinscan.formats.las import LasFile, read_las
from spinscan.formats.read import load, reader_for, to_surface
from spinscan.formats.survey import CHUNK_POINTS
from spinscan.formats.types import Content, DepthImage, Mesh, PointCloud
from spinscan.schemas.catalog import Inspection
from spinscan.schemas.requests import SceneOptions


def describe(path: Path, name: str, options: SceneOptions) -> Inspection:
    if reader_for(name) is not read_las:
        return _describe_content(load(path, name=name), options)
    with named(name), path.open("rb") as stream:
        file = LasFile(stream)
        for _ in file.chunks(CHUNK_POINTS):
            pass
    return Inspection(
        kind="cloud",
        points=file.count,
        bounds=file.held_bounds.tolist() if file.count else None,
        units=options.units or file.frame.units,
        crs=file.frame.crs,
        dropped=file.dropped,
        notes=list(file.notes),
    )


def _describe_content(content: Content, options: SceneOptions) -> Inspection:
    facts: dict[str, Any] = {"bounds": None, "units": options.units, "notes": []}
    if isinstance(content, DepthImage):
        readings = int(np.count_nonzero(has_reading(content.pixels)))
        facts |= {"kind": "depth_image", "shape": content.pixels.shape, "points": readings}
        if options.camera is None and options.depth_scale is None:
            return Inspection(**facts, dropped={"no_reading": content.pixels.size - readings})

    surface = to_surface(content, units=options.units, K=options.K, depth_scale=options.depth_scale)
    if isinstance(content, Mesh):
        facts |= {"kind": "mesh", "triangles": len(content.triangles), "bounds": _bounds(content.vertices)}
    elif isinstance(content, PointCloud):
        facts |= {"kind": "cloud", "points": len(content.points), "bounds": _bounds(content.points)}
    elif isinstance(surface, PointCloud):
        facts["bounds"] = _bounds(surface.points)
    facts |= {"units": surface.units, "notes": surface.notes}
    return Inspection(**facts, dropped=dict(surface.dropped))


def _bounds(points: NDArray[np.float64]) -> list[list[float]] | None:
    return [points.min(axis=0).tolist(), points.max(axis=0).tolist()] if len(points) else None
