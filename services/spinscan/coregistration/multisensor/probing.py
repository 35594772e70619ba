"""Range boundary probing: rough poses for an object that is only a few pixels across.

Each template is a model drawn small. Coarse to fine, its outline is tried at every shift, the depths
within it are compared for the best of those, and the few that remain are aligned.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial import ConvexHull

from spinscan.coregistration.multisensor.place import Place
from spinscan.geometry.kernel import Doubles, Flags, Floats, Ints, kernel
from spinscan.geometry.neighbours import thin
from spinscan.geometry.transforms import facing, rigid, rotation_about, spread_directions
from spinscan.geometry.vectors import rotate, row
from spinscan.surface.stack import Stack

_ACROSS, _SIDE, _SHIFTS = 14, 20, 11
"""In cells: a model's diameter, a template's side, and the shifts tried each way."""
_WINDOW = _SIDE + _SHIFTS - 1
_SPINS = np.array([rotation_about((0, 0, 1), angle) for angle in np.radians(np.arange(0, 360, 15))])
_ANY_WAY = (_SPINS[::2, None] @ np.array([facing(view) for view in spread_directions(56)])).reshape(-1, 3, 3)
_DEPTH_TESTED, _KEPT = 900, 10
_SLAB = 0.65 * _ACROSS
_DEPTH_BIN = 1.0


class Templates(NamedTuple):
    """For each rotation from the stack to the view: depths in cells (infinite off the model), and probes,
    which are positive within the outline and negative just outside."""

    rotations: Doubles
    depths: Floats
    probes: Floats


@kernel
def _draw(points: Floats, rotations: Doubles, depths: Floats, probes: Floats) -> None:
    for k in range(len(rotations)):
        for i in range(len(points)):
            x, y, z = rotate(rotations[k], row(points, i))
            a, b = int(y + _SIDE / 2), int(x + _SIDE / 2)
            if min(a, b) > 0 and max(a, b) < _SIDE - 1:
                depths[k, a, b] = min(depths[k, a, b], z)
                probes[k, a, b] += 1
        for a in range(1, _SIDE - 1):
            for b in range(1, _SIDE - 1):
                if probes[k, a, b] > 0:
                    probes[k, a, b] = min(probes[k, a, b] / 3, 1.0)
                    for c, d in ((a - 1, b), (a + 1, b), (a, b - 1), (a, b + 1)):
                        probes[k, c, d] = -0.5 if probes[k, c, d] <= 0 else probes[k, c, d]


def draw_templates(stack: Stack, rotations: Doubles = _ANY_WAY) -> Templates:
    shape = (len(rotations), _SIDE, _SIDE)
    templates = Templates(rotations, np.full(shape, np.inf, np.float32), np.zeros(shape, np.float32))
    _draw(stack.surface.points[:1000] * np.float32(_ACROSS / stack.span), *templates)
    return templates


def resting_sides(stack: Stack) -> Doubles:
    """Rotations that stand the stack at each heading, with its file's z or y up or on a stable side."""
    points = stack.surface.points[:1000]
    hull = ConvexHull(points, qhull_options="QJ")
    a, b, c = points[hull.simplices.T]
    areas = np.linalg.norm(np.cross(b - a, c - a), axis=1)
    order = np.argsort(-areas)
    ups = np.vstack([stack.frame.to_stack[:3, 2:0:-1].T, -hull.equations[order, :3]]).astype(np.float32)
    leaders, groups = thin(ups, ups, 0.25)
    support = np.bincount(groups, np.append([1e9, 1e8], areas[order]))
    stood = np.array([facing(up) for up in ups[leaders[np.argsort(-support)[:5]]]])
    return (_SPINS[:, None] @ stood).reshape(-1, 3, 3)


def resting_rotations(sides: Doubles, place: Place) -> Doubles:
    """`resting_sides` on the place's ground, as rotations from the stack to the view."""
    assert place.ground is not None
    to_view = place.frame @ facing(place.ground[:3]).T
    return to_view @ sides


@kernel
def _resample(seen: Floats, standing: Flags, reach: float, depths: Floats, signs: Floats) -> None:
    """Each cell takes its nearest ray: 1 for an object, -1 for what lies beyond, 0 for what hides it."""
    gaps = np.full((_WINDOW, _WINDOW), reach * reach, np.float32)
    for i in range(len(seen)):
        x, y, z = row(seen, i)
        x, y = x + _WINDOW / 2 - 0.5, y + _WINDOW / 2 - 0.5
        for a in range(max(math.ceil(y - reach), 0), min(int(y + reach) + 1, _WINDOW)):
            for b in range(max(math.ceil(x - reach), 0), min(int(x + reach) + 1, _WINDOW)):
                gap = (a - y) ** 2 + (b - x) ** 2
                if gap < gaps[a, b]:
                    gaps[a, b], depths[a, b] = gap, z
                    signs[a, b] = 0 if z < -_SLAB else 1 if standing[i] and z < _SLAB else -1


@kernel
def _test_depths(
    templates: Templates, window: tuple[Floats, Floats], tries: Ints, scores: Floats, offsets: Floats
) -> None:
    """For each (template, row, column): the depth at which most cells agree, and a score for the fit."""
    (depths, signs), middle = window, int(2 * _SLAB / _DEPTH_BIN)
    votes = np.empty(2 * middle + 2, np.float32)
    for k in range(len(tries)):
        t, top, left = tries[k]
        votes[:] = 0
        against = 0.0
        for a in range(_SIDE):
            for b in range(_SIDE):
                weight, sign = templates.probes[t, a, b], signs[top + a, left + b]
                if weight > 0 and sign > 0:
                    gap = depths[top + a, left + b] - templates.depths[t, a, b]
                    votes[min(max(int(gap / _DEPTH_BIN + middle), 0), 2 * middle + 1)] += weight
                elif weight * sign < 0:
                    against -= weight * sign
        best, behind = -np.inf, 0.0
        for at in range(2 * middle, 0, -1):
            total = votes[at] + 0.7 * (votes[at - 1] + votes[at + 1])
            if total - behind > best:
                tilt = (votes[at + 1] - votes[at - 1]) / (total + 1e-6)
                best, offsets[k] = total - behind, (at + 0.5 + tilt - middle) * _DEPTH_BIN
            behind += 0.7 * votes[at + 1]
        scores[k] = best - 0.7 * against if best - 0.7 * against > 0 else -np.inf


def probe(place: Place, stack: Stack, step: float, families: list[Templates]) -> Doubles:
    """The likeliest scene-to-stack poses from each family of templates."""
    cell = stack.span * step / _ACROSS
    depths, signs = np.zeros((_WINDOW,) * 2, np.float32), np.full((_WINDOW,) * 2, -0.5, np.float32)
    _resample(place.seen / np.float32(cell), place.standing, max(place.spacing / cell, 0.8), depths, signs)
    shifted = sliding_window_view(signs, (_SIDE, _SIDE)).reshape(_SHIFTS**2, -1)
    poses = []
    for templates in families:
        outlines = (templates.probes.reshape(len(templates.probes), -1) @ shifted.T).ravel()
        best = np.argpartition(-outlines, min(_DEPTH_TESTED, len(outlines) - 1))[:_DEPTH_TESTED]
        tries = np.column_stack(np.unravel_index(best, (len(templates.probes), _SHIFTS, _SHIFTS)))
        scores, offsets = np.empty((2, len(tries)), np.float32)
        _test_depths(templates, (depths, signs), tries.astype(np.int32), scores, offsets)
        order = np.argsort(-scores, kind="stable")[: np.isfinite(scores).sum()]
        order = order[np.sort(np.unique(tries[order, 0], return_index=True)[1])][:_KEPT]
        centres = np.column_stack([tries[order, :0:-1] - _SHIFTS // 2, offsets[order]]) * cell
        distance = np.linalg.norm(place.centre - place.sensor)
        centres[:, :2] *= 1 + centres[:, 2:] / distance
        rotations = templates.rotations[tries[order, 0]].transpose(0, 2, 1) @ place.frame
        places = (place.centre + centres @ place.frame) / step
        poses.append(rigid(rotations, -np.einsum("nij,nj->ni", rotations, places)))
    return np.concatenate(poses)
