"""CT-SIFT, taking what the client takes."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Unpack

from spinscan.client.options import ModelKeywords, model_options
from spinscan.client.sources import FilePath
from spinscan.ctsift.pipeline import find_items
from spinscan.ctsift.reference import Reference
from spinscan.ctsift.tasks import read_item, read_scan, reference_of
from spinscan.formats.types import Mesh, Volume
from spinscan.local.files import local_files
from spinscan.schemas.ct import CtResult
from spinscan.schemas.search import DEFAULT_MIN_CONFIDENCE


def load_reference(item: FilePath | Volume | Mesh, **keywords: Unpack[ModelKeywords]) -> Reference:
    """Describe a scan of an item, or a closed mesh with a `density`. Keep it, to search many volumes."""
    options = model_options(item, keywords)
    with local_files() as files:
        return reference_of(
            read_item(files.of(item), options) if isinstance(item, str | PathLike) else item, options
        )


def ct(
    scan: FilePath | Volume,
    references: Mapping[str, Reference],
    *,
    min_confidence: float = DEFAULT_MIN_CONFIDENCE,
    spacing: Sequence[float] | None = None,
    series: int | None = None,
) -> CtResult:
    """Find the references in a volume, as the server would."""
    if not isinstance(scan, Volume):
        with local_files() as files:
            scan = read_scan(files.of(scan), model_options(scan, {"spacing": spacing, "series": series}))
    return find_items(scan, references, min_confidence=min_confidence)
