"""A cloud as its sensor saw it: the nearest point along each ray."""

import math
from typing import NamedTuple

import numpy as np

from spinscan.geometry.kernel import Doubles, Flags, Floats, Ints, inner, kernel
from spinscan.geometry.transforms import facing, rigid
from spinscan.geometry.vectors import Vector, dot, move, row

_POINTS_PER_PIXEL = 1.9
_MAX_SIDE = 4096
_WIDEST_PIXEL = 0.05


class RangeImage(NamedTuple):
    """An equal-area map of the directions around a sensor, so a camera and a spinning lidar fit alike.

    `frame` takes `points` to the sensor's frame. `pixel` is in radians, and `corner` is the map
    position of pixel (0, 0). `nearest` holds an index into `points`, or -1.
    """

    frame: Doubles
    pixel: float
    corner: tuple[float, float]
    nearest: Ints
    ranges: Floats
    points: Floats


def sensor_of(image: RangeImage) -> Doubles:
    return -image.frame[:3, 3] @ image.frame[:3, :3]


@inner
def _map_position(frame: Doubles, p: Vector) -> Vector:
    """Lambert's azimuthal coordinates of a point, and its range."""
    q = move(frame, p)
    distance = math.sqrt(dot(q, q))
    scale = math.sqrt(2 / (distance * (distance + q[2]) + 1e-60))
    return q[0] * scale, q[1] * scale, distance


@inner
def pixel_of(image: RangeImage, p: Vector) -> tuple[int, int, float]:
    """Row, column and range of a point. Outside the image it is a border pixel, which is empty."""
    u, v, distance = _map_position(image.frame, p)
    y = min(max((v - image.corner[1]) / image.pixel, 1.0), image.nearest.shape[0] - 2.0)
    x = min(max((u - image.corner[0]) / image.pixel, 1.0), image.nearest.shape[1] - 2.0)
    return int(y), int(x), distance


@inner
def nearest_around(image: RangeImage, y: int, x: int) -> float:
    """The least range in a pixel and its four neighbours."""
    ranges = image.ranges
    return float(
        min(
            min(min(ranges[y - 1, x], ranges[y + 1, x]), min(ranges[y, x - 1], ranges[y, x + 1])),
            ranges[y, x],
        )
    )


@kernel
def map_all(frame: Doubles, points: Floats, mapped: Floats) -> None:
    for i in range(len(points)):
        mapped[0, i], mapped[1, i], mapped[2, i] = _map_position(frame, row(points, i))


@kernel
def splat(mapped: Floats, image: RangeImage) -> int:
    """Fill the image, and count the pixels that are hit."""
    scale, filled = 1 / image.pixel, 0
    for i in range(mapped.shape[1]):
        y, x = int((mapped[1, i] - image.corner[1]) * scale), int((mapped[0, i] - image.corner[0]) * scale)
        filled += image.nearest[y, x] < 0
        if mapped[2, i] < image.ranges[y, x]:
            image.ranges[y, x], image.nearest[y, x] = mapped[2, i], i
    return filled


@kernel
def _hidden_share(image: RangeImage, stride: int, depth: float) -> float:
    hidden = 0
    for i in range(0, len(image.points), stride):
        y, x, distance = pixel_of(image, row(image.points, i))
        # Behind its own pixel and all four neighbours: an edge or a slope is not enough.
        farthest = image.ranges[y, x]
        for value in (
            image.ranges[y - 1, x],
            image.ranges[y + 1, x],
            image.ranges[y, x - 1],
            image.ranges[y, x + 1],
        ):
            farthest = max(farthest, value)
        hidden += distance > farthest + max(depth, 4 * image.pixel * distance)
    return hidden * stride / len(image.points)


def hidden_share(image: RangeImage, depth: float) -> float:
    """The share of the points that lie over `depth` behind others, as no single scan's points can."""
    return _hidden_share(image, 1 + len(image.points) // 8000, depth)


def _ragged(filled: Flags) -> bool:
    """Whether most filled pixels have an empty neighbour."""
    whole = filled[1:-1, 1:-1] & filled[:-2, 1:-1] & filled[2:, 1:-1] & filled[1:-1, :-2] & filled[1:-1, 2:]
    return bool(np.count_nonzero(whole) < 0.25 * np.count_nonzero(filled))


def build_range_image(points: Floats, viewpoint: Doubles) -> RangeImage:
    """Project a cloud, with pixels just large enough to leave no gaps between its rays."""
    rays = points[:: 1 + len(points) // 1000] - viewpoint
    forward = (rays / (np.linalg.norm(rays, axis=1, keepdims=True) + 1e-300)).mean(axis=0)
    rotation = facing(forward + np.array([0, 0, 1e-9]))
    frame = rigid(rotation, -rotation @ viewpoint)
    mapped = np.empty((3, len(points)), np.float32)
    map_all(frame, points, mapped)
    mapped[:2] = np.clip(mapped[:2], -2, 2)
    low = mapped[:2].min(axis=1).astype(np.float64)
    span = mapped[:2].max(axis=1) - low + 1e-9

    def draw(pixel: float) -> tuple[RangeImage, float]:
        """The image, and its points a pixel as a share of the ideal."""
        pixel = max(pixel, float(span.max()) / _MAX_SIDE)
        shape = (int(span[1] / pixel) + 7, int(span[0] / pixel) + 7)
        corner = (float(low[0] - 3 * pixel), float(low[1] - 3 * pixel))
        nearest, ranges = np.full(shape, -1, np.int32), np.full(shape, np.inf, np.float32)
        image = RangeImage(frame, pixel, corner, nearest, ranges, points)
        return image, len(points) / splat(mapped, image) / _POINTS_PER_PIXEL

    image, crowding = draw(math.sqrt(span.prod() * 0.7 * _POINTS_PER_PIXEL / len(points)))
    for _ in range(4):
        if 0.88 < crowding < 1.25:
            break
        image, crowding = draw(image.pixel / math.sqrt(crowding))
    # Rays that come in rings, or that repeat, crowd some pixels and leave gaps all the same.
    while _ragged(image.nearest >= 0) and image.pixel < _WIDEST_PIXEL:
        image, _ = draw(1.4 * image.pixel)
    return image


def blank_range_image() -> RangeImage:
    """What kernels get for a scan with no viewpoint; its `pixel` is zero."""
    nothing = np.empty((0, 3), np.float32)
    return RangeImage(np.eye(4), 0.0, (0.0, 0.0), np.empty((0, 0), np.int32), nothing, nothing)
