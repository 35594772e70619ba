"""A result as rows of the BOP benchmark's CSV."""

import re
from collections.abc import Iterable, Mapping, Sequence

from spinscan.schemas.findings import Finding
from spinscan.schemas.problems import InputError
from spinscan.schemas.units import METRES, Unit

HEADER = "scene_id,im_id,obj_id,score,R,t,time\n"
_NOT_SEARCHING = ("total", "waiting", "compiling")


def _object_id(model: str) -> int:
    """BOP names its models obj_000001 and so on."""
    if not (number := re.search(r"[0-9]+\Z", model)):
        raise InputError(
            "no-result", f"The name {model!r} does not end in a BOP object id. Name models like obj_000005."
        )
    return int(number[0])


def bop_rows(
    scene_id: int, im_id: int, found: Iterable[Finding], units: Unit | None, timings: Mapping[str, float]
) -> str:
    """`timings` are the job's. The scene's frame must be the camera's, as a depth image's is."""
    if units is None:
        raise InputError(
            "no-result", "BOP wants millimetres, and this scan has no unit. Search with `units`."
        )
    millimetres = METRES[units] / METRES["mm"]
    seconds = sum(s for stage, s in timings.items() if not stage.startswith(_NOT_SEARCHING))

    def row(match: Finding) -> str:
        R = _spaced([number for row in match.T_scene_model[:3] for number in row[:3]])
        t = _spaced([row[3] * millimetres for row in match.T_scene_model[:3]])
        return f"{scene_id},{im_id},{_object_id(match.model)},{match.confidence},{R},{t},{seconds:.4f}\n"

    return "".join(map(row, found))


def _spaced(numbers: Sequence[float]) -> str:
    return " ".join(map(str, numbers))
