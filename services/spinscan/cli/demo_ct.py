"""`spinscan demo ct`: two references, a simulated bag that holds one of them, and what a server finds."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from spinscan.cli.background import running_server
from spinscan.cli.display import print_table, wait_with_bar
from spinscan.client import Client
from spinscan.formats.types import Volume
from spinscan.geometry.transforms import apply
from spinscan.schemas.ct import CtResult
from spinscan.simulate.ct_bags import cluttered_bag, random_clutter, scan_alone
from spinscan.simulate.ct_items import drill_housing, wrench
from spinscan.simulate.ct_scanner import Scanner
from spinscan.simulate.ct_solids import paint

_PRESENT = "wrench"
_TOLERANCE_MM = 5


def _search(bag: Volume, scans: dict[str, Volume], output: Path) -> CtResult:
    with TemporaryDirectory() as data_dir, running_server(Path(data_dir)) as url, Client(url) as client:
        print(f"Registering {len(scans)} references with a server at {url}.")
        for name, scan in scans.items():
            wait_with_bar(client, client.submit_model("demo", name, scan), name)
        start = time.perf_counter()
        job = wait_with_bar(client, client.submit_ct("demo", bag), "bag")
        print(f"Searched a simulated bag with metal streaks in {time.perf_counter() - start:.2f} s.\n")
        client.save_overlay(job.id, output)
        assert job.result is not None
        return job.result


def run(output: Path) -> int:
    rng, scanner = np.random.default_rng(1), Scanner()
    items = {"wrench": paint(wrench()), "drill housing": paint(drill_housing())}
    scans = {name: scan_alone(item, scanner, rng) for name, item in items.items()}
    bag, (truth,) = cluttered_bag(rng, [items[_PRESENT]], random_clutter(rng, 30), scanner, 40)
    assert truth is not None
    result = _search(bag, scans, output)

    rows: list[tuple[object, ...]] = []
    for match in result.matches:
        points = items[match.model].points
        error = np.linalg.norm(apply(np.array(match.T_scene_model) - truth, points), axis=1).mean()
        outcome = "found" if match.model == _PRESENT and error < _TOLERANCE_MM else "FALSE MATCH"
        truly = "there" if match.model == _PRESENT else "not there"
        rows.append((match.model, truly, outcome, f"{match.confidence:.3f}", f"{error:.1f} mm"))
    right = [row[2] for row in rows] == ["found"]
    for name in items:
        if all(match.model != name for match in result.matches):
            rows.append((name, "there", "MISSED") if name == _PRESENT else (name, "not there", "not found"))
    print_table(("Model", "Truth", "Result", "Confidence", "Pose error"), rows)

    print(f"\nThe bag from three sides, with the matches outlined: {output}")
    return 0 if right else 1
