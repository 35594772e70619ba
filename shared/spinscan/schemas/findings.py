"""What the results of all kinds of search have in common."""

from collections.abc import Sequence
from typing import overload

from spinscan.schemas.coregister import CoregisterMatch, CoregisterResult
from spinscan.schemas.ct import CtMatch, CtResult
from spinscan.schemas.search import Match, SearchResult

Findings = SearchResult | CtResult | CoregisterResult
Finding = Match | CtMatch | CoregisterMatch


@overload
def with_status(result: SearchResult) -> Sequence[tuple[str, Match]]: ...
@overload
def with_status(result: Findings) -> Sequence[tuple[str, Finding]]: ...
def with_status(result: Findings) -> Sequence[tuple[str, Finding]]:
    return [("match", m) for m in result.matches] + [("candidate", m) for m in result.candidates]


def joints_of(match: Finding) -> dict[str, float | None]:
    return (match.joints if isinstance(match, Match) else None) or {}
