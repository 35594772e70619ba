"""Elevation models, from GeoTIFF."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyproj import CRS, Proj
from scipy import ndimage

from spinscan.formats.crs import Frame, frame_of
from spinscan.formats.errors import malformed
from spinscan.formats.files import FilePath, reading
from spinscan.formats.tiff import page_pixels, tiff_pages
from spinscan.formats.types import Dem
from spinscan.schemas.problems import InputError
from spinscan.schemas.units import METRES

# TIFF tags, then GeoTIFF keys
_PIXEL_SCALE, _TIE_POINTS, _TRANSFORM, _KEYS, _METADATA, _NO_DATA = 33550, 33922, 34264, 34735, 42112, 42113
_RASTER_TYPE, _GEOGRAPHIC_CRS, _PROJECTED_CRS = 1025, 2048, 3072
_PIXEL_IS_POINT, _USER_DEFINED = 2, 32767

_EARTHLY = (-9000, 9000)  # metres; the usual marks for no data lie outside
_HIGHEST_SHORE = 30  # metres
_MOST_STRETCH = 0.005
_REPROJECT = "Reproject it to its UTM zone, as in: gdalwarp -t_srs EPSG:{} -r bilinear in.tif out.tif"


def read_dem(path: FilePath, *, name: str | None = None) -> Dem:
    """`name` stands in for the path's own."""
    with reading(path, name) as plain, tiff_pages(plain) as pages:
        page = pages[0]
        directory = np.reshape(page.tags.valueof(_KEYS, ()), (-1, 4))[1:].tolist()
        keys = {key: value for key, location, _, value in directory if not location}
        T_map_pixel = _placement(page.tags, keys)
        centre = (T_map_pixel @ [page.imagewidth / 2, page.imagelength / 2, 1])[:2]
        frame = _frame(keys, centre, T_map_pixel)
        if page.samplesperpixel > 2 or page.colormap is not None or min(page.shape[:2]) < 2:
            raise InputError("not-a-dem", "it is a picture, not one band of heights. Send the elevations.")
        heights, notes = _heights(page, frame)
        if np.isnan(heights).all():
            raise InputError("empty-file", "it holds no heights. Export it again.")
        stretch = _stretch(frame, centre)
    if not frame.units:
        notes.append("The elevation model names no unit, so it was taken to be in metres.")
    if stretch != 1:
        notes.append(f"The projection stretches distances here by {stretch:.3f}, which was allowed for.")
    units = frame.units or "m"
    return Dem(heights, T_map_pixel, METRES[units] / stretch, frame.crs, tuple(notes), units)


def _placement(tags: Any, keys: dict[int, int]) -> NDArray[np.float64]:
    T = np.eye(3)
    if _TRANSFORM in tags:
        T[:2] = np.reshape(tags.valueof(_TRANSFORM), (4, 4))[:2, [0, 1, 3]]
    elif _PIXEL_SCALE in tags and _TIE_POINTS in tags:
        tie = np.ravel(tags.valueof(_TIE_POINTS))
        T[:2, :2] = np.diag(np.multiply(tags.valueof(_PIXEL_SCALE)[:2], [1, -1]))
        T[:2, 2] = tie[3:5] - T[:2, :2] @ tie[:2]
    else:
        raise InputError(
            "not-a-dem", "the TIFF does not say where its pixels lie. Export it as a GeoTIFF, with gdalwarp."
        )
    if keys.get(_RASTER_TYPE) != _PIXEL_IS_POINT:
        T[:2, 2] += T[:2, :2] @ [0.5, 0.5]
    if not (np.isfinite(T).all() and np.linalg.det(T)):
        raise malformed("the GeoTIFF's pixels have no size")
    return T


def _frame(keys: dict[int, int], centre: NDArray[np.float64], T_map_pixel: NDArray[np.float64]) -> Frame:
    code, reach = keys.get(_PROJECTED_CRS) or keys.get(_GEOGRAPHIC_CRS), np.abs(centre).max()
    frame = frame_of(lambda: CRS.from_epsg(code) if code and code != _USER_DEFINED else None, keys, reach)
    looks_angular = not frame.units and reach <= 360 and np.abs(T_map_pixel[:2, :2]).max() < 0.05
    if frame.in_degrees or looks_angular:
        raise InputError(
            "geographic-coordinates",
            f"its east and north are in degrees. {_REPROJECT.format(_utm_code(*centre))}",
        )
    return frame


def _utm_code(longitude: float, latitude: float) -> int:
    return (32601 if latitude >= 0 else 32701) + int((longitude + 180) % 360 // 6)


def _stretch(frame: Frame, centre: NDArray[np.float64]) -> float:
    """Distance on the map over distance on the ground, if they differ enough to matter."""
    if not frame.crs:
        return 1.0
    projection = Proj(frame.crs)
    place = projection(centre[0], centre[1], inverse=True)
    factors = projection.get_factors(*place)
    most, least = factors.tissot_semimajor, factors.tissot_semiminor
    if not np.isfinite([most, least]).all():
        return 1.0
    if most / least > 1 + 2 * _MOST_STRETCH:
        raise InputError(
            "distorted-projection",
            f"its projection distorts angles by up to {factors.angular_distortion:.1f} degrees here. "
            + _REPROJECT.format(_utm_code(*place)),
        )
    stretch = float(most + least) / 2
    return stretch if abs(stretch - 1) > _MOST_STRETCH else 1.0


def _heights(page: Any, frame: Frame) -> tuple[NDArray[np.float32], list[str]]:
    stored, notes = page_pixels(page), []
    missing = np.zeros(stored.shape[:2], bool)
    if stored.ndim == 3:
        stored, missing = stored[..., 0], stored[..., 1] == 0 if any(page.extrasamples) else missing
    if mark := page.tags.valueof(_NO_DATA):
        missing |= stored == float(mark.replace(",", "."))
    items = dict(re.findall(r'role="(\w+)"[^>]*>([^<]*)<', page.tags.valueof(_METADATA, "")))
    metres = METRES[frame.units or "m"] * frame.height_factor
    if unit := items.get("unittype", "").lower():
        metres = METRES["us-ft" if "us" in unit else "ft"] if re.search("f(oo|ee)?t", unit) else 1.0
        metres = METRES["cm"] if unit.startswith(("cm", "centim")) else metres
    if metres != 1:
        assumed = "" if unit or frame.has_height_unit else " The file names only the unit of east and north."
        notes.append(f"Heights were converted to metres, at {metres:.4f} m a unit.{assumed}")
    heights = stored.astype(np.float32)
    heights *= float(items.get("scale", 1)) * metres
    heights += float(items.get("offset", 0)) * metres
    missing |= ~((heights > _EARTHLY[0]) & (heights < _EARTHLY[1])) | (stored == -9999)
    heights[missing] = np.nan
    if (voids := _zero_voids(heights)).any():
        heights[voids] = np.nan
        notes.append(f"{np.count_nonzero(voids):,} heights of 0 amid high ground were taken for no data.")
    return heights, notes


def _zero_voids(heights: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Reprojection fills a margin with zeros, and says nothing. A sea, unlike that, has a low shore."""
    zero: NDArray[np.bool_] = heights == 0
    if not zero.any():
        return zero
    regions, count = ndimage.label(zero, np.ones((3, 3)))
    rim = ndimage.maximum_filter(zero, 3) & ~zero & ~np.isnan(heights)
    owners = ndimage.maximum_filter(regions, 3)[rim]
    high = np.bincount(owners, heights[rim] > _HIGHEST_SHORE, count + 1)
    is_void = high > 0.9 * np.bincount(owners, minlength=count + 1)
    return np.asarray(is_void[regions])
