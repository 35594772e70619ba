"""A quick alignment and a rough look at every hypothesis, so that few need the full test."""

import math

import numpy as np

from spinscan.geometry.closest import Surface, locate, sample_near
from spinscan.geometry.icp import BATCH, align
from spinscan.geometry.kernel import Doubles, Floats, Ints, inner, kernel
from spinscan.geometry.neighbours import ball
from spinscan.geometry.vectors import add, dot, move, move_back, rotate, row, sub, unit
from spinscan.surface.level import Cloud
from spinscan.surface.sight import VERDICTS, Sight, look, sensor_in_model
from spinscan.surface.stack import Stack

_LOOKS = 112


@kernel
def points_near(cloud: Cloud, surface: Surface, radius: float, pose: Doubles, found: Ints) -> int:
    """Write to `found` the points within the band around a posed surface, and count them."""
    count = 0
    for i in found[: ball(cloud.grid, move_back(pose, (0.0, 0.0, 0.0)), radius + 2, found)]:
        found[count] = i
        count += sample_near(surface, move(pose, row(cloud.points, i))) >= 0
    return count


@kernel
def pick_evenly(found: Ints, count: int, chosen: Ints) -> Ints:
    picks = min(count, len(chosen))
    for k in range(picks):
        chosen[k] = found[k * count // picks]
    return chosen[:picks]


@inner
def _glance(sight: Sight, surface: Surface, pose: Doubles, shares: Floats) -> None:
    """The root of the share of the model's face that gets each verdict of `look`."""
    sensor, total = sensor_in_model(sight, pose), 0.1
    for i in range(min(_LOOKS, len(surface.points))):
        p, n = row(surface.points, i), row(surface.normals, i)
        facing = dot(unit(sub(sensor, p)), n)
        if facing > 0.2:
            shares[look(sight, pose, p, n, facing)[0]] += facing
            total += facing
    for verdict in range(len(shares)):
        shares[verdict] = math.sqrt(shares[verdict] / total)


@kernel
def _screen(
    cloud: Cloud, sight: Sight, surface: Surface, radius: float, poses: Doubles, features: Floats
) -> None:
    found, chosen = np.empty(16384, np.int32), np.empty(BATCH, np.int32)
    tolerance = sight.tolerance + 0.1
    for k in range(len(poses)):
        pose, out = poses[k], features[k]
        count = points_near(cloud, surface, radius, pose, found)
        some = pick_evenly(found, count, chosen)
        align(surface, cloud.points, cloud.normals, cloud.signed, some, pose, (2.4, tolerance + 0.5), 6, 0.0)
        on = gaps = cosines = askew = inside = loose = outside = 0.0
        normals = (0.0, 0.0, 0.0)
        for i in found[:count]:
            p, n = move(pose, row(cloud.points, i)), rotate(pose, row(cloud.normals, i))
            sample, height, overhang, cosine = locate(surface, p, n, cloud.signed)
            gap = math.sqrt(height * height + overhang * overhang) / tolerance
            if sample >= 0 and gap < 1 and cosine > 0.7:
                on, gaps, cosines = on + 1, gaps + gap, cosines + cosine
                normals = add(normals, row(surface.smooth, sample))
            elif sample >= 0:
                askew += gap < 1
                loose += (gap >= 1) & (gap < 2)
                inside += (gap >= 2) & (height < -tolerance)
                outside += (gap >= 2) & (height >= -tolerance)
        flatness = math.sqrt(dot(normals, normals)) / (on + 0.01)
        out[0], out[1], out[2] = math.log(on + 1), gaps / (on + 0.01), math.sqrt(1.01 - cosines / (on + 0.01))
        out[3], out[4], out[5] = math.sqrt(1.01 - flatness), math.log(len(surface.points)), tolerance
        for column, misfits in enumerate((askew, loose, inside, outside)):
            out[6 + column] = math.sqrt(misfits / (on + misfits + 1))
        if sight.image.pixel > 0:
            _glance(sight, surface, pose, out[10:])


def screen(cloud: Cloud, sight: Sight, stack: Stack, poses: Doubles) -> Floats:
    """Improve the poses in place, and give a few features of each for the `screen` network."""
    features = np.zeros((len(poses), 10 + VERDICTS), np.float32)
    _screen(cloud, sight, stack.surface, stack.radius, poses, features)
    return features
