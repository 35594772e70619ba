"""The regions' results as one: each object once, however many regions and tiles saw it."""

from collections.abc import Sequence

import numpy as np

from spinscan.geometry.kernel import Doubles
from spinscan.schemas.search import Match, Region, SearchResult


def _first_at_each_place(outlines: Sequence[Doubles], sources: Sequence[int]) -> list[bool]:
    """Whether each outline (x, y) is clear of the earlier kept ones that came from other sources."""
    boxes = np.array([(outline.min(axis=0), outline.max(axis=0)) for outline in outlines]).reshape(-1, 2, 2)
    centres, widths = boxes.mean(axis=1), (boxes[:, 1] - boxes[:, 0]).min(axis=1)
    kept, source = np.zeros(len(boxes), bool), np.array(sources)
    for index, centre in enumerate(centres):
        near = np.abs(centres - centre).max(axis=1) < 0.3 * np.minimum(widths, widths[index])
        kept[index] = not (kept & near & (source != source[index])).any()
    return list(kept)


def ranked(regions: Sequence[Region]) -> list[Region]:
    regions = sorted(regions, key=lambda region: -region.atd_gof)
    kept = _first_at_each_place([np.array(region.bounds)[:, :2] for region in regions], range(len(regions)))
    return [
        region.model_copy(update={"atd_gof_normalised": region.atd_gof / regions[0].atd_gof})
        for region, keep in zip(regions, kept, strict=True)
        if keep
    ]


def gather(results: Sequence[SearchResult], owned: Sequence[Doubles]) -> tuple[list[Match], list[Match]]:
    """Matches and candidates, surest first. `owned` is the rectangle that each result answers for."""
    entries = [
        (is_match, match, source)
        for source, (result, (low, high)) in enumerate(zip(results, owned, strict=True))
        for is_match, matches in ((True, result.matches), (False, result.candidates))
        for match in matches
        if (low <= (centre := (np.min(match.footprint, 0) + np.max(match.footprint, 0)) / 2)).all()
        and (centre <= high).all()
    ]
    entries.sort(key=lambda entry: (not entry[0], -entry[1].confidence))
    kept = _first_at_each_place(
        [np.array(match.footprint) for _, match, _ in entries], [entry[2] for entry in entries]
    )
    unique = [entry for entry, keep in zip(entries, kept, strict=True) if keep]
    return [match for sure, match, _ in unique if sure], [match for sure, match, _ in unique if not sure]
