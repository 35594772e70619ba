"""Would the photograph fit better from somewhere else?

From a wrong position the skyline keeps much of its shape but moves, which looks like a turn of the camera.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from spinscan.coregistration.horizon.edges import Edges
from spinscan.coregistration.horizon.fitting import Poses, fit
from spinscan.coregistration.horizon.skyline import render_skyline
from spinscan.coregistration.horizon.terrain import Terrain
from spinscan.geometry.kernel import Doubles
from spinscan.geometry.threads import parallel_map

_SIDESTEPS = (0.0, -0.04, 0.04, -0.1, 0.1)
"""Where to start, in shares of the distance to the skyline."""
_GATES = ((16, 16, 12), (12, 8, 6), (4, 4, 3))


class Elsewhere(NamedTuple):
    rotation: Doubles
    offset: Doubles
    score: float


def look_elsewhere(edges: Edges, terrain: Terrain, pose: Poses, distance: float) -> list[Elsewhere]:
    """Fits with the position set free, from several places around the given one.

    `distance` is that of the skyline.
    """
    yaw = math.atan2(*pose.rotation[:2, 2])

    def settle(sidestep: float) -> Elsewhere:
        offset = sidestep * distance * np.array([math.cos(yaw), -math.sin(yaw), 0])
        turned = Rotation.from_rotvec([0, 0, sidestep]).as_matrix() @ pose.rotation
        poses = Poses(turned[None], np.zeros((1, 4)))
        for gates in _GATES:
            offset = terrain.over_ground(offset)
            sector = yaw - sidestep, 0.65 * edges.width + 0.03
            skyline = render_skyline(terrain.moved(offset), edges.pixel, sector)
            poses, found = fit(edges, skyline, poses, gates, 0.03 * distance)
            offset = offset + poses.slack[0, 1:]
            poses = replace(poses, slack=poses.slack * [1, 0, 0, 0])
        return Elsewhere(poses.rotation[0], offset, found.scores(edges.grain)[0])

    return parallel_map(settle, _SIDESTEPS)
