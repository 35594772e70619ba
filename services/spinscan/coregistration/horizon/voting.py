"""The search over all orientations.

Pitch turns a direction about the camera's level axis. So if directions are given as `side`, their part along
that axis, and `lift`, their angle about it, pitch adds to `lift` and nothing else changes. For each yaw and
roll, then, every edge point votes for exactly one pitch.
"""

import math

import numpy as np

from spinscan.coregistration.horizon.edges import Edges
from spinscan.coregistration.horizon.skyline import Skyline
from spinscan.geometry.attitude import degrees_between, rotation_of
from spinscan.geometry.kernel import Doubles, kernel
from spinscan.geometry.threads import chunks, parallel_map

MAX_ROLL = 20
"""Degrees either side of the prior's roll, or of level."""
_VOTERS = 320
_STEPS = 160
"""Steps of yaw in the width of the view. Those of `side` and pitch are half as long."""


@kernel
def _vote(
    directions: Doubles,
    known: Doubles,
    yaws: Doubles,
    voters: Doubles,
    step: float,
    reach: int,
    best: Doubles,
) -> None:
    """Writes the votes and pitch of the best pitch, for each yaw and roll.

    `voters` (rolls, n, 4) hold a bin of `side` (from 0 to 2 `reach`), `lift`, its slope, and a weight.
    """
    count, bins = len(directions), 2 * reach + 1
    profile, votes = np.zeros((bins, 3)), np.zeros(int(2 * math.pi / step) + 4)
    cast = np.zeros(voters.shape[1], np.int64)
    skip = max(1, int(step * count / (4 * math.pi)))
    for y in range(len(yaws)):
        sine, cosine, ahead = math.sin(yaws[y]), math.cos(yaws[y]), int(yaws[y] * count / (2 * math.pi))
        for sign in (-1, 1):
            filled = reach
            for offset in range(0, count // 4, skip):
                at = (ahead + sign * offset) % count
                side = directions[at, 0] * cosine - directions[at, 1] * sine
                lift = math.atan2(directions[at, 2], directions[at, 0] * sine + directions[at, 1] * cosine)
                while 0 <= filled < bins and sign * (filled - reach) * step <= sign * side + step / 4:
                    profile[filled, 0], profile[filled, 2] = lift, known[at]
                    filled += sign
                if not 0 <= filled < bins:
                    break
            while 0 <= filled < bins:
                profile[filled, 2] = 0
                filled += sign
        for at in range(1, bins - 1):
            profile[at, 1] = math.atan((profile[at + 1, 0] - profile[at - 1, 0]) / (2 * step))

        for r in range(len(voters)):
            for v in range(voters.shape[1]):
                at = int(voters[r, v, 0])
                turn = profile[at, 1] - voters[r, v, 2]
                weight = voters[r, v, 3] * profile[at, 2] * max(0.0, 1 - 4 * turn * turn)
                cast[v] = min(
                    max(int((profile[at, 0] - voters[r, v, 1] + math.pi) / step), 1), len(votes) - 2
                )
                votes[cast[v]] += weight
            most, chosen = 0.0, 0
            for slot in cast:
                total = votes[slot] + 0.7 * (votes[slot - 1] + votes[slot + 1])
                if total > most:
                    most, chosen = total, int(slot)
            for slot in cast:
                votes[slot] = 0
            best[y, r, 0], best[y, r, 1] = most, (chosen + 0.5) * step - math.pi


def _voters(edges: Edges, rolls: Doubles, step: float) -> tuple[Doubles, int]:
    weights = edges.weights[::2].ravel()
    kept = np.argsort(-weights, kind="stable")[:_VOTERS]
    unroll = rotation_of(np.outer(rolls, [0, 0, 1])).transpose(0, 2, 1)
    rays = edges.rays[::2].reshape(-1, 3)[kept] @ unroll
    ahead = rays + 1e-4 * edges.tangents[::2].reshape(-1, 3)[kept] @ unroll
    lift = np.arctan2(rays[..., 2], rays[..., 1])
    slope = np.arctan2(np.arctan2(ahead[..., 2], ahead[..., 1]) - lift, ahead[..., 0] - rays[..., 0])
    sides = np.rint(rays[..., 0] / step)
    reach = int(np.abs(sides).max()) + 1
    return np.stack(np.broadcast_arrays(sides + reach, lift, slope, weights[kept]), axis=-1), reach


def vote(edges: Edges, skyline: Skyline, roll: float) -> tuple[Doubles, Doubles]:
    """For each yaw, the (yaw, pitch, roll) in degrees with the most votes, and their number."""
    step = edges.width / _STEPS / 2
    yaws = np.linspace(0, 2 * math.pi, math.ceil(math.pi / step), endpoint=False)
    rolls = roll + np.arange(-MAX_ROLL, MAX_ROLL + 1.0)
    voters, reach = _voters(edges, rolls, step)
    directions, best = skyline.directions(), np.empty((len(yaws), len(rolls), 2))
    parallel_map(
        lambda part: _vote(directions, skyline.known, yaws[part], voters, step, reach, best[part]),
        chunks(len(yaws), 128),
    )
    chosen = best[..., 0].argmax(axis=1)
    votes, pitches = best[np.arange(len(yaws)), chosen].T
    return np.column_stack([np.degrees(yaws), np.degrees(pitches), rolls[chosen]]), votes


def peaks(rotations: Doubles, scores: Doubles, apart: float, count: int) -> list[int]:
    """The indices of at most `count` rotations that are `apart` degrees from each other, best first."""
    left = scores.copy()
    kept: list[int] = []
    while len(kept) < count and left.max() > 0:
        kept.append(int(left.argmax()))
        left[degrees_between(rotations, rotations[kept[-1]]) < apart] = 0
    return kept
