"""Hypotheses from the range data: by spin images where it is dense, and by probing where it is sparse."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from spinscan.coregistration.multisensor.cues import find_cues
from spinscan.coregistration.multisensor.hypothesis import (
    Hypothesis,
    Target,
    find_rivals,
    first_alike,
    hypothesise,
)
from spinscan.coregistration.multisensor.place import Place, look_at
from spinscan.coregistration.multisensor.probing import (
    Templates,
    draw_templates,
    probe,
    resting_rotations,
    resting_sides,
)
from spinscan.coregistration.multisensor.range_match import ON, align_to_range
from spinscan.geometry.kernel import Doubles, Flags, Floats
from spinscan.geometry.range_image import RangeImage, sensor_of
from spinscan.geometry.threads import parallel_map
from spinscan.geometry.transforms import rigid, rotation_about
from spinscan.surface.competition import Entry, contest_features, contest_network, gather_contenders
from spinscan.surface.level import Level, prepare_level
from spinscan.surface.network import load_network
from spinscan.surface.search import search_level
from spinscan.surface.sight import Sight
from spinscan.surface.symmetry import SAME_POSE, distinct

COARSEST_FOR_SPIN = 1.1
"""The widest pixel of the range image, in steps, at which spin images are worth their time."""
_LEAST_ON = 12
_MOST_RIVALS = 7


def probe_place(
    target: Target, place: Place, families: list[Templates], admits: Callable[[Doubles], Flags] | None = None
) -> list[Hypothesis]:
    stack, step = target.stack, target.step
    close = np.linalg.norm(place.seen, axis=1) < 0.6 * target.diameter
    if np.count_nonzero(place.standing & close) < _LEAST_ON:
        return []

    def aligned(poses: Doubles) -> list[Hypothesis]:
        align_to_range(place, stack, step, poses)
        poses = poses[admits(poses)] if admits else poses
        if len(poses):
            poses = poses[distinct(stack.symmetries, poses, 0.3 * SAME_POSE * stack.span)]
        return sorted(hypothesise(target, place, poses), key=lambda each: -each.score)

    found = aligned(probe(place, stack, step, families))
    if found and found[0].score > 0:
        # Front and back are easily confused, and ICP is slow to slide along a model's length.
        best = found[0].pose
        up = best[:3, :3] @ (place.frame[1] if place.ground is None else place.ground[:3])
        turns = rigid(np.array([np.eye(3), rotation_about(up, np.pi)]))
        slides = rigid(np.array([np.eye(3)] * 3), np.outer((0, -1.5, 1.5), (1, 0, 0)))
        found += aligned((slides[:, None] @ turns @ best).reshape(-1, 4, 4)[1:])
    return found


def contenders_among(
    entries: list[Entry], describe: Callable[[int, Doubles], Hypothesis]
) -> list[Hypothesis]:
    """Recognition's contenders that are not plainly beaten. `describe` takes an entry's index and a pose."""
    if not entries:
        return []
    contest = gather_contenders(entries, load_network("pose"))
    odds = load_network(contest_network(contest)).log_odds(contest_features(contest))
    ahead = (contest.rivals & (odds > odds[:, None])).sum(axis=1)
    kept = np.flatnonzero((ahead < 3) & (odds > np.where(ahead, -5, -8)))
    found = []
    for k in kept[np.argsort(-odds[kept], kind="stable")][: 40 + 4 * len(entries)]:
        each = describe(contest.entry[k], entries[contest.entry[k]].fits.poses[contest.fit[k]])
        found.append(replace(each, surface_odds=(float(contest.odds[k]), float(odds[k]))))
    return found


def _levels(image: RangeImage, points: dict[float, Floats], targets: Sequence[Target]) -> dict[float, Level]:
    def prepare(step: float) -> Level:
        widest = max(target.stack.span for target in targets if target.step == step)
        return prepare_level(points[step], step, widest, image)

    steps = [step for step in points if len(points[step]) > 30]
    return dict(zip(steps, parallel_map(prepare, steps), strict=True))


def search_scan(
    image: RangeImage, targets: Sequence[Target], favoured: dict[str, list[Floats]]
) -> list[Hypothesis]:
    """`favoured` gives, for a model, the points in each region that its colour classifier picks."""
    sensor, steps = sensor_of(image), sorted({target.step for target in targets})
    ranges = np.linalg.norm(image.points - sensor.astype(np.float32), axis=1)
    dense = {
        step: image.points.compress(ranges * image.pixel < COARSEST_FOR_SPIN * step, 0) for step in steps
    }
    entries, owners = [], []
    for step, level in _levels(image, dense, targets).items():
        own = [target for target in targets if target.step == step]
        all_fits = search_level(
            level, Sight(image, step, level.tolerance), [t.stack for t in own], [False] * len(own)
        )
        entries += [Entry(t.name, t.stack, step, fits) for t, fits in zip(own, all_fits, strict=True)]
        owners += own

    def describe(entry: int, pose: Doubles) -> Hypothesis:
        target = owners[entry]
        centre = np.linalg.inv(pose)[:3, 3] * target.step
        place = look_at(image.points, sensor, centre, target.diameter, target.step)
        return hypothesise(target, place, pose[None])[0]

    found = contenders_among(entries, describe)
    for step in steps:
        own = [target for target in targets if target.step == step]
        widest = max(target.diameter for target in own)
        cues = find_cues(image, widest, step, [r for target in own for r in favoured.get(target.name, [])])
        places = [look_at(image.points, sensor, cue, widest, step) for cue in cues]

        def probe_all(target: Target, places: list[Place] = places) -> list[Hypothesis]:
            any_way, sides, probed = draw_templates(target.stack), resting_sides(target.stack), []
            for place in places:
                resting = (
                    []
                    if place.ground is None
                    else [draw_templates(target.stack, resting_rotations(sides, place))]
                )
                probed += probe_place(target, place, [*resting, any_way])
            return probed

        found += [each for probed in parallel_map(probe_all, own if places else []) for each in probed]
    return found


def shortlist(hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    """The best of each pose, without those that a rival plainly beats on range alone."""
    found = [
        each
        for each in hypotheses
        if each.measures[ON] >= _LEAST_ON and (each.score > 0 or each.surface_odds)
    ]
    found.sort(key=lambda each: -each.score)
    owners = first_alike(found)
    for each, owner in zip(found, owners, strict=True):
        odds = [known for known in (each.surface_odds, found[owner].surface_odds) if known]
        found[owner].surface_odds = max(odds, key=lambda pair: pair[1], default=None)
    found = [each for index, each in enumerate(found) if owners[index] == index]
    if not found:
        return []
    rivals, scores = np.tril(find_rivals(found)), np.array([each.score for each in found])
    best_rival = np.max(rivals * scores, axis=1)
    close = (rivals.sum(axis=1) < _MOST_RIVALS) & (scores > 0.6 * best_rival - 8)
    return [each for each, kept in zip(found, close, strict=True) if kept or each.surface_odds]
