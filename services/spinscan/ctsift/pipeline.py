"""CT-SIFT from a volume to a result."""

from collections.abc import Callable, Mapping

import numpy as np

from spinscan.ctsift.confidence import confidence_of
from spinscan.ctsift.pyramid import blur_of
from spinscan.ctsift.reference import Reference
from spinscan.ctsift.scan import prepare_scan
from spinscan.ctsift.scene import Scene, finest_rung, prepare_scene
from spinscan.ctsift.sightings import Sighting, are_rivals, sight
from spinscan.formats.types import Volume
from spinscan.geometry.threads import parallel_map, single_threaded_blas
from spinscan.schemas.ct import CtEvidence, CtMatch, CtResult
from spinscan.schemas.problems import InputError
from spinscan.schemas.search import DEFAULT_MIN_CONFIDENCE

OnStage = Callable[[str, float], None]
MIN_CANDIDATE_CONFIDENCE = 0.05
_TIE = 0.01


def survey(
    volume: Volume, references: Mapping[str, Reference], on_stage: OnStage = lambda stage, done: None
) -> tuple[Scene, list[Sighting], list[str]]:
    """The prepared scene, every verified pose in it, and notes."""
    on_stage("prepare", 0.0)
    scan = prepare_scan(volume)
    rungs = {name: finest_rung(scan, reference) for name, reference in references.items()}
    finest = {name: rung for name, rung in rungs.items() if rung is not None}
    sizes = {name: f"{references[name].diameter:.3g} mm" for name in references if name not in finest}
    voxels, extent = (" x ".join(f"{length:.3g}" for length in each) for each in (scan.spacing, scan.extent))
    if not finest:
        raise InputError(
            "scale-mismatch",
            f"Every reference ({', '.join(list(sizes.values())[:3])}) is too small or too large to show in "
            f"a volume of {extent} mm with voxels of {voxels} mm. Check the spacings and a mesh's units: "
            "metres are off by 1000, and inches by 25.4.",
        )
    notes = [
        f"{name!r} was skipped: {size} is too small or large for this volume." for name, size in sizes.items()
    ]
    on_stage("describe", 0.1)
    scene = prepare_scene(scan, (n for name in finest for n in references[name].rungs if n >= finest[name]))
    on_stage("match", 0.5)
    found = parallel_map(lambda name: sight(scene, name, references[name], finest[name]), finest)
    return scene, [sighting for group in found for sighting in group], [*volume.notes, *notes]


def _entry(scene: Scene, sighting: Sighting, confidence: float) -> CtMatch:
    fit = sighting.fit
    pose = scene.T_world_grid @ sighting.pose @ np.linalg.inv(sighting.reference.T_model_grid)
    evidence = CtEvidence(
        l1=fit.l1,
        agreement=fit.agreement,
        density_ratio=fit.gain,
        missing_share=fit.missing,
        scanned_share=fit.scanned,
        inliers=sighting.inliers,
        resolution=blur_of(sighting.rung),
    )
    return CtMatch(model=sighting.name, T_scene_model=pose.tolist(), confidence=confidence, evidence=evidence)


def judge(scene: Scene, sightings: list[Sighting], notes: list[str], min_confidence: float) -> CtResult:
    """Give each piece of material to the reference that explains it best."""
    result = CtResult(matches=[], candidates=[], notes=notes)
    winners: list[Sighting] = []
    for sighting in sorted(sightings, key=lambda one: -one.fit.agreement):
        name, fit = sighting.name, sighting.fit
        allowed = sighting.reference.density_range if scene.hounsfield else np.inf
        confidence, barred = confidence_of(fit, allowed), not 1 / allowed < fit.gain < allowed
        if barred and confidence_of(fit, np.inf) >= DEFAULT_MIN_CONFIDENCE:
            result.notes.append(
                f"Something has the shape of {name!r} but {fit.gain:.2g} times its density. "
                "It is another material, or the two scans have different scales."
            )
        if confidence < min(min_confidence, MIN_CANDIDATE_CONFIDENCE):
            continue
        if rival := next((winner for winner in winners if are_rivals(sighting, winner)), None):
            barred = True
            if confidence >= min_confidence and rival.fit.agreement - fit.agreement < _TIE:
                result.notes.append(f"This scan hardly tells {rival.name!r} from {name!r}.")
        if barred:
            result.candidates.append(_entry(scene, sighting, confidence / 2))
        elif confidence < min_confidence:
            result.candidates.append(_entry(scene, sighting, confidence))
        else:
            winners.append(sighting)
            result.matches.append(_entry(scene, sighting, confidence))
    result.notes = list(dict.fromkeys(result.notes))
    for entries in (result.matches, result.candidates):
        entries.sort(key=lambda entry: -entry.confidence)
    return result


def find_items(
    scene: Volume,
    references: Mapping[str, Reference],
    *,
    min_confidence: float = DEFAULT_MIN_CONFIDENCE,
    on_stage: OnStage = lambda stage, done: None,
) -> CtResult:
    """Every instance of the references in the scene."""
    with single_threaded_blas():
        prepared, sightings, notes = survey(scene, references, on_stage)
        on_stage("judge", 0.95)
        return judge(prepared, sightings, notes, min_confidence)
