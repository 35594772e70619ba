"""Geometric consistency: from one matched pair of oriented points to a whole pose.

The pair fixes all but the turn about the normal. Each neighbour in the scene votes for the turns
that would lay it on a like-facing piece of the model.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spinscan.geometry.kernel import Doubles, Floats, Ints, inner, kernel
from spinscan.geometry.neighbours import Grid, ball
from spinscan.geometry.vectors import Vector, add, cross, dot, put, rotate, row, sub, tangents, times
from spinscan.surface.spin import spin_map

RADIUS = 11.0
TURNS = 32
VOTERS = 80
_ALPHA_BIN, _BETA_BIN = 1.25, 1.5
_ALPHA_BINS, _BETA_BINS = 10, 17
_CELLS = _ALPHA_BINS * _BETA_BINS
_SLOTS = 4
"""Kinds of normal kept for each spin-map cell."""
_AGREE = int(127 * 127 * math.cos(math.radians(30)))
_ALIKE = int(127 * 127 * math.cos(math.radians(22)))
_MIN_COSINE = -0.45

Bytes = NDArray[np.int8]


class TurnTable(NamedTuple):
    """For each model key point and spin-map cell, the entries `starts[key, cell]:starts[key, cell + 1]`:
    a normal, and a bit for each angle at which the model has surface with that normal."""

    starts: Ints
    normals: Bytes
    angles: NDArray[np.uint32]


class Voters(NamedTuple):
    """The neighbours of each scene key point: their normals, and (cell, angle, weight)."""

    counts: Ints
    normals: Bytes
    places: NDArray[np.uint8]


@inner
def _polar(
    offset: Vector, other: Vector, n: Vector, u: Vector, v: Vector
) -> tuple[Vector, tuple[int, int, int]]:
    """A neighbour's alpha, beta and angle in turns, and its normal in the radial frame, times 127."""
    alpha, beta = spin_map(offset, n)
    x, y = dot(offset, u) / (alpha + 1e-9), dot(offset, v) / (alpha + 1e-9)
    # A cubic stands in for atan2: it errs by a hundredth of a bin.
    t = (abs(x) - abs(y)) / (abs(x) + abs(y) + 1e-9)
    angle = TURNS * (0.125 - t * (0.15625 - 0.03125 * t * t))
    angle = TURNS / 2 - angle if x < 0 else angle
    radial = add(times(u, x), times(v, y))
    scaled = times(other, 127.0)
    normal = int(dot(scaled, radial)), int(dot(scaled, cross(n, radial))), int(dot(scaled, n))
    return (alpha, beta, TURNS - angle if y < 0 else angle), normal


@inner
def _beta_bin(beta: float) -> int:
    return int(beta / _BETA_BIN + _BETA_BINS / 2)


@kernel
def _tabulate(
    keys: Floats, key_normals: Floats, points: Floats, normals: Floats, kinds: Bytes, angles: Ints
) -> None:
    for key in range(len(keys)):
        p, n = row(keys, key), row(key_normals, key)
        u, v = tangents(n)
        for j in range(len(points)):
            offset, other = sub(row(points, j), p), row(normals, j)
            if dot(offset, offset) > RADIUS * RADIUS or dot(n, other) < _MIN_COSINE:
                continue
            (alpha, beta, angle), (a, b, c) = _polar(offset, other, n, u, v)
            # The margins allow for the gaps between samples and for error in the key point's normal.
            turn, lift = min(0.5 + 3 / (alpha + 1e-9), 4.0), 0.3 + 0.07 * alpha
            first, last = int(angle - turn + TURNS + 0.5), int(angle + turn + TURNS + 0.5)
            run = ((1 << (last - first + 1)) - 1) << (first % TURNS)
            for ring in range(int((alpha - 0.35) / _ALPHA_BIN), int((alpha + 0.35) / _ALPHA_BIN) + 1):
                for level in range(_beta_bin(beta - lift), _beta_bin(beta + lift) + 1):
                    cell = ring * _BETA_BINS + level
                    for slot in range(_SLOTS):
                        kind = kinds[key, cell, slot]
                        if angles[key, cell, slot] == 0:
                            kind[0], kind[1], kind[2] = a, b, c
                        elif kind[0] * a + kind[1] * b + kind[2] * c < _ALIKE:
                            continue
                        angles[key, cell, slot] |= run | (run >> TURNS)
                        break


def build_turn_table(keys: Floats, key_normals: Floats, points: Floats, normals: Floats) -> TurnTable:
    kinds = np.zeros((len(keys), _CELLS, _SLOTS, 4), np.int8)
    angles = np.zeros((len(keys), _CELLS, _SLOTS), np.int32)
    _tabulate(keys, key_normals, points, normals, kinds, angles)
    used = np.flatnonzero(angles)
    ends = np.cumsum(np.bincount(used // _SLOTS + 1, minlength=len(keys) * _CELLS + 1), dtype=np.int32)
    starts = ends[np.arange(len(keys))[:, None] * _CELLS + np.arange(_CELLS + 1)]
    return TurnTable(starts, kinds.reshape(-1, 4).take(used, axis=0), angles.take(used).view(np.uint32))


@kernel
def _enrol(
    keys: Floats, key_normals: Floats, grid: Grid, points: Floats, normals: Floats, voters: Voters
) -> None:
    found = np.empty(4096, np.int32)
    for key in range(len(keys)):
        p, n = row(keys, key), row(key_normals, key)
        u, v = tangents(n)
        total, count = ball(grid, p, RADIUS, found), 0
        for pick in range(min(total, VOTERS)):
            j = found[pick * total // min(total, VOTERS)]
            (alpha, beta, angle), (a, b, c) = _polar(sub(row(points, j), p), row(normals, j), n, u, v)
            if alpha > 1 and c > 127 * _MIN_COSINE:
                kind, place = voters.normals[key, count], voters.places[key, count]
                kind[0], kind[1], kind[2] = a, b, c
                place[0] = int(alpha / _ALPHA_BIN) * _BETA_BINS + _beta_bin(beta)
                # A neighbour in the key point's own plane fits almost anywhere.
                place[1], place[2] = int(angle + 0.5) % TURNS, 1 if abs(beta) < 1 and c > 120 else 3
                count += 1
        voters.counts[key] = count


def enrol_voters(keys: Floats, key_normals: Floats, grid: Grid, points: Floats, normals: Floats) -> Voters:
    shape = (len(keys), VOTERS, 4)
    voters = Voters(np.zeros(len(keys), np.int32), np.zeros(shape, np.int8), np.zeros(shape, np.uint8))
    _enrol(keys, key_normals, grid, points, normals, voters)
    return voters


@kernel
def _vote(table: TurnTable, voters: Voters, pairs: Ints, turns: Floats, scores: Floats) -> None:
    masks, weights, votes = (
        np.empty(VOTERS, np.uint32),
        np.empty(VOTERS, np.uint32),
        np.empty(TURNS, np.int32),
    )
    for pair in range(len(pairs)):
        key, target = pairs[pair, 0], pairs[pair, 1]
        count, total = voters.counts[key], 0
        for i in range(count):
            kind, place, mask = voters.normals[key, i], voters.places[key, i], 0
            for entry in range(table.starts[target, place[0]], table.starts[target, place[0] + 1]):
                other = table.normals[entry]
                agree = kind[0] * other[0] + kind[1] * other[1] + kind[2] * other[2] > _AGREE
                mask |= int(table.angles[entry]) * agree
            masks[i], weights[i] = (mask | (mask << TURNS)) >> int(place[1]), place[2]
            total += int(place[2])
        for turn in range(TURNS):
            tally = np.uint32(0)
            for i in range(count):
                tally = np.uint32(tally + (weights[i] if masks[i] & np.uint32(1 << turn) else np.uint32(0)))
            votes[turn] = tally
        best = 0
        for turn in range(TURNS):
            before, after = votes[(turn - 1) & (TURNS - 1)], votes[(turn + 1) & (TURNS - 1)]
            smoothed = before + 2 * votes[turn] + after
            if smoothed > best:
                best, turns[pair] = smoothed, turn + (after - before) / smoothed
        # Between the count of votes, which favours clutter, and their share, which favours scraps.
        scores[pair] = best / math.sqrt(total + 30)


def vote(table: TurnTable, voters: Voters, pairs: Ints) -> tuple[Floats, Floats]:
    """For each pair (scene key point, model key point): the best turn, and a score for its votes."""
    turns, scores = np.zeros((2, len(pairs)), np.float32)
    _vote(table, voters, pairs, turns, scores)
    return turns, scores


@kernel
def _poses(scene: tuple[Floats, Floats], model: tuple[Floats, Floats], turns: Floats, poses: Doubles) -> None:
    for i in range(len(turns)):
        n, to_n, angle = row(scene[1], i), row(model[1], i), turns[i] * (2 * math.pi / TURNS)
        (u, v), (model_u, model_v) = tangents(n), tangents(to_n)
        to_u = add(times(model_u, math.cos(angle)), times(model_v, math.sin(angle)))
        to_v = cross(to_n, to_u)
        for axis in range(3):
            put(poses[i], axis, add(add(times(u, to_u[axis]), times(v, to_v[axis])), times(n, to_n[axis])))
        poses[i, 0, 3], poses[i, 1, 3], poses[i, 2, 3] = sub(
            row(model[0], i), rotate(poses[i], row(scene[0], i))
        )
        poses[i, 3, 3] = 1


def poses_from_turns(scene: tuple[Floats, Floats], model: tuple[Floats, Floats], turns: Floats) -> Doubles:
    """The transforms that lay each scene (point, normal) on its model (point, normal), after its turn."""
    poses = np.zeros((len(turns), 4, 4))
    _poses(scene, model, turns, poses)
    return poses
