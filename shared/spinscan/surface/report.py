"""Contenders as results: poses and evidence in the user's frame and unit."""

import numpy as np

from spinscan.geometry.kernel import Doubles, Floats
from spinscan.geometry.transforms import apply
from spinscan.schemas.search import Axis, Evidence, Match, Symmetry
from spinscan.surface.competition import Contest, Entry
from spinscan.surface.stack import Stack
from spinscan.surface.verification import named

_HEADINGS = np.array([f(np.linspace(0, 2 * np.pi, 32, endpoint=False)) for f in (np.cos, np.sin)])


def scene_from_model(stack: Stack, step: float, poses: Doubles, origin: Doubles) -> Doubles:
    """`T_scene_model` for one scene-to-stack pose, or for many."""
    transforms: Doubles = np.linalg.inv(poses) @ stack.frame.to_stack
    transforms[..., :3, 3] = transforms[..., :3, 3] * step + origin
    transforms[..., 3, :] = 0, 0, 0, 1
    return transforms


def describe_symmetry(stack: Stack, step: float, pose: Doubles, origin: Doubles) -> Symmetry | None:
    symmetries = stack.symmetries
    if len(symmetries.exact) == 1 and not len(symmetries.free_axes):
        return None
    centre = tuple(np.linalg.inv(pose)[:3, 3] * step + origin)
    axes = [Axis(point=centre, direction=tuple(axis @ pose[:3, :3])) for axis in symmetries.free_axes]
    return Symmetry(order=len(symmetries.exact), free_axes=axes)


def _footprint(entry: Entry, pose: Doubles, origin: Doubles) -> list[tuple[float, float]]:
    """The model's outermost point toward each of many headings."""
    points = apply(np.linalg.inv(pose), entry.stack.surface.points)[:, :2] * entry.step
    corners = (points @ _HEADINGS).argmax(axis=0)
    return [(x, y) for x, y in (points[corners[corners != np.roll(corners, 1)]] + origin[:2]).tolist()]


def describe_match(
    entry: Entry, pose: Doubles, origin: Doubles, confidence: float, evidence: Evidence
) -> Match:
    transform = scene_from_model(entry.stack, entry.step, pose, origin)
    return Match(
        model=entry.name,
        T_scene_model=(transform if entry.to_reported is None else transform @ entry.to_reported).tolist(),
        confidence=confidence,
        evidence=evidence,
        symmetry=describe_symmetry(entry.stack, entry.step, pose, origin),
        joints=entry.joints,
        footprint=_footprint(entry, pose, origin),
    )


def describe_evidence(
    contest: Contest, entries: list[Entry], odds: Floats, chosen: list[int]
) -> list[Evidence]:
    m, rivals = named(contest.measures.astype(np.float64)), contest.rivals
    steps = np.array([entry.step for entry in entries])[contest.entry]
    backers = np.array([entries[e].fits.backers[f] for e, f in zip(contest.entry, contest.fit, strict=True)])
    squared_error = np.maximum(m["error_2"] / np.maximum(m["on"], 1), 1e-6) * steps**2
    overlap = m["on"] / (m["on"] + m["askew"] + m["loose"] + m["inside"] + m["outside"] + 1e-9)
    r_gof = overlap**2 * np.maximum(backers, 1) / squared_error
    conflict = m["through"] / (m["seen"] + m["grazed"] + m["through"] + 1e-9)

    def describe(index: int) -> Evidence:
        others = np.flatnonzero(rivals[index])
        runner_up = others[odds[others].argmax()] if len(others) else None
        best_by_model = np.zeros(len(entries))
        np.maximum.at(best_by_model, contest.entry[others], r_gof[others])
        best_by_model[contest.entry[index]] = r_gof[index]
        return Evidence(
            visible_share=m["covered_area"][index],
            residual=np.sqrt(squared_error[index]),
            free_space_conflict=conflict[index],
            margin=None if runner_up is None else odds[index] - odds[runner_up],
            runner_up=None if runner_up is None else entries[contest.entry[runner_up]].name,
            r_gof=r_gof[index],
            r_gof_normalised=r_gof[index] / (best_by_model.sum() + 1e-300),
        )

    return [describe(index) for index in chosen]
