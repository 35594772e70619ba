"""`spinscan demo`: a whole server, a simulated scan, and what it found beside the truth."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from spinscan.cli.background import running_server
from spinscan.cli.display import print_table, wait_with_bar
from spinscan.client import Client
from spinscan.geometry.overlay import Posed, draw_overlay
from spinscan.schemas.problems import InputError
from spinscan.schemas.search import SearchResult
from spinscan.simulate.scoring import pose_errors
from spinscan.simulate.workbench import DEPTH_SCALE, Workbench, workbench
from spinscan.surface.stack import build_stack
from spinscan.surface.symmetry import SAME_POSE


def _search(bench: Workbench) -> SearchResult:
    with TemporaryDirectory() as data_dir, running_server(Path(data_dir)) as url, Client(url) as client:
        print(f"Registering {len(bench.models)} models with a server at {url}.")
        for name, mesh in bench.models.items():
            wait_with_bar(client, client.submit_model("demo", name, mesh, units="m"), name)
        start = time.perf_counter()
        result = client.search("demo", bench.depth, units="m", K=bench.K, depth_scale=DEPTH_SCALE)
        print(f"Searched a cluttered 640 x 480 depth image in {time.perf_counter() - start:.2f} s.\n")
        return result


def _compare(bench: Workbench, result: SearchResult) -> tuple[list[tuple[object, ...]], bool]:
    """A row for each true object, wrong match and absent model, and whether the search was right in all."""
    rows: list[tuple[object, ...]] = []
    unclaimed, missed = list(result.matches), 0
    for name, true_pose, _ in bench.truths:
        stack, alike = build_stack(bench.models[name]), [match for match in unclaimed if match.model == name]
        errors = pose_errors(
            stack, np.reshape([match.T_scene_model for match in alike], (-1, 4, 4)), true_pose
        )
        if errors.min(initial=1) < SAME_POSE:
            match = alike[errors.argmin()]
            unclaimed.remove(match)
            error = f"{1000 * errors.min() * stack.diameter:.1f} mm"
            rows.append(
                (
                    name,
                    "there",
                    "found",
                    f"{match.confidence:.3f}",
                    error,
                    f"{match.evidence.visible_share:.0%}",
                )
            )
        else:
            missed += 1
            rows.append((name, "there", "MISSED"))
    rows += [(match.model, "not there", "FALSE MATCH", f"{match.confidence:.3f}") for match in unclaimed]
    rows += [(name, "not there", "not found") for name in bench.models if all(row[0] != name for row in rows)]
    return rows, not missed and not unclaimed


def run(output: Path) -> int:
    if output.suffix.lower() != ".png" or not output.parent.is_dir():
        raise InputError("bad-output", f"Cannot write {output}: name a .png file in a folder that exists.")
    bench = workbench()
    result = _search(bench)
    rows, right = _compare(bench, result)
    print_table(("Model", "Truth", "Result", "Confidence", "Pose error", "Seen"), rows)
    posed = [
        Posed(f"{m.model} {m.confidence:.2f}", bench.models[m.model], np.array(m.T_scene_model))
        for m in result.matches
    ]
    draw_overlay(bench.depth * DEPTH_SCALE, bench.K, posed).save(output)
    print(f"\nThe scan, with the matches drawn over it: {output}")
    return 0 if right else 1
