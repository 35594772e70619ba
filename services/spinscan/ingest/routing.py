"""Which worker a one-call search needs."""

from collections.abc import Sequence
from pathlib import Path

from spinscan.formats.files import suffix_of
from spinscan.formats.kinds import LAS_SUFFIXES, kind_of
from spinscan.formats.read import read_file
from spinscan.formats.survey import Survey, open_survey, survey_of
from spinscan.formats.types import Mesh
from spinscan.schemas.catalog import ModelInfo
from spinscan.schemas.kinds import WorkerKind
from spinscan.schemas.requests import SceneOptions
from spinscan.schemas.units import METRES

_ALWAYS_MESHES = (".stl", ".dae", ".step", ".stp")
_SURVEY_DIAMETERS = 8
_SURVEY_METRES = 20
_OUTDOOR_METRES = 1


def worker_for(path: Path, name: str, options: SceneOptions, models: Sequence[ModelInfo]) -> WorkerKind:
    suffix = suffix_of(name)
    if kind_of(path, name) == "image" or options.viewpoint or suffix in _ALWAYS_MESHES:
        return "recognition"
    if suffix in LAS_SUFFIXES:
        survey = open_survey(path, name=name, units=options.units)
    else:
        surface = read_file(path, name=name, units=options.units, layout=options)
        if isinstance(surface, Mesh) or surface.viewpoint is not None:
            return "recognition"
        survey = survey_of(surface)
    return "detection" if _is_wide(survey, models) else "recognition"


def _is_wide(survey: Survey, models: Sequence[ModelInfo]) -> bool:
    width = float((survey.bounds[1] - survey.bounds[0])[:2].min())
    if not survey.units and not any(model.units for model in models):
        return width > _SURVEY_DIAMETERS * max(model.diameter for model in models)
    unit = survey.units or "m"
    largest = max(model.diameter * METRES[model.units or unit] for model in models)
    # Small things in a large scan are on shelves and benches as often as on the ground.
    return largest > _OUTDOOR_METRES and width * METRES[unit] > max(
        _SURVEY_DIAMETERS * largest, _SURVEY_METRES
    )
