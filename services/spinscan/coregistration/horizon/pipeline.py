"""The horizon job, stage by stage."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from spinscan.coregistration.horizon.edges import SMALLEST, find_edges
from spinscan.coregistration.horizon.fitting import Poses
from spinscan.coregistration.horizon.matching import PRIOR_REACH, Match, match
from spinscan.coregistration.horizon.skyline import render_skyline
from spinscan.coregistration.horizon.terrain import Terrain, cast, stand
from spinscan.coregistration.horizon.verdict import MIN_CONFIDENCE, confidence_of, doubt_of
from spinscan.formats.types import Calibration, Dem, Image
from spinscan.geometry.attitude import angles_of, degrees_between, rotation_of
from spinscan.geometry.kernel import Doubles
from spinscan.geometry.lens import to_rays
from spinscan.geometry.threads import single_threaded_blas
from spinscan.schemas.horizon import HorizonEvidence, HorizonResult, Orientation, TerrainPoint
from spinscan.schemas.problems import InputError

_NARROWEST = 2.0
"""Degrees across the photograph."""
_AS_GOOD = 0.95
_BLANK = "The photograph shows no edge between sky and ground. It may be fogged or dark."
_RUNS_OUT = "The DEM ends before the skyline, or is flat, in every direction. Give one that reaches further."


def _check(photo: Image, camera: Calibration, pixels: Doubles) -> None:
    size = np.array(photo.pixels.shape[1::-1])
    shape = f"{size[0]} x {size[1]} pixels"
    if size.min() < max(SMALLEST, size.max() / 20):
        raise InputError("small-photo", f"The photograph is {shape}: too small or narrow to show a skyline.")
    if math.degrees(size.max() / camera.K[0, 0]) < _NARROWEST or camera.K[0, 0] < size.max() / 8:
        raise InputError(
            "camera-mismatch",
            f"A focal length of {camera.K[0, 0]:g} does not suit a photograph of {shape}. Give it in pixels, "
            f"for a view between {_NARROWEST:g} and 150 degrees wide.",
        )
    if (np.abs(camera.K[:2, 2] - size / 2) > size / 2).any():
        raise InputError(
            "camera-mismatch",
            f"The principal point lies outside the photograph of {shape}. Scale K with it.",
        )
    outside = pixels[(np.abs(pixels - (size - 1) / 2) > size / 2).any(axis=1)]
    if len(outside):
        raise InputError(
            "pixel-off-photo",
            f"{outside[0].tolist()} is outside the photograph of {shape}. Give (column, row).",
        )


def _ranges(terrain: Terrain, camera: Calibration, pose: Poses, pixels: Doubles) -> list[TerrainPoint]:
    rays = to_rays(camera, pixels) @ pose.rotation.T
    ranges, places = cast(terrain, rays / np.linalg.norm(rays, axis=1, keepdims=True))
    return [
        TerrainPoint(pixel=pixel, range=None, position=None)
        if math.isnan(length)
        else TerrainPoint(pixel=pixel, range=length, position=place)
        for pixel, length, place in zip(pixels.tolist(), ranges.tolist(), places.tolist(), strict=True)
    ]


def _evidence(found: Match) -> HorizonEvidence:
    return HorizonEvidence(
        matched_share=found.matched,
        matched_span=found.span,
        residual=found.residual,
        uncertainty=found.uncertainty,
        rival_ratio=found.rival_ratio,
        parallax=math.degrees(100 / found.distance),
    )


def orient(
    photo: Image,
    camera: Calibration,
    dem: Dem,
    position: ArrayLike,
    *,
    prior: Orientation | None = None,
    pixels: Sequence[tuple[float, float]] = (),
    on_stage: Callable[[str, float], None] = lambda stage, done: None,
) -> HorizonResult:
    """The orientation of a camera at (east, north, height), and the terrain at its (column, row) `pixels`."""
    asked = np.array(pixels, dtype=np.float64).reshape(-1, 2)
    _check(photo, camera, asked)
    terrain = stand(dem, np.array(position, dtype=np.float64))
    notes = [*photo.notes, *dem.notes, *terrain.notes]
    start = None if prior is None else np.array(prior.angles)

    with single_threaded_blas():
        on_stage("find edges", 0.0)
        readings = find_edges(photo, camera, 0 if prior is None else round(prior.roll / 90))
        on_stage("render skyline", 0.2)
        skyline = render_skyline(terrain, readings[0].pixel)
        on_stage("match", 0.3)
        found = match(readings, terrain, skyline, start)
    if found is None:
        reason = _BLANK if skyline.known.any() else _RUNS_OUT
        return HorizonResult(orientation=None, confidence=0, reason=reason, notes=notes)

    evidence = _evidence(found)
    result = HorizonResult(orientation=None, confidence=confidence_of(found), evidence=evidence, notes=notes)
    if result.confidence < MIN_CONFIDENCE:
        result.reason = doubt_of(found)
        if (unknown := 1 - skyline.known.mean()) > 0.1:
            result.notes.append(f"The DEM may end before the skyline in {unknown:.0%} of all directions.")
        return result
    result.orientation = Orientation.of(angles_of(found.pose.rotation))
    result.ranges = _ranges(terrain, camera, found.pose, asked)
    if found.gain > _AS_GOOD:
        result.notes.append(
            "The skyline fits as well from other places nearby, so the orientation rests on the position: "
            f"each 100 m of error in that turns it by up to {evidence.parallax:.1f} degrees."
        )
    if start is not None and (turn := degrees_between(found.pose.rotation, rotation_of(start))) > PRIOR_REACH:
        result.notes.append(f"The skyline fits {turn:.0f} degrees from the prior, and nowhere near it.")
    return result
