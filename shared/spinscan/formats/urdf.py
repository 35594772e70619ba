"""A URDF and its meshes in a zip, through yourdfpy."""

import io
import math
from collections import Counter
from dataclasses import replace
from typing import Literal

import numpy as np
import yourdfpy
from lxml import etree
from numpy.typing import NDArray
from trimesh.transformations import rotation_matrix, translation_matrix

from spinscan.formats.archive import Archive
from spinscan.formats.errors import decoding, empty, malformed
from spinscan.formats.polygons import joined
from spinscan.formats.types import Articulated, Joint, Mesh
from spinscan.formats.urdf_shapes import Shapes
from spinscan.schemas.problems import InputError

_XACRO = "Expand a xacro file first: xacro robot.xacro > robot.urdf"


def read_urdf_zip(archive: Archive) -> Articulated:
    path = _the_urdf(archive)
    robot, shapes = _parse(archive.read(path), path), Shapes(archive, path)
    links, root = {link.name: link for link in robot.links}, _root_of(robot)
    bodies: dict[str, list[Mesh]] = {}
    joints: list[Joint] = []
    notes: list[str] = []

    # Each link, the rigid body that it is part of, and its pose in that body. The list grows as it is walked.
    reached = [(root, root, np.eye(4))]
    for link, body, pose in reached:
        bodies.setdefault(body, []).extend(shapes.of(links[link], pose))
        for given in (joint for joint in robot.joints if joint.parent == link):
            origin = pose if given.origin is None else pose @ given.origin
            if given.type == "fixed":
                reached.append((given.child, body, origin))
            elif (joint := _moving_joint(given, body, origin)).lower == joint.upper:
                notes.append(f"The joint {joint.name!r} has equal limits, so it is taken to be fixed.")
                reached.append((joint.child, body, _locked(joint)))
            else:
                joints.append(joint)
                reached.append((joint.child, joint.child, np.eye(4)))
    if len(reached) < len(links):
        raise _bad("its joints form a loop. Remove the joint that closes it.")

    meshes = {body: replace(joined(parts), units="m") for body, parts in bodies.items()}
    if not any(len(mesh.triangles) for mesh in meshes.values()):
        raise empty()
    numbers = [*(mesh.vertices for mesh in meshes.values()), *(joint.origin for joint in joints)]
    if not all(np.isfinite(array).all() for array in numbers):
        raise _bad("an origin, size or scale is not a finite number. Mend it.")
    return Articulated(meshes, tuple(joints), root, notes=(*notes, *shapes.notes))


def _bad(detail: str) -> InputError:
    return InputError("bad-urdf", detail)


def _the_urdf(archive: Archive) -> str:
    paths = archive.paths(".urdf")
    if not paths:
        raise _bad(f"the zip holds no .urdf file. Zip one with its meshes. {_XACRO}")
    if len(paths) > 1:
        raise _bad(f"the zip holds several URDFs: {', '.join(paths)}. Keep one.")
    return paths[0]


def _parse(text: bytes, path: str) -> yourdfpy.Robot:
    # yourdfpy would take what it can from broken XML. Only Gazebo's undeclared prefixes are let through.
    parser = etree.XMLParser(recover=True, resolve_entities=False, remove_comments=True, remove_pis=True)
    with decoding(path):
        root = etree.fromstring(text.lstrip() or b" ", parser)
    for fault in parser.error_log.filter_from_errors():
        if fault.domain_name != "NAMESPACE":
            raise malformed(f"{path} is not valid XML: line {fault.line}: {fault.message}")
    if root is None or root.tag != "robot":
        raise _bad(f"{path} has no <robot> element. Send a URDF.")
    if any(node.tag is etree.Entity or "xacro" in node.tag for node in root.iter()):
        raise _bad(f"{path} holds macros or entities. {_XACRO}")
    unused = {
        "inertial",
        "material",
        "dynamics",
        "calibration",
        "safety_controller",
        "gazebo",
        "transmission",
    }
    for node in [node for node in root.iter() if node.tag in unused or ":" in node.tag]:
        node.getparent().remove(node)
    root.set("name", "model")
    try:
        return yourdfpy.URDF.load(io.BytesIO(etree.tostring(root)), build_scene_graph=False).robot
    except (ValueError, LookupError, AttributeError, TypeError) as error:
        raise _bad(
            f"a link or a joint in {path} is incomplete or wrong ({error}). `check_urdf` says which."
        ) from None


def _root_of(robot: yourdfpy.Robot) -> str:
    links = [link.name for link in robot.links]
    children = [joint.child for joint in robot.joints]
    for joint in robot.joints:
        for link in {joint.parent, joint.child}.difference(links):
            raise _bad(f"the joint {joint.name!r} names the link {link!r}, which is not there. Add it.")
    for fault, names in (
        ("two links are called", links),
        ("two joints are called", [joint.name for joint in robot.joints]),
        ("two joints have the child", children),
    ):
        for name in Counter(names) - Counter(set(names)):
            raise _bad(f"{fault} {name!r}. Keep one.")
    roots: list[str] = [link for link in links if link not in children]
    if len(roots) != 1:
        raise _bad(f"its links must form one tree, but those with no parent are {roots}. Join them.")
    return roots[0]


def _moving_joint(joint: yourdfpy.Joint, parent: str, origin: NDArray[np.float64]) -> Joint:
    if joint.mimic or joint.type not in ("revolute", "continuous", "prismatic"):
        raise InputError(
            "unsupported-joint",
            f"the joint {joint.name!r} is {'a mimic joint' if joint.mimic else joint.type}. "
            "Make it fixed, or a revolute, continuous or prismatic joint that moves by itself.",
        )
    length = np.linalg.norm(joint.axis)
    if len(joint.axis) != 3 or not 0 < length < math.inf:
        raise _bad(f"the axis of the joint {joint.name!r} has no direction. Give three numbers, not all 0.")
    lower, upper = -math.pi, math.pi
    if joint.type != "continuous":
        if not joint.limit:
            raise _bad(f"the joint {joint.name!r} has no <limit>. Give it one.")
        limits = joint.limit.lower or 0.0, joint.limit.upper or 0.0
        if not (joint.type == "revolute" and limits[1] - limits[0] >= math.tau):
            lower, upper = limits
        if not -math.inf < lower <= upper < math.inf:
            raise _bad(f"the joint {joint.name!r} has the limits {lower} and {upper}. Give the least first.")
    kind: Literal["revolute", "prismatic"] = "prismatic" if joint.type == "prismatic" else "revolute"
    return Joint(joint.name, kind, parent, joint.child, origin, joint.axis / length, lower, upper)


def _locked(joint: Joint) -> NDArray[np.float64]:
    slides = joint.kind == "prismatic"
    motion = (
        translation_matrix(joint.axis * joint.lower) if slides else rotation_matrix(joint.lower, joint.axis)
    )
    return np.asarray(joint.origin @ motion)
