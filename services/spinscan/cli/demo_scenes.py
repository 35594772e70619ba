"""What `spinscan demo` can show."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from spinscan.client.options import SceneKeywords
from spinscan.client.sources import Source
from spinscan.formats.types import Articulated, Mesh
from spinscan.geometry.kinematics import posed_mesh
from spinscan.simulate.objects import excavator, vehicles
from spinscan.simulate.scenes import Truth
from spinscan.simulate.survey import airborne_survey
from spinscan.simulate.workbench import DEPTH_SCALE, workbench


class Demo(NamedTuple):
    """Lengths are in metres. `joints` are the true values on the articulated model, if there is one."""

    description: str
    models: Mapping[str, Mesh | Articulated]
    scan: Source
    options: SceneKeywords
    truths: list[Truth]
    joints: dict[str, float]


def bench() -> Demo:
    models, depth, K, truths = workbench()
    options: SceneKeywords = {"units": "m", "K": K, "depth_scale": DEPTH_SCALE}
    return Demo("a cluttered 640 x 480 depth image", models, depth, options, truths, {})


def survey() -> Demo:
    joints = {"slew": 1.1, "boom": 0.35, "stick": 0.5}
    shapes = vehicles() | {"excavator": posed_mesh(excavator(), joints)}
    parked = ("excavator", "van", "van", "ambulance", "pickup", "tanker", "box-lorry", "car", "tractor")
    cloud, truths = airborne_survey(np.random.default_rng(0), [(name, shapes[name]) for name in parked])
    description = f"{len(cloud.points):,} airborne points over 100 x 100 m"
    models: dict[str, Mesh | Articulated] = {**shapes, "excavator": excavator()}
    return Demo(description, models, cloud, {"units": "m"}, truths, joints)


SCENES = {"bench": bench, "survey": survey}
