"""Pose and image offsets refined together, by Gauss-Newton on every sensor's residuals.

The unknowns are a turn and a shift of the model, in the stack's frame, then two for each image.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spinscan.coregistration.multisensor.edge_field import seek_edges
from spinscan.coregistration.multisensor.hypothesis import Hypothesis
from spinscan.coregistration.multisensor.optical import Projection, View, project, visible_edges
from spinscan.coregistration.multisensor.range_match import NOISE, Comparison, compare_range
from spinscan.geometry.icp import LEVER
from spinscan.geometry.kernel import Doubles, kernel
from spinscan.geometry.transforms import rigid, rotation_about
from spinscan.geometry.vectors import cross, row, times

_REACHES = (3, 2, 2, 1)
"""How far from each predicted edge to look, in pixels, round by round."""
_MOST_INDEPENDENT = 100
"""A dense sensor's errors are shared between neighbours, so its returns count as no more than this."""
_RIM_ERROR, _EDGE_ERROR, _SHAPE_ERROR = 0.3, 0.6, 0.06
"""Deviations: of a silhouette in range, in steps; of an edge, in pixels; of a model's shape, in steps."""
_DAMPING = 0.7
_SUBSETS = np.random.default_rng(0).random((40, 24))


class Adjusted(NamedTuple):
    """`offsets` (images, 2) are in each field's pixels. `information` is the unknowns' inverse covariance."""

    hypothesis: Hypothesis
    offsets: Doubles
    information: Doubles


class Equations(NamedTuple):
    """`rows @ unknowns = targets`, in units of each one's deviation, and how much each counts."""

    rows: Doubles
    targets: Doubles
    weights: Doubles


@kernel
def _fill_rows(points: Doubles, gradients: Doubles, deviations: Doubles, rows: Doubles) -> None:
    for i in range(len(points)):
        gradient = times(row(gradients, i), 1 / deviations[i])
        rows[i, 0], rows[i, 1], rows[i, 2] = times(cross(row(points, i), gradient), 1 / LEVER)
        rows[i, 3], rows[i, 4], rows[i, 5] = gradient


def _rows(points: Doubles, gradients: Doubles, deviations: Doubles, unknowns: int) -> Doubles:
    rows = np.zeros((len(points), unknowns))
    _fill_rows(np.ascontiguousarray(points), np.ascontiguousarray(gradients), deviations, rows)
    return rows


def _range_equations(comparison: Comparison, unknowns: int) -> Equations:
    pulls = comparison.pulls
    deviations = np.where(pulls[:, 7], _RIM_ERROR, max(comparison.measures[0, NOISE], _SHAPE_ERROR))
    weights = np.full(len(pulls), min(_MOST_INDEPENDENT / (len(pulls) + 1), 1))
    return Equations(
        _rows(pulls[:, :3], pulls[:, 3:6], deviations, unknowns), pulls[:, 6] / deviations, weights
    )


def _edge_equations(view: View, seen: Projection, reach: int, column: int, unknowns: int) -> Equations:
    distances, ridges, _ = seek_edges(view.field, seen.places, seen.normals, reach)
    blur = _EDGE_ERROR * (1 + reach) / 2
    deviations = np.sqrt(blur**2 + _SHAPE_ERROR**2 * (seen.gradients**2).sum(axis=1))
    rows = _rows(seen.points, seen.gradients, deviations, unknowns)
    rows[:, column : column + 2] = seen.normals / deviations[:, None]
    return Equations(rows, distances / deviations, 2 * seen.weights * ridges**2)


def _solve(equations: Equations, weights: Doubles, prior: tuple[Doubles, Doubles]) -> tuple[Doubles, Doubles]:
    """`prior` is each unknown's expected value and precision."""
    weighted = equations.rows.T * weights
    information = weighted @ equations.rows + np.diag(prior[1])
    solution = np.linalg.solve(information, weighted @ equations.targets + prior[0] * prior[1])
    return np.asarray(solution, np.float64), information


def robust_fit(equations: Equations, prior: tuple[Doubles, Doubles]) -> tuple[Doubles, Doubles]:
    """Reweighted least squares under Cauchy's loss: the solution and its information."""
    solution = np.zeros(len(prior[0]))
    for scale in (4, 2.4):
        errors = (equations.rows @ solution - equations.targets) / scale
        solution, information = _solve(equations, equations.weights / (1 + errors**2), prior)
    return solution, information


def least_median_fit(equations: Equations, prior: tuple[Doubles, Doubles]) -> tuple[Doubles, Doubles]:
    """Of the fits to random subsets and the robust one, take that with the least median squared error;
    then least squares on the equations that agree with it."""
    rows, targets, weights = equations
    robust, usable = robust_fit(equations, prior), np.flatnonzero(weights > 0.02)
    if len(usable) < _SUBSETS.shape[1]:
        return robust
    chosen = usable[(_SUBSETS * len(usable)).astype(int)]
    transposed = rows[chosen].transpose(0, 2, 1)
    sums = transposed @ targets[chosen, None] + (prior[0] * prior[1])[:, None]
    fits = np.vstack(
        [np.linalg.solve(transposed @ rows[chosen] + np.diag(prior[1]), sums)[..., 0], robust[0]]
    )
    errors = np.abs(fits @ rows.T - targets)
    medians = np.median(errors[:, usable], axis=1)
    agree = errors[medians.argmin()] < 2.5 * max(1.4826 * medians.min(), 1)
    return _solve(equations, weights * agree, prior)


def adjust(
    hypothesis: Hypothesis, views: Sequence[View], offsets: Doubles, play: float, final: bool = False
) -> Adjusted:
    """Refine from `offsets`, which are good to `play` pixels. The features are predicted anew as it goes."""
    target, unknowns, expected = hypothesis.target, 6 + 2 * len(views), offsets
    precisions = np.array([_DAMPING] * 6 + [play**-2] * (unknowns - 6))
    reaches = _REACHES[-2:] if final else _REACHES
    for number, reach in enumerate(reaches):
        if number % 2 == 0:
            edges = [visible_edges(view, hypothesis) for view in views]
        comparison = compare_range(hypothesis.place, target.stack, target.step, hypothesis.pose[None])
        parts = [_range_equations(comparison, unknowns)]
        for k, view in enumerate(views):
            if seen := project(view, hypothesis, edges[k], offsets[k]):
                parts.append(_edge_equations(view, seen, reach, 6 + 2 * k, unknowns))
        fit = least_median_fit if final and number == len(reaches) - 1 else robust_fit
        prior = np.append(np.zeros(6), expected - offsets), precisions
        change, information = fit(Equations(*map(np.concatenate, zip(*parts, strict=True))), prior)
        back = rotation_about(change[:3] + 1e-30, -float(np.linalg.norm(change[:3])) / LEVER)
        hypothesis = replace(hypothesis, pose=rigid(back, -back @ change[3:6]) @ hypothesis.pose)
        offsets = offsets + change[6:].reshape(-1, 2)
    measures, witnesses, _ = compare_range(hypothesis.place, target.stack, target.step, hypothesis.pose[None])
    return Adjusted(replace(hypothesis, measures=measures[0], witnesses=witnesses[0]), offsets, information)
