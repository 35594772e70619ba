"""A contender as a result, in the user's frame and unit."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from spinscan.coregistration.multisensor.contest import Contender
from spinscan.coregistration.multisensor.optical import View
from spinscan.coregistration.multisensor.range_match import (
    GRAZED,
    HIDDEN,
    MISSING,
    NOISE,
    ON,
    THROUGH,
    TOUCHED,
    compare_range,
)
from spinscan.geometry.icp import LEVER
from spinscan.geometry.kernel import Doubles
from spinscan.schemas.coregister import CoregisterEvidence, CoregisterMatch, LooseDirection, SensorFit
from spinscan.surface.report import describe_symmetry, scene_from_model

_LOOSE_DEGREES, _LOOSE_DIAMETERS = 2.0, 0.02


def _loose(contender: Contender) -> list[LooseDirection]:
    target, rotation = contender.hypothesis.target, contender.hypothesis.pose[:3, :3]
    spread = np.linalg.inv(contender.adjusted.information).astype(np.float64)
    kinds: list[tuple[Literal["turn", "shift"], Doubles, float, float]] = [
        ("turn", spread[:3, :3], math.degrees(1 / LEVER), _LOOSE_DEGREES),
        ("shift", spread[3:6, 3:6], target.step, _LOOSE_DIAMETERS * target.diameter),
    ]
    loose = []
    for kind, block, scale, limit in kinds:
        variances, axes = np.linalg.eigh(block)
        loose += [
            LooseDirection(kind=kind, direction=tuple(axis @ rotation), deviation=deviation)
            for deviation, axis in zip(scale * np.sqrt(variances), axes.T, strict=True)
            if deviation > limit
        ]
    return loose


def describe(
    contender: Contender,
    views: Sequence[View],
    origin: Doubles,
    confidence: float,
    rival: tuple[str, float] | None,
) -> CoregisterMatch:
    """`rival` is the runner-up's model, and the lead over it."""
    hypothesis = contender.hypothesis
    target, m = hypothesis.target, hypothesis.measures
    pulls = compare_range(hypothesis.place, target.stack, target.step, hypothesis.pose[None]).pulls
    heights = pulls[(pulls[:, 7] == 0) & (np.abs(pulls[:, 6]) < 2.5 * m[NOISE] + 0.1), 6]
    unhidden = m[[ON, GRAZED, THROUGH, TOUCHED, MISSING]].sum() + 1e-9
    evidence = CoregisterEvidence(
        range=SensorFit(
            residual=target.step * math.sqrt(np.mean(heights**2)) if len(heights) else None,
            omission=1 - m[ON] / unhidden,
            features=round(unhidden * hypothesis.place.weight),
        ),
        images={
            view.name: SensorFit(
                residual=None if math.isnan(fit.residual) else fit.residual,
                omission=fit.omission,
                features=fit.points,
            )
            for view, fit in zip(views, contender.edge_fits, strict=True)
            if fit
        },
        hidden_share=m[HIDDEN] / (m[HIDDEN] + unhidden),
        runner_up=rival[0] if rival else None,
        margin=rival[1] if rival else None,
        loose=_loose(contender),
    )
    return CoregisterMatch(
        model=target.name,
        T_scene_model=scene_from_model(target.stack, target.step, hypothesis.pose, origin).tolist(),
        confidence=confidence,
        evidence=evidence,
        symmetry=describe_symmetry(target.stack, target.step, hypothesis.pose, origin),
        start=hypothesis.start,
    )
