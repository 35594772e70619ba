"""Where to stand to look at a cloud, and the picture from there."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from scipy import ndimage

from spinscan.geometry.kernel import Doubles
from spinscan.geometry.overlay import Posed, draw_overlay
from spinscan.geometry.transforms import apply, facing, rigid

_NORTH, _UP = np.array([0.0, 1, 0]), np.array([0.0, 0, 1])
_SIDES = (1280, 640, 426, 320, 213, 160, 106, 80)
"""The sizes of depth image that are tried, until the points fill one."""
_WIDEST_COSINE = 0.45


class Standpoint(NamedTuple):
    """`up` is the scene's own, and `top` what is up in the picture."""

    eye: Doubles
    target: Doubles
    up: Doubles
    top: Doubles

    def camera(self) -> Doubles:
        """`T_camera_scene`"""
        level = facing(self.top)
        rotation = facing(level @ (self.target - self.eye)) @ level
        return rigid(rotation, -rotation @ self.eye)


def _unit(vectors: ArrayLike) -> Doubles:
    unit: Doubles = vectors / np.maximum(np.linalg.norm(np.asarray(vectors), axis=-1, keepdims=True), 1e-300)
    return unit


def _sample(points: Doubles, count: int = 3000) -> tuple[Doubles, Doubles, float]:
    """Some of the points, their middle and their width, which strays do not stretch."""
    some = points[np.random.default_rng(0).integers(len(points), size=count)]
    low, high = np.quantile(some, [0.005, 0.995], axis=0)
    return some, (low + high) / 2, float((high - low).max()) or 1.0


def _floor(some: Doubles, width: float, near: Doubles, cosine: float) -> Doubles | None:
    """The normal of a plane that holds many points, among those within `cosine` of facing `near`."""
    a, b, c = some[np.random.default_rng(0).integers(len(some), size=(3, 400))]
    normals = _unit(np.cross(b - a, c - a))
    heights = (some - some[0]) @ normals.T - ((a - some[0]) * normals).sum(axis=1)
    shares = (np.abs(heights) < 0.005 * width).mean(axis=0) * (np.abs(normals @ near) > cosine)
    best = shares.argmax()
    # Things stand on a floor, so it faces the side that most of the other points are on.
    balance = np.sign(heights[:, best]) @ (np.abs(heights[:, best]) > 0.01 * width)
    side = normals[best] @ near if cosine else balance
    return normals[best] * (-1 if side < 0 else 1) if shares[best] > 0.2 else None


def _from_sensor(some: Doubles, width: float, viewpoint: Doubles) -> Standpoint | None:
    """None if the scan lies all round, or too wide for one picture."""
    rays = _unit(some - viewpoint)
    ahead = _unit(rays.mean(axis=0))
    if np.quantile(rays @ ahead, 0.01) < _WIDEST_COSINE:
        return None
    # A sensor at the origin that looks along z has a camera's axes.
    is_camera = abs(ahead[2]) > 0.6 and not viewpoint.any()
    top = -np.sign(ahead[2]) * _NORTH if is_camera or abs(ahead[2]) > 0.95 else _UP
    floor = _floor(some, width, _unit(top - 0.7 * ahead), 0.65)
    distance = np.median((some - viewpoint) @ ahead)
    return Standpoint(viewpoint, viewpoint + distance * ahead, top if floor is None else floor, top)


def _aslant(middle: Doubles, width: float, up: Doubles) -> Standpoint:
    return Standpoint(middle + 3 * width * np.array([-0.3, -0.6, 0.74]) @ facing(up), middle, up, up)


def standpoint_of(points: Doubles, viewpoint: Doubles | None, is_survey: bool = False) -> Standpoint:
    """The sensor's own if it is known or can be guessed, else a place above the floor."""
    some, middle, width = _sample(points)
    if is_survey:
        return _aslant(middle, width, _UP)
    if viewpoint is not None:
        return _from_sensor(some, width, viewpoint) or _aslant(middle, width, _UP)
    if _floor(some, width, _UP, 0.97) is not None and abs(middle[2]) < 0.5 * width:
        return _aslant(middle, width, _UP)
    # Many files hold a camera's cloud and do not say so.
    is_ahead = np.linalg.norm(middle[:2]) < abs(middle[2]) < 10 * width
    if is_ahead and (guess := _from_sensor(some, width, np.zeros(3))):
        return guess
    floor = _floor(some, width, _UP, 0)
    return _aslant(middle, width, _UP if floor is None else floor)


def above(points: Doubles) -> Standpoint:
    """As on a map."""
    _, middle, width = _sample(points)
    return Standpoint(middle + 20 * width * _UP, middle, _UP, _NORTH)


def _depth_image(plane: Doubles, z: Doubles, frame: Doubles, side: int) -> tuple[Doubles, Doubles]:
    focal = (side - 1) / (frame[1] - frame[0]).max()
    shape = np.maximum(np.ceil((frame[1] - frame[0]) * focal)[::-1].astype(int) + 1, side // 4)
    centre = (shape[::-1] - 1) / 2 - frame.mean(axis=0) * focal
    x, y = np.rint(plane * focal + centre).T
    inside = (x >= 0) & (x < shape[1]) & (y >= 0) & (y < shape[0])
    depth = np.full(shape.prod(), np.inf)
    np.minimum.at(depth, (y * shape[1] + x)[inside].astype(int), z[inside])
    return depth.reshape(shape), np.array([[focal, 0, centre[0]], [0, focal, centre[1]], [0, 0, 1]])


def draw_cloud(points: Doubles, standpoint: Standpoint, models: Sequence[Posed]) -> Image.Image:
    """`draw_overlay` for a cloud, with poses in its own frame."""
    camera = standpoint.camera()
    in_camera = [model._replace(pose=camera @ model.pose) for model in models]

    def projected(seen: Doubles) -> tuple[Doubles, Doubles]:
        seen = seen[seen[:, 2] > 0.2 * np.linalg.norm(seen, axis=1)]
        return seen[:, :2] / seen[:, 2:], seen[:, 2]

    plane, z = projected(apply(camera, points))
    framed = np.vstack(
        [np.quantile(plane[:: 1 + len(plane) // 20_000], [0.001, 0.999], axis=0)]
        + [projected(model.vertices)[0] for model in in_camera]
    )
    margin = 0.03 * np.ptp(framed, axis=0).max() + 1e-9
    frame = np.array([framed.min(axis=0) - margin, framed.max(axis=0) + margin])
    for side in _SIDES:
        depth, K = _depth_image(plane, z, frame, side)
        filled = np.isfinite(depth)
        if filled.sum() > 0.62 * ndimage.maximum_filter(filled, 5).sum():
            break
    # Closes the gaps between points, and those through which a farther surface shows.
    depth = ndimage.maximum_filter(ndimage.minimum_filter(depth, 2), 2, origin=-1)
    depth = ndimage.median_filter(np.where(np.isinf(depth), ndimage.minimum_filter(depth, 3), depth), 3)
    return draw_overlay(np.nan_to_num(depth, posinf=0), K, in_camera)
