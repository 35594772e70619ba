"""Articulated models, in single views."""

from dataclasses import replace

import numpy as np
import pytest

from spinscan import local
from spinscan.formats.types import Articulated, Joint
from spinscan.geometry.kinematics import link_poses, posed_mesh
from spinscan.geometry.meshes import merge
from spinscan.geometry.transforms import apply, rigid
from spinscan.simulate.objects import excavator, vehicles
from spinscan.simulate.scenes import World, upright
from spinscan.simulate.sensor import RangeSensor, camera_at, direction
from spinscan.simulate.shapes import box, prism, rod
from spinscan.surface.library import model_from_arrays

EXCAVATOR = excavator()


@pytest.fixture(scope="module")
def library():
    model = local.load_model("excavator", EXCAVATOR)
    stored = replace(model, stack=model_from_arrays(model.stack.to_arrays()))
    return [stored, local.load_model("tractor", vehicles()["tractor"])]


def scan(mesh, width, seed=0):
    rng, world = np.random.default_rng(seed), World(width)
    world.add(mesh, rigid(upright(rng)), "it")
    world.add_ground(rng)
    cloud, [truth] = world.scan(
        rng, RangeSensor(0.3), [camera_at(3 * width * direction(0, 55), (0, 0, 0), width, (260, 260))]
    )
    return replace(cloud, units="m"), truth.T_scene_model


def test_links_follow_their_joints():
    poses = link_poses("tracks", EXCAVATOR.joints, {"slew": np.pi / 2, "boom": None})
    np.testing.assert_allclose(poses["stick"][:3, 3], (0.3, 2.35, 3.6), atol=1e-12)


@pytest.mark.parametrize("seed", range(4))
def test_an_excavator_gives_its_pose_and_joints(library, seed):
    rng = np.random.default_rng(seed)
    joints = {joint.name: rng.uniform(joint.lower, joint.upper) for joint in EXCAVATOR.joints}
    cloud, pose = scan(posed_mesh(EXCAVATOR, joints), 14, seed)
    [match] = local.search(cloud, library).matches
    assert match.model == "excavator"
    assert match.joints == pytest.approx(joints, abs=np.radians(4))
    np.testing.assert_allclose(match.T_scene_model, pose, atol=0.08)


def test_joints_keep_to_their_limits_and_another_vehicle_is_no_excavator(library):
    folded, _ = scan(posed_mesh(EXCAVATOR, {"boom": 1.4}), 14)
    result = local.search(folded, library)
    assert not result.matches
    assert all(
        found.joints["boom"] is None or found.joints["boom"] <= 0.5
        for found in result.candidates
        if found.joints
    )
    assert not local.search(scan(vehicles()["tanker"], 14)[0], library).matches


def test_a_sliding_joint_is_in_the_scenes_unit_and_a_hidden_part_is_unseen():
    links = {
        "frame": merge(
            [box((0, 0, 0), (0.4, 0.3, 0.15)), prism([(0, 0.15), (0.15, 0.15), (0, 0.3)], 0, 0.2, axis=1)]
        ),
        "slide": merge([box((0, 0, 0), (0.1, 0.12, 0.09)), rod((0.05, 0.03, 0), (0.05, 0.03, 0.16), 0.025)]),
        "cam": box((0, -0.02, 0), (0.08, 0.02, 0.04)),
    }
    joints = (
        Joint("feed", "prismatic", "frame", "slide", rigid(shift=(0.16, 0.1, 0.15)), np.eye(3)[0], 0, 0.14),
        Joint("inner", "revolute", "frame", "cam", rigid(shift=(0.2, 0.15, 0.05)), np.eye(3)[2], -3, 3),
    )
    machine = Articulated(links, joints, "frame")
    mesh = posed_mesh(machine, {"feed": 0.09, "inner": 1.0})
    cloud, pose = scan(mesh, 1.3)
    in_mm = replace(cloud, points=1000 * cloud.points, viewpoint=1000 * cloud.viewpoint, units="mm")
    [match] = local.search(in_mm, [local.load_model("machine", machine)]).matches
    assert match.joints == {"feed": pytest.approx(90, abs=5), "inner": None}
    corners = links["frame"].vertices
    assert (
        np.abs(apply(np.array(match.T_scene_model), 1000 * corners) - 1000 * apply(pose, corners)).max() < 5
    )
