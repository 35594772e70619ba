"""Which worker a one-call search needs."""

from collections.abc import Sequence
from pathlib import Path

from spinscan.formats.depth import read_depth_png
from spinscan.formats.las import read_las
from spinscan.formats.read import read_file, reader_for
from spinscan.formats.stl import read_stl
from spinscan.formats.survey import Survey, open_survey, survey_of
from spinscan.formats.types import Mesh
from spinscan.schemas.catalog import ModelInfo
from spinscan.schemas.kinds import WorkerKind
from spinscan.schemas.requests import SceneOptions
from spinscan.schemas.units import METRES

_SURVEY_DIAMETERS = 8
_SURVEY_METRES = 20
_OUTDOOR_METRES = 1


def worker_for(path: Path, name: str, options: SceneOptions, models: Sequence[ModelInfo]) -> WorkerKind:
    reader = reader_for(name)
    if options.viewpoint or reader in (read_depth_png, read_stl):
        return "recognition"
    if reader is read_las:
        survey = open_survey(path, name=name, units=options.units)
    else:
        surface = read_file(path, name=name, units=options.units)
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
