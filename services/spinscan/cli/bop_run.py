"""A BOP dataset's images, through a server and into one CSV."""

import sys
from collections import Counter, deque
from contextlib import suppress
from pathlib import Path

from rich.console import Console
from rich.progress import track

from spinscan.cli.bop_dataset import Dataset, Frame
from spinscan.cli.display import print_notes, wait_with_bar
from spinscan.cli.exit_codes import NO_MATCH
from spinscan.cli.failures import explain
from spinscan.client import Client, ProblemError, SpinscanError
from spinscan.client.client import present
from spinscan.gateway.exports.bop import HEADER, bop_rows
from spinscan.schemas.jobs import RecognizeJob, SearchJob
from spinscan.schemas.search import Match, SearchResult

# BOP ranks by score, and an object that is known to be there is better guessed than left out.
_LEAST_SCORE = 0.001

_Search = SearchJob | RecognizeJob


def run_dataset(client: Client, dataset: Dataset, output: Path, parallel: int) -> int:
    """The exit code. Rows are written as they come, and an image that fails costs only its own."""
    if not output.parent.is_dir():
        raise ValueError(f"Cannot write {output}: its folder does not exist.")
    library = f"bop-{dataset.name}"
    for name, file in dataset.models.items():
        wait_with_bar(client, client.submit_model(library, name, file, units="mm"), name)

    console, unsent = Console(stderr=True), deque(dataset.frames)
    under_way: deque[_Search] = deque()
    notes: Counter[str] = Counter()
    poses, faults = 0, []
    try:
        with output.open("w", buffering=1) as table:
            table.write(HEADER)
            for frame in track(
                dataset.frames, "", console=console, transient=True, disable=not console.is_terminal
            ):
                while unsent and len(under_way) < parallel:
                    under_way.append(_submit(client, library, dataset, unsent.popleft()))
                try:
                    job = client.wait(under_way[0])
                except ProblemError as error:
                    message, code = explain(error)
                    print(f"Scene {frame.scene_id}, image {frame.im_id}: {message}", file=sys.stderr)
                    faults.append(code)
                else:
                    result = present(job.result)
                    assert isinstance(result, SearchResult)
                    found = _wanted(result, frame)
                    table.write(bop_rows(frame.scene_id, frame.im_id, found, result.units, job.timings))
                    poses += len(found)
                    notes.update(result.notes)
                under_way.popleft()
    finally:
        with suppress(SpinscanError):
            for job in under_way:
                client.cancel(job.id)

    searched = len(dataset.frames) - len(faults)
    print(f"Wrote {poses:,} poses from {searched:,} of {len(dataset.frames):,} images to {output}.")
    print_notes(f"In {count:,} of the images: {note}" for note, count in notes.most_common(5))
    return max(faults, default=0 if poses else NO_MATCH)


def _submit(client: Client, library: str, dataset: Dataset, frame: Frame) -> _Search:
    return client.submit_search(
        library,
        frame.depth,
        camera={"file": frame.cameras, "frame": frame.im_id},
        models=list(frame.counts or dataset.models),
        min_confidence=_LEAST_SCORE,
    )


def _wanted(result: SearchResult, frame: Frame) -> list[Match]:
    """The surest poses of each model, as many as the image is said to hold."""
    found = sorted([*result.matches, *result.candidates], key=lambda match: -match.confidence)
    if not frame.counts:
        return found
    return [m for name, count in frame.counts.items() for m in [m for m in found if m.model == name][:count]]
