"""A cloud that may be too large for memory, read a chunk at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from spinscan.formats.clean import drop_zero_pile, select
from spinscan.formats.errors import empty, named
from spinscan.formats.files import reading, suffix_of
from spinscan.formats.kinds import LAS_SUFFIXES
from spinscan.formats.read import load
from spinscan.formats.types import Content, PointCloud
from spinscan.schemas.layout import CloudLayout
from spinscan.schemas.problems import InputError
from spinscan.schemas.units import Unit

if TYPE_CHECKING:
    from spinscan.formats.las import LasFile

CHUNK_POINTS = 2_000_000


class Survey(Protocol):
    """`count` and `bounds` (2, 3) are what a header says, so only hints.

    `notes` are complete once `chunks` is exhausted. A chunk may be empty, and its `ground` is None if
    none of its own points is classed as ground.
    """

    count: int
    bounds: NDArray[np.float64]
    units: Unit | None
    crs: str | None
    notes: tuple[str, ...]

    def chunks(self) -> Iterator[PointCloud]: ...


class _LoadedSurvey:
    def __init__(self, cloud: PointCloud) -> None:
        self._cloud, self.count = cloud, len(cloud.points)
        self.bounds = np.array([[column.min(), column.max()] for column in cloud.points.T]).T
        self.units, self.crs, self.notes = cloud.units, cloud.crs, cloud.notes

    def chunks(self) -> Iterator[PointCloud]:
        for start in range(0, self.count, CHUNK_POINTS):
            yield select(self._cloud, slice(start, start + CHUNK_POINTS))


@contextmanager
def open_las(path: Path, name: str) -> Iterator["LasFile"]:
    from spinscan.formats.las import LasFile  # laspy and pyproj are slow to import

    with reading(path, name) as plain, plain.open("rb") as stream:
        yield LasFile(stream)


class _LasSurvey:
    def __init__(self, path: Path, name: str, units: Unit | None) -> None:
        self._path, self._name = path, name
        with open_las(path, name) as file:
            file.refuse_degrees()
            if not file.count:
                raise empty()
        self.count, self.bounds, self.notes = file.count, file.bounds, file.notes
        self.units, self.crs = units or file.frame.units, file.frame.crs

    def chunks(self) -> Iterator[PointCloud]:
        with open_las(self._path, self._name) as file:
            for chunk in file.chunks(CHUNK_POINTS):
                yield replace(chunk, units=self.units, notes=())
            if file.dropped.total() == file.count:
                raise empty()
        self.notes = file.notes


def survey_of(cloud: PointCloud) -> Survey:
    if not len(cloud.points):
        raise empty()
    return _LoadedSurvey(cloud)


def survey_of_content(content: Content, units: Unit | None) -> Survey:
    if not isinstance(content, PointCloud):
        raise InputError(
            "not-a-survey",
            "detection takes a point cloud with z up, not a mesh or a depth image. Use `search` for those.",
        )
    return survey_of(replace(drop_zero_pile(content), units=units or content.units))


def open_survey(
    path: str | PathLike[str],
    *,
    name: str | None = None,
    units: Unit | None = None,
    layout: CloudLayout | None = None,
) -> Survey:
    """LAS and LAZ are streamed; any other cloud is loaded whole. `name` stands in for the path's own."""
    name = name or Path(path).name
    if suffix_of(name) in LAS_SUFFIXES:
        return _LasSurvey(Path(path), name, units)
    content = load(path, name=name, layout=layout)
    with named(name):
        return survey_of_content(content, units)
