"""E57, through pye57's binding of libE57Format. Every scan is read, and placed by its pose."""

from pathlib import Path
from typing import Any

import numpy as np
import pye57
from numpy.typing import NDArray
from pye57.utils import convert_spherical_to_cartesian
from scipy.spatial.transform import Rotation

from spinscan.formats.clean import drop_note
from spinscan.formats.errors import check_limit, decoding, malformed, truncated
from spinscan.formats.files import head_of
from spinscan.formats.types import PointCloud

_CARTESIAN = ["cartesianX", "cartesianY", "cartesianZ"]
_SPHERICAL = ["sphericalRange", "sphericalAzimuth", "sphericalElevation"]
_BLOCK = 2**14


def read_e57(path: Path) -> PointCloud:
    head, size = head_of(path, 24), path.stat().st_size
    if not head.startswith(b"ASTM-E57"):
        raise malformed("the file does not start with an E57 header")
    if size < (declared := int.from_bytes(head[16:], "little")):
        raise truncated(f"it declares {declared:,} bytes and has {size:,}")
    with decoding("the E57 data"), pye57.E57(str(path)) as file:
        scans = [file.get_header(index) for index in range(file.scan_count)]
        scans = [scan for scan in scans if scan.point_count]
        total = sum(scan.point_count for scan in scans)
        check_limit("points", total)
        if total > 8 * size:
            raise truncated(f"it declares {total:,} points and has {size:,} bytes")
        points, stations, ends = np.empty((total, 3)), np.empty((len(scans), 3)), [0]
        for scan, station in zip(scans, stations, strict=True):
            station[:] = _pose_part(scan, "translation", "xyz") or 0
            ends.append(ends[-1] + _read_scan(file, scan, station, points[ends[-1] :]))
        # A cloud that was merged or converted from another format has no station of its own.
        has_stations = len(scans) > 1 or stations.any() or any(map(_is_raw, scans))
        crs = file.root["coordinateMetadata"].value() if file.root.isDefined("coordinateMetadata") else ""
    invalid = total - ends[-1]
    numbers = np.arange(len(scans), dtype=np.min_scalar_type(len(scans)))
    return PointCloud(
        points[: ends[-1]],
        viewpoint=stations[0] if has_stations and len(scans) == 1 else None,
        units="m",
        notes=(drop_note("invalid", invalid, total),) if invalid else (),
        dropped={"invalid": invalid} if invalid else {},
        crs=_projected(crs),
        stations=stations if has_stations else None,
        station=np.repeat(numbers, np.diff(ends)) if has_stations else None,
    )


def _is_raw(scan: Any) -> bool:
    return "rowIndex" in scan.point_fields or "sphericalRange" in scan.point_fields


def _pose_part(scan: Any, part: str, names: str) -> list[float] | None:
    """By name: pye57 takes the numbers in the file's order, which writers vary."""
    if not (scan.has_pose() and scan.node["pose"].isDefined(part)):
        return None
    return [scan.node["pose"][part][name].value() for name in names]


def _read_scan(file: Any, scan: Any, station: NDArray[np.float64], out: NDArray[np.float64]) -> int:
    """Write the scan's valid points to the start of `out`, and count them."""
    is_cartesian = set(_CARTESIAN) <= set(scan.point_fields)
    names = _CARTESIAN if is_cartesian else _SPHERICAL
    state = "cartesianInvalidState" if is_cartesian else "sphericalInvalidState"
    columns, buffers = file.make_buffers(names + [state] * (state in scan.point_fields), _BLOCK)
    quaternion = _pose_part(scan, "rotation", "xyzw")
    rotation = Rotation.from_quat(quaternion).as_matrix() if quaternion and any(quaternion) else np.eye(3)
    reader, kept, seen = scan.points.reader(buffers), 0, 0
    try:
        while count := reader.read():
            block = np.stack([columns[name][:count] for name in names], axis=1)
            if state in columns and columns[state][:count].any():
                block = block.compress(columns[state][:count] == 0, axis=0)
            if not is_cartesian:
                block = convert_spherical_to_cartesian(block)
            placed = np.matmul(block, rotation.T, out=out[kept : kept + len(block)])
            placed += station
            kept, seen = kept + len(block), seen + count
    finally:
        reader.close()
    if seen < scan.point_count:
        raise truncated(f"a scan declares {scan.point_count:,} points and has {seen:,}")
    return kept


def _projected(description: str) -> str | None:
    """The system as WKT, if it is a map in metres, the only unit that E57 allows."""
    if not description.strip():
        return None
    from pyproj import CRS
    from pyproj.exceptions import CRSError

    try:
        # Anything else could be a PROJ string, which may name files.
        crs = CRS(description) if description.upper().startswith("EPSG:") else CRS.from_wkt(description)
    except CRSError:
        return None
    return crs.to_wkt() if crs.is_projected and crs.axis_info[0].unit_conversion_factor == 1 else None
