"""Every shortlisted hypothesis refined on all sensors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spinscan.coregistration.multisensor.adjustment import Adjusted, adjust
from spinscan.coregistration.multisensor.hypothesis import Hypothesis, find_rivals, first_alike
from spinscan.coregistration.multisensor.optical import (
    EdgeFit,
    View,
    best_offsets,
    measure_edges,
    shift_scores,
)
from spinscan.coregistration.multisensor.range_match import ON
from spinscan.geometry.kernel import Floats
from spinscan.geometry.threads import parallel_map
from spinscan.surface.competition import settle

OFFSET_PLAY = 1.5
_CHANCE_RESPONSE = 0.2
"""An edge with less response than this tells against a hypothesis."""


class Contender(NamedTuple):
    """`shifts` are each image's `shift_scores` before the images had a say in the pose."""

    adjusted: Adjusted
    shifts: list[Floats]
    edge_fits: list[EdgeFit | None]

    @property
    def hypothesis(self) -> Hypothesis:
        return self.adjusted.hypothesis

    @property
    def edge_score(self) -> float:
        return sum(fit.amount * (fit.mean - _CHANCE_RESPONSE) for fit in self.edge_fits if fit)

    @property
    def total(self) -> float:
        """The match error, negated. Range counts as its root, since a dense sensor's errors are shared."""
        score = self.hypothesis.score
        return 20 * float(np.sign(score) * (np.sqrt(1 + abs(score) / 10) - 1)) + 2 * self.edge_score


def measure(adjusted: Adjusted, views: Sequence[View], shifts: list[Floats]) -> Contender:
    pairs = zip(views, adjusted.offsets, strict=True)
    return Contender(adjusted, shifts, [measure_edges(view, adjusted.hypothesis, at) for view, at in pairs])


def contend(hypotheses: list[Hypothesis], views: Sequence[View]) -> list[Contender]:
    """Each hypothesis starts from the offsets that suit it and the leaders elsewhere in the scene."""
    shifts = parallel_map(lambda each: [shift_scores(view, each) for view in views], hypotheses)
    rivals = find_rivals(hypotheses)
    leaders = settle(rivals, np.argsort(np.argsort([each.score for each in hypotheses])).astype(np.float32))[
        1
    ]

    def refine(index: int) -> Contender:
        voters = {index, *np.flatnonzero(leaders & ~rivals[index]).tolist()}
        offsets = best_offsets(views, [shifts[voter] for voter in sorted(voters)])
        return measure(adjust(hypotheses[index], views, offsets, OFFSET_PLAY), views, shifts[index])

    refined = sorted(parallel_map(refine, range(len(hypotheses))), key=lambda each: -each.total)
    owners = first_alike([each.hypothesis for each in refined])
    for each, owner in zip(refined, owners, strict=True):
        refined[owner].hypothesis.surface_odds = (
            refined[owner].hypothesis.surface_odds or each.hypothesis.surface_odds
        )
    return [
        each for index, each in enumerate(refined) if owners[index] == index and each.hypothesis.measures[ON]
    ]
