"""The demo's scene: machine parts and model vehicles on a cluttered bench, seen by a depth camera."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spinscan.formats.types import Mesh
from spinscan.geometry.kernel import Doubles
from spinscan.geometry.meshes import merge, scaled
from spinscan.simulate.objects import machine_parts, vehicles
from spinscan.simulate.random_objects import plain
from spinscan.simulate.scenes import Truth, World, upright
from spinscan.simulate.sensor import RangeSensor, camera_at, direction

DEPTH_SCALE = 0.0001
_ON_THE_BENCH = ("excavator", "van", "bracket", "gear", "gear", "pipe-elbow", "valve")
_TOY_SCALE = 1 / 28


class Workbench(NamedTuple):
    """The library in metres, and a depth image in units of `DEPTH_SCALE` metres."""

    models: dict[str, Mesh]
    depth: NDArray[np.uint16]
    K: Doubles
    truths: list[Truth]


def workbench(seed: int = 0) -> Workbench:
    """Some of the library is absent, among it the van's near twin, the ambulance."""
    rng = np.random.default_rng(seed)
    toys = {name: scaled(vehicles()[name], _TOY_SCALE) for name in ("van", "ambulance", "excavator")}
    models = machine_parts() | toys
    world = World(0.7)
    for name in _ON_THE_BENCH:
        world.drop(rng, models[name], upright(rng), name, tries=60)
    for _ in range(7):
        world.drop(rng, scaled(merge(plain(rng)), 0.11), upright(rng), tries=30)
    world.add_ground(rng, size=2.4)
    camera = camera_at(1.3 * direction(-90, 48), (0, -0.02, 0.02), 1.1, (480, 640))
    depth, truths = world.depth_image(rng, RangeSensor(noise=0.3, ripple=0.15, grazing=82, shadow=2), camera)
    return Workbench(models, np.rint(depth / DEPTH_SCALE).astype(np.uint16), camera.K, truths)
