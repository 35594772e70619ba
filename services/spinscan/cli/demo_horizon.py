"""`spinscan demo horizon`: a simulated photograph of mountains, oriented by a whole server."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import PIL.Image

from spinscan.cli.background import running_server
from spinscan.cli.display import print_table, wait_with_bar
from spinscan.client import Client
from spinscan.coregistration.horizon.overlay import draw_skyline
from spinscan.geometry.attitude import degrees_between, rotation_of
from spinscan.geometry.overlay import labelled, sheet
from spinscan.schemas.horizon import HorizonResult, Orientation
from spinscan.simulate.landscape import Weather
from spinscan.simulate.terrain import mountains
from spinscan.simulate.views import View, fair_view

_PRIOR_ERROR = (7.0, -3.0, 4.0)


def _orient(view: View, prior: Orientation) -> HorizonResult:
    with TemporaryDirectory() as data_dir, running_server(Path(data_dir)) as url, Client(url) as client:
        print(f"Sending a photograph and a DEM to a server at {url}.")
        start = time.perf_counter()
        job = client.submit_horizon(view.photo, view.camera, view.dem, view.position, orientation=prior)
        result = wait_with_bar(client, job, "skyline").result
        print(f"Matched the skyline in {time.perf_counter() - start:.2f} s, with the worker's start.\n")
        assert result is not None
        return result


def _side_by_side(view: View, orientations: dict[str, Orientation]) -> PIL.Image.Image:
    return sheet(
        [
            labelled(
                draw_skyline(view.photo, view.camera, view.dem, view.position, orientation),
                [((0, 20), label)],
            )
            for label, orientation in orientations.items()
        ]
    )


def run(output: Path) -> int:
    rng = np.random.default_rng(3)
    view = fair_view(rng, mountains(rng, 2200), Weather(60_000, 0.35, 0.05, 2))
    prior = Orientation.of(view.angles + _PRIOR_ERROR)
    result = _orient(view, prior)
    if result.orientation is None:
        print(f"No orientation. {result.reason}")
        return 1
    shown, rows = {"Before": prior, "After": result.orientation}, []
    for label, orientation in {"Truth": Orientation.of(view.angles), **shown}.items():
        error = degrees_between(rotation_of(orientation.angles), rotation_of(view.angles))
        rows.append((label, *(f"{angle:.2f}" for angle in (*orientation.angles, error))))
    print_table(("Degrees", "Yaw", "Pitch", "Roll", "Error"), rows)
    _side_by_side(view, shown).save(output)
    print(f"\nConfidence {result.confidence:.3f}. The DEM's skyline, before and after: {output}")
    return 0 if error < 0.2 else 1
