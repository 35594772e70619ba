"""Where the links of an articulated model are, given its joints' values."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from spinscan.formats.types import Articulated, Joint, Mesh
from spinscan.geometry.meshes import merge, moved
from spinscan.geometry.transforms import Matrix, rigid


def rest_value(joint: Joint) -> float:
    return min(max(0.0, joint.lower), joint.upper)


def parent_from_child(joint: Joint, values: ArrayLike) -> Matrix:
    """The joint's transform at one value, or a stack of them at many."""
    amount = np.asarray(values, np.float64)[..., None, None]
    if joint.kind == "prismatic":
        return joint.origin @ rigid(np.eye(3) + 0 * amount, amount[..., 0] * joint.axis)
    skew = np.cross(np.eye(3), joint.axis)
    return joint.origin @ rigid(np.eye(3) + np.sin(amount) * skew + (1 - np.cos(amount)) * (skew @ skew))


def link_poses(root: str, joints: Sequence[Joint], values: Mapping[str, float | None]) -> dict[str, Matrix]:
    """`T_root_link` for each link. A joint with no value is at rest."""
    poses = {root: np.eye(4)}
    for joint in joints:
        value = values.get(joint.name)
        poses[joint.child] = poses[joint.parent] @ parent_from_child(
            joint, rest_value(joint) if value is None else value
        )
    return poses


def posed_mesh(model: Articulated, values: Mapping[str, float | None]) -> Mesh:
    """The whole model as one mesh, in its root's frame."""
    poses = link_poses(model.root, model.joints, values)
    return merge([moved(mesh, poses[name]) for name, mesh in model.links.items()])
