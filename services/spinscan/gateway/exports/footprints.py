"""A result as GeoJSON."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

from pyproj import Transformer
from pyproj.exceptions import ProjError

from spinscan.schemas.findings import with_status
from spinscan.schemas.search import SearchResult

Outline = Sequence[tuple[float, float]]


def objects_geojson(result: SearchResult) -> dict[str, Any]:
    outlines, properties = [], []
    for status, match in with_status(result):
        x, y, z = (row[3] for row in match.T_scene_model[:3])
        outlines.append(match.footprint or [(x, y)])
        facts = match.model_dump(include={"model", "confidence", "T_scene_model", "joints"})
        properties.append(facts | {"status": status, "x": x, "y": y, "z": z})
    return _collection(result, outlines, properties)


def regions_geojson(result: SearchResult) -> dict[str, Any]:
    outlines, properties = [], []
    for region in result.regions or []:
        (west, south, _), (east, north, _) = region.bounds
        outlines.append([(west, south), (east, south), (east, north), (west, north)])
        properties.append(region.model_dump() | {"status": "region"})
    return _collection(result, outlines, properties)


def _collection(
    result: SearchResult, outlines: Sequence[Outline], properties: Sequence[dict[str, Any]]
) -> dict[str, Any]:
    on_earth = _in_wgs84(outlines, result.crs) if result.crs else None
    frame = "WGS 84 longitude and latitude"
    if on_earth is None:
        cause = "has no conversion to WGS 84 here" if result.crs else "is not named"
        frame = f"The scan's own x and y, not longitude and latitude: its coordinate system {cause}"
    features = [
        {"type": "Feature", "geometry": _geometry(outline), "properties": facts}
        for outline, facts in zip(on_earth or outlines, properties, strict=True)
    ]
    return {"type": "FeatureCollection", "frame": frame, "units": result.units, "features": features}


def _in_wgs84(outlines: Sequence[Outline], crs: str) -> list[Outline] | None:
    with suppress(ProjError):
        transform = Transformer.from_crs(crs, "EPSG:4326", always_xy=True).transform
        return [[transform(x, y, errcheck=True) for x, y in outline] for outline in outlines]
    return None


def _geometry(outline: Outline) -> dict[str, Any]:
    if len(outline) < 3:
        return {"type": "MultiPoint", "coordinates": outline}
    # Measured from one corner, since an object is tiny beside its coordinates.
    corners = [(x - outline[0][0], y - outline[0][1]) for x, y in outline]
    area = sum(ax * by - ay * bx for (ax, ay), (bx, by) in pairwise(corners))
    ring = [*outline, outline[0]]
    return {"type": "Polygon", "coordinates": [ring if area >= 0 else ring[::-1]]}
