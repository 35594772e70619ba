"""Progress bars and tables. Names and notes are users' text, so none of it is read as markup."""

import json
import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TypeVar

from pydantic_core import to_jsonable_python
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column, Table
from rich.text import Text

from spinscan.client import Client, SpinscanError
from spinscan.schemas import jobs
from spinscan.schemas.coregister import CoregisterMatch, CoregisterResult
from spinscan.schemas.findings import Finding, Findings, joints_of, with_status
from spinscan.schemas.horizon import HorizonResult
from spinscan.schemas.inspection import Inspection
from spinscan.schemas.search import Match, SearchResult

_AnyJob = TypeVar("_AnyJob", bound=jobs.BaseJob)


def wait_with_bar(client: Client, job: _AnyJob, label: str) -> _AnyJob:
    """`client.wait`, with a bar on standard error if that is a terminal. Ctrl-C cancels the job."""
    console = Console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(20),
        TimeElapsedColumn(),
        TextColumn("{task.fields[stage]}", markup=False),
    )
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        row = bar.add_task(label, total=1, stage="")

        def show(progress: jobs.Progress) -> None:
            bar.update(row, completed=progress.fraction, stage=progress.stage)

        try:
            return client.wait(job, show if console.is_terminal else None)
        except KeyboardInterrupt:
            with suppress(SpinscanError):
                client.cancel(job.id)
            raise


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    """Each cell is shown as its `str`, whole; None is left blank."""
    columns = (Column(Text(heading), overflow="fold") for heading in headings)
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*(Text("" if cell is None else str(cell)) for cell in row))
    if title:
        print(title)
    # In a pipe, a row stays on one line.
    Console(width=None if Console().is_terminal else 10_000).print(table)


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"Note: {note}")


def print_json(content: object) -> None:
    print(json.dumps(to_jsonable_python(content), indent=2))


def print_inspection(inspection: Inspection) -> None:
    for key, value in inspection.model_dump(mode="json", exclude={"notes"}, exclude_none=True).items():
        print(f"{key:10}{value}")
    print_notes(inspection.notes)


def print_result(result: Findings) -> None:
    position = f"Position ({result.units})" if result.units else "Position"
    headings = ["Model", "Confidence", position, "Roll, pitch, yaw (deg)", "Seen"]
    if any(joints_of(match) for _, match in with_status(result)):
        headings.append("Joints (rad or length)")
    if result.matches:
        print_table(headings, map(_match_row, result.matches), "Matches")
    else:
        print("No matches.")
    if result.candidates:
        print_table(headings, map(_match_row, result.candidates), "\nDoubtful candidates")
    if isinstance(result, SearchResult) and result.regions is not None:
        print(f"Regions examined: {len(result.regions):,}")
    if isinstance(result, CoregisterResult) and result.offsets:
        offsets = [(name, f"{dx:+.1f} {dy:+.1f}") for name, (dx, dy) in result.offsets.items()]
        print_table(("Image", "Pixels"), offsets, "\nOffsets")
    print_notes(result.notes)


def print_orientation(result: HorizonResult) -> None:
    if result.orientation:
        angles = (f"{angle:.3f}" for angle in result.orientation.angles)
        print_table(("Yaw", "Pitch", "Roll", "Confidence"), [(*angles, f"{result.confidence:.3f}")])
    else:
        print(f"No orientation. {result.reason}")
    if result.ranges:
        rows = [
            (
                "{:g} {:g}".format(*point.pixel),
                f"{point.range:.1f}",
                " ".join(f"{x:.10g}" for x in point.position),
            )
            if point.position
            else ("{:g} {:g}".format(*point.pixel), "no terrain")
            for point in result.ranges
        ]
        print_table(("Pixel", "Range (m)", "East, north, height"), rows, "\nTerrain")
    print_notes(result.notes)


def print_regions(result: SearchResult) -> None:
    rows = [
        (
            " ".join(f"{(low + high) / 2:.2f}" for low, high in zip(*region.bounds, strict=True)),
            region.points,
            region.model,
            f"{region.atd_gof_normalised:.3f}",
        )
        for region in result.regions or []
    ]
    if rows:
        print_table(("Centre", "Points", "Cued by", "Fit"), rows, "Regions")
    else:
        print("No regions.")
    print_notes(result.notes)


def _seen(match: Finding) -> float:
    if isinstance(match, Match):
        return match.evidence.visible_share
    if isinstance(match, CoregisterMatch):
        return 1 - match.evidence.hidden_share
    return match.evidence.scanned_share


def _match_row(match: Finding) -> tuple[str, ...]:
    T = match.T_scene_model
    # R = Rz(yaw) Ry(pitch) Rx(roll). Pointing straight up or down, roll and yaw are one turn.
    level = math.hypot(T[0][0], T[1][0])
    roll = math.atan2(T[2][1], T[2][2]) if level > 1e-9 else 0
    yaw = math.atan2(T[1][0], T[0][0]) if level > 1e-9 else math.atan2(-T[0][1], T[1][1])
    joints = [
        f"{name} {'unseen' if value is None else f'{value:.3f}'}" for name, value in joints_of(match).items()
    ]
    return (
        match.model,
        f"{match.confidence:.3f}",
        " ".join(f"{row[3]:.4f}" for row in T[:3]),
        " ".join(f"{math.degrees(angle):.1f}" for angle in (roll, math.atan2(-T[2][0], level), yaw)),
        f"{_seen(match):.0%}",
        *([", ".join(joints)] if joints else []),
    )
