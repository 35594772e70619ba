"""Inspection, taking what the client takes."""

from typing import Unpack

from spinscan.client.options import SceneKeywords
from spinscan.client.sources import AnySource
from spinscan.ingest.inspection import describe
from spinscan.local.files import local_files, read_options
from spinscan.schemas.inspection import Inspection


def inspect(source: AnySource, **scene: Unpack[SceneKeywords]) -> Inspection:
    """What a file holds, in what unit, and what a search would drop."""
    with local_files() as files:
        return describe(*files.of(source), read_options(source, scene))
