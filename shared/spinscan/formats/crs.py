"""The coordinate system and the units that a LAS header or a GeoTIFF declares."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from pyproj import CRS
from pyproj.database import get_units_map
from pyproj.exceptions import CRSError

from spinscan.schemas.problems import InputError
from spinscan.schemas.units import METRES, Unit

# GeoTIFF keys
_MODEL_TYPE, _LINEAR_UNIT, _VERTICAL_CRS, _VERTICAL_UNIT = 1024, 3076, 4096, 4099
_PROJECTED, _GEOGRAPHIC = 1, 2


@dataclass(frozen=True)
class Frame:
    """`height_factor` takes the file's z into the unit of its x and y."""

    crs: str | None = None
    units: Unit | None = None
    height_factor: float = 1.0
    has_height_unit: bool = False
    in_degrees: bool = False
    notes: tuple[str, ...] = ()


def frame_of(
    parse_crs: Callable[[], CRS | None], keys: Mapping[int, int], reach: float, *, has_wkt: bool = False
) -> Frame:
    """`keys` are the file's GeoTIFF keys, and `reach` is its largest x or y in magnitude."""
    notes = []
    try:
        crs = parse_crs()
    except CRSError:
        crs = None
        notes.append("The file's coordinate system cannot be understood, so it is ignored.")
    if reach <= 360 and _is_geographic(crs, {} if has_wkt else keys):
        return Frame(crs.to_wkt() if crs else None, in_degrees=True, notes=("x and y are in degrees.",))
    if crs and crs.is_geographic:
        crs = None  # only the datum of a projection that the file does not name

    axes = crs.axis_info if crs else []
    across = axes[0].unit_conversion_factor if axes else None
    up = axes[2].unit_conversion_factor if len(axes) > 2 else _height_unit(keys)
    keyed = _metres_in(keys.get(_LINEAR_UNIT))
    if keyed and not (across and (_same(keyed, across) or has_wkt)):
        # Writers often pair the code of a projection in metres with a key that says feet.
        crs, across = crs and _in_unit(crs, keyed), keyed
    if not across:
        return Frame(notes=tuple(notes))
    units, height_factor = _unit(across), 1.0
    if up and not _same(up, across):
        height_factor = up / across
        notes.append(f"Heights are in {_unit(up)}; a search converts them to {units}, the unit of x and y.")
    return Frame(crs.to_wkt() if crs else None, units, height_factor, bool(up), notes=tuple(notes))


def _is_geographic(crs: CRS | None, keys: Mapping[int, int]) -> bool:
    if keys.get(_MODEL_TYPE) in (_PROJECTED, _GEOGRAPHIC):
        return keys[_MODEL_TYPE] == _GEOGRAPHIC
    return bool(crs and crs.is_geographic)


def _height_unit(keys: Mapping[int, int]) -> float | None:
    if stated := _metres_in(keys.get(_VERTICAL_UNIT)):
        return stated
    try:
        vertical = CRS.from_epsg(keys[_VERTICAL_CRS])
    except (KeyError, CRSError):
        return None
    return vertical.axis_info[0].unit_conversion_factor if vertical.is_vertical else None


def _metres_in(code: int | None) -> float | None:
    units = get_units_map("EPSG", "linear").values() if code else ()
    return next((unit.conv_factor for unit in units if unit.code == str(code)), None)


def _in_unit(crs: CRS, metres: float) -> CRS:
    description = crs.to_json_dict()
    description.pop("id", None)
    for axis in description["coordinate_system"]["axis"]:
        axis["unit"] = {"type": "LinearUnit", "name": _unit(metres), "conversion_factor": metres}
    return CRS.from_json_dict(description)


def _same(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=5e-7)  # the two kinds of foot differ by 2e-6


def _unit(metres: float) -> Unit:
    for unit, length in METRES.items():
        if _same(metres, length):
            return unit
    raise InputError(
        "unknown-unit", f"its unit of {metres:g} m is not known. Reproject it to metres or feet."
    )
