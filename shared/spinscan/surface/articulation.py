"""From the pose of one link to the values of all the joints, each held to its axis and limits."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spinscan.formats.types import Joint
from spinscan.geometry.icp import align_each
from spinscan.geometry.kernel import Doubles, Floats
from spinscan.geometry.kinematics import parent_from_child, rest_value
from spinscan.geometry.transforms import apply
from spinscan.surface.assembly import Assembly

_BEAM = 4
_STRIDE = 0.7
"""How far, in steps, a link's far end moves between two values that are tried."""
_MARGIN = 2.5
"""A value is ruled out if it explains this many fewer voxels' worth of points than the best."""
_SURE_ANGLE = np.radians(8)
_SURE_SLIDE = 1.0


class Points(NamedTuple):
    """Scan points in steps, each worth `weight` voxels, and how far from a link one may lie."""

    points: Floats
    normals: Floats
    signed: bool
    gate: float
    weight: float


class Posture(NamedTuple):
    """Joint values, scene-to-link poses in steps, and how well each point is explained, from 0 to 1."""

    values: dict[str, float]
    poses: dict[str, Doubles]
    explained: Doubles


Hop = tuple[Joint, str, str]
"""A joint, the link on the anchor's side of it, and the link on the far side."""


class Articulator:
    """Fits one assembly to some points, outward from one of its links."""

    def __init__(self, assembly: Assembly, anchor: str, scan: Points) -> None:
        self._assembly, self._anchor, self._scan = assembly, anchor, scan
        self._hops = list(self._hops_from(anchor, None))

    def _hops_from(self, link: str, came_by: Joint | None) -> Iterator[Hop]:
        for joint in self._assembly.model.joints:
            if joint is not came_by and link in (joint.parent, joint.child):
                other = joint.child if link == joint.parent else joint.parent
                yield joint, link, other
                yield from self._hops_from(other, joint)

    def _across(self, hop: Hop, values: Doubles | float, pose: Doubles) -> Doubles:
        """The far link's poses, from the near link's."""
        joint, near, _ = hop
        motion = parent_from_child(joint, values)
        motion[..., :3, 3] /= self._assembly.step
        poses: Doubles = (np.linalg.inv(motion) if near == joint.parent else motion) @ pose
        return poses

    def _closeness(self, link: str, poses: Doubles, scan: Points | None = None) -> Doubles:
        points, normals, signed, gate, _ = scan or self._scan
        if link not in self._assembly.surfaces:
            return np.zeros((len(poses), len(points)))
        every = np.arange(len(points), dtype=np.int32)
        poses = np.ascontiguousarray(poses)
        gaps = align_each(
            self._assembly.surfaces[link], points, normals, signed, every, poses, (gate, gate), 0, 0.0
        )
        closeness: Doubles = np.maximum(1 - (gaps / gate) ** 2, 0)
        return closeness

    def _values(self, hop: Hop) -> Doubles:
        joint, _, far = hop
        stride = _STRIDE * self._assembly.step
        if joint.kind == "revolute":
            surface = self._assembly.surfaces.get(far)
            stride = min(_STRIDE / np.linalg.norm(surface.points, axis=1).max(), 0.1) if surface else 0.1
        upper = min(joint.upper, joint.lower + 2 * np.pi) if joint.kind == "revolute" else joint.upper
        return np.linspace(joint.lower, upper, min(int((upper - joint.lower) / stride) + 2, 400))

    def search(self, pose: Doubles) -> Posture:
        """A beam search over the joints, given the anchor's pose."""
        beam = [Posture({}, {self._anchor: pose}, self._closeness(self._anchor, pose[None])[0])]
        for hop in self._hops:
            (joint, near, far), values, wider = hop, self._values(hop), []
            for posture in beam:
                poses = self._across(hop, values, posture.poses[near])
                explained = np.maximum(self._closeness(far, poses), posture.explained)
                # Of values that explain alike, the one nearest to rest wins.
                totals = explained.sum(axis=1) - 1e-3 * np.abs(values - rest_value(joint))
                peaks = np.flatnonzero((totals >= np.r_[-1, totals[:-1]]) & (totals >= np.r_[totals[1:], -1]))
                for k in peaks[np.argsort(-totals[peaks])[:_BEAM]]:
                    wider.append(
                        Posture(
                            posture.values | {joint.name: values[k]},
                            posture.poses | {far: poses[k]},
                            explained[k],
                        )
                    )
            beam = sorted(wider, key=lambda posture: -posture.explained.sum())[:_BEAM]
            # A link with no surface settles nothing, so the links beyond must choose for it.
            if far not in self._assembly.surfaces:
                start = beam[0]
                poses = self._across(hop, values[::2], start.poses[near])
                for value, across in zip(values[::2], poses, strict=True):
                    chosen = start.values | {joint.name: value}
                    beam.append(Posture(chosen, start.poses | {far: across}, start.explained))
        return beam[0]

    def _vary(self, posture: Posture, hop: Hop, values: Doubles) -> tuple[Doubles, dict[str, Doubles]]:
        """What is explained (values, points) as one joint moves all beyond it, and those links' poses."""
        moving = {hop[2]: self._across(hop, values, posture.poses[hop[1]])}
        for later in self._hops:
            if later[1] in moving:
                moving[later[2]] = self._across(later, posture.values[later[0].name], moving[later[1]])
        explained = np.zeros((len(values), len(self._scan.points)))
        for link, pose in posture.poses.items():
            explained = np.maximum(explained, self._closeness(link, moving.get(link, pose[None])))
        return explained, moving

    def refine(self, posture: Posture) -> Posture:
        for scale in (1.5, 0.7, 0.3):
            for hop in self._hops:
                joint, coarse = hop[0], self._values(hop)
                offsets = np.linspace(-scale, scale, 9) * (coarse[1] - coarse[0])
                values = np.clip(posture.values[joint.name] + offsets, joint.lower, joint.upper)
                explained, moving = self._vary(posture, hop, values)
                k = explained.sum(axis=1).argmax()
                poses = posture.poses | {link: stack[k] for link, stack in moving.items()}
                posture = Posture(posture.values | {joint.name: float(values[k])}, poses, explained[k])
        return posture

    def settled(self, posture: Posture) -> dict[str, float | None]:
        """Each joint's value; None where the points would allow another that gives a different shape."""
        values: dict[str, float | None] = {}
        for hop in self._hops:
            (joint, _, far), others = hop, self._values(hop)
            explained, moving = self._vary(posture, hop, others)
            value, shortfall = posture.values[joint.name], posture.explained.sum() - explained.sum(axis=1)
            if joint.kind == "revolute":
                apart = np.cos(others - value) < np.cos(_SURE_ANGLE)
            else:
                apart = np.abs(others - value) > _SURE_SLIDE * self._assembly.step
            doubts = np.flatnonzero(apart & (shortfall * self._scan.weight < _MARGIN))
            hidden = len(doubts) > len(others) / 4
            alike = (
                len(moving) == 1
                and not hidden
                and self._same_shape(far, posture.poses[far], moving[far][doubts])
            )
            values[joint.name] = value if not len(doubts) or alike else None
        return values

    def _same_shape(self, link: str, pose: Doubles, others: Doubles) -> bool:
        """Whether a link fills the same space in all these poses, as tracks do when turned half round."""
        if link not in self._assembly.surfaces:
            return False
        own = apply(np.linalg.inv(pose), self._assembly.surfaces[link].points[:500]).astype(np.float32)
        return bool(
            (
                (self._closeness(link, others, Points(own, 0 * own, False, 1.0, 1.0)) > 0).mean(axis=1) > 0.98
            ).all()
        )
