"""Identifying regions on the recognition workers, in batches, while detection goes on."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from spinscan.formats.types import PointCloud
from spinscan.jobs.task import Context, PartResults
from spinscan.schemas.catalog import ModelInfo
from spinscan.schemas.parts import Identified, IdentifyRequest
from spinscan.schemas.search import SearchResult
from spinscan.store.regions import save_regions

# Small batches start every worker soon and let them end together; larger ones cost less to queue.
_SMALLEST_BATCH, _LARGEST_BATCH, _REGIONS_PER_GROWTH = 4, 16, 32
# Bounds the disk that a job takes, and how long other jobs wait behind its parts.
_MOST_PARTS_UNFINISHED = 32


def identify_in_parts(
    context: Context,
    entries: Sequence[ModelInfo],
    min_confidence: float,
    regions: Iterator[PointCloud],
    names: Sequence[str],
    on_finished: Callable[[int], None],
) -> list[SearchResult]:
    """One result for each region, in order. Raises the problem of any part that fails."""
    by_name = {entry.name: entry for entry in entries}
    models = [by_name[name] for name in names]
    keys: list[str] = []
    results: dict[int, list[SearchResult]] = {}
    started = finished = 0

    def take(ended: PartResults) -> None:
        nonlocal finished
        for number, result in ended.items():
            results[number] = Identified.model_validate(result).results
            finished += len(results[number])
            context.store.objects.delete(keys[number])
        if ended:
            on_finished(finished)

    while batch := list(islice(regions, _batch_size(started))):
        key = f"{context.folder}/regions-{len(keys)}.npz"
        save_regions(context.store, key, batch)
        keys.append(key)
        started += len(batch)
        take(context.parts.start(IdentifyRequest(regions=key, models=models, min_confidence=min_confidence)))
        if len(keys) - len(results) >= _MOST_PARTS_UNFINISHED:
            take(context.parts.wait())
    while len(results) < len(keys):
        take(context.parts.wait())
    return [result for number in range(len(keys)) for result in results[number]]


def _batch_size(regions_so_far: int) -> int:
    return min(max(regions_so_far // _REGIONS_PER_GROWTH, _SMALLEST_BATCH), _LARGEST_BATCH)
