"""A result as CSV."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from spinscan.schemas.findings import Finding, Findings, joints_of, with_status
from spinscan.schemas.search import SearchResult

_POSE = [f"t{row}{column}" for row in range(3) for column in range(4)]
_CORNERS = [f"{end}_{axis}" for end in ("min", "max") for axis in "xyz"]


def objects_csv(result: Findings) -> str:
    found = with_status(result)
    joints = list(dict.fromkeys(name for _, match in found for name in joints_of(match)))
    rows = (
        [
            match.model,
            status,
            match.confidence,
            *(row[3] for row in match.T_scene_model[:3]),
            result.units,
            *(number for row in match.T_scene_model[:3] for number in row),
            *(_joint_cell(match, name) for name in joints),
        ]
        for status, match in found
    )
    headings = ["model", "status", "confidence", "x", "y", "z", "units", *_POSE]
    return _csv(headings + [f"joint:{name}" for name in joints], rows)


def regions_csv(result: SearchResult) -> str:
    rows = (
        [
            r.model,
            "region",
            r.atd_gof,
            r.atd_gof_normalised,
            r.points,
            *r.bounds[0],
            *r.bounds[1],
            result.units,
        ]
        for r in result.regions or []
    )
    return _csv(["model", "status", "atd_gof", "atd_gof_normalised", "points", *_CORNERS, "units"], rows)


def _joint_cell(match: Finding, name: str) -> float | str:
    value = joints_of(match).get(name, "")
    return "unseen" if value is None else value


def _csv(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    stream = io.StringIO()
    csv.writer(stream).writerows(map(_inert, row) for row in (headings, *rows))
    return stream.getvalue()


def _inert(cell: object) -> object:
    """A spreadsheet runs text that starts like a formula, also after a `;` where that parts columns."""
    return re.sub(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@])""", r"\1'", cell) if isinstance(cell, str) else cell
