"""`spinscan demo`: a whole server, a simulated scan, and what it found beside the truth."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from spinscan.cli.background import running_server
from spinscan.cli.demo_scenes import SCENES, Demo
from spinscan.cli.display import print_table, wait_with_bar
from spinscan.client import Client
from spinscan.formats.types import Articulated, Mesh
from spinscan.geometry.kinematics import posed_mesh
from spinscan.schemas.search import Match, SearchResult
from spinscan.simulate.scoring import pose_errors
from spinscan.surface.stack import build_stack
from spinscan.surface.symmetry import SAME_POSE


def _search(demo: Demo, output: Path) -> SearchResult:
    with TemporaryDirectory() as data_dir, running_server(Path(data_dir)) as url, Client(url) as client:
        print(f"Registering {len(demo.models)} models with a server at {url}.")
        for name, model in demo.models.items():
            wait_with_bar(client, client.submit_model("demo", name, model, units="m"), name)
        start = time.perf_counter()
        job = wait_with_bar(client, client.submit_search("demo", demo.scan, **demo.options), "scan")
        print(f"Searched {demo.description} in {time.perf_counter() - start:.2f} s.\n")
        client.save_overlay(job.id, output)
        assert isinstance(job.result, SearchResult)
        return job.result


def _at_rest(model: Mesh | Articulated) -> Mesh:
    return posed_mesh(model, {}) if isinstance(model, Articulated) else model


def _joints(match: Match, true: dict[str, float]) -> str:
    found = {
        name: "unseen" if v is None else f"{np.degrees(v):.0f}" for name, v in (match.joints or {}).items()
    }
    return ", ".join(f"{name} {value} ({np.degrees(true[name]):.0f})" for name, value in found.items())


def _compare(demo: Demo, result: SearchResult) -> tuple[list[tuple[object, ...]], bool]:
    """A row for each true object, wrong match and absent model, and whether the search was right in all."""
    rows: list[tuple[object, ...]] = []
    unclaimed, missed = list(result.matches), 0
    for name, true_pose, _ in demo.truths:
        stack, alike = build_stack(_at_rest(demo.models[name])), [m for m in unclaimed if m.model == name]
        errors = pose_errors(stack, np.reshape([m.T_scene_model for m in alike], (-1, 4, 4)), true_pose)
        if errors.min(initial=1) < SAME_POSE:
            match = alike[errors.argmin()]
            unclaimed.remove(match)
            error, seen = (
                f"{1000 * errors.min() * stack.diameter:.1f} mm",
                f"{match.evidence.visible_share:.0%}",
            )
            rows.append(
                (name, "there", "found", f"{match.confidence:.3f}", error, seen, _joints(match, demo.joints))
            )
        else:
            missed += 1
            rows.append((name, "there", "MISSED"))
    rows += [(match.model, "not there", "FALSE MATCH", f"{match.confidence:.3f}") for match in unclaimed]
    rows += [(name, "not there", "not found") for name in demo.models if all(row[0] != name for row in rows)]
    return rows, not missed and not unclaimed


def run(scene: str, output: Path) -> int:
    demo = SCENES[scene]()
    result = _search(demo, output)
    rows, right = _compare(demo, result)
    joints = "Joints in degrees (truth)" if demo.joints else ""
    print_table(("Model", "Truth", "Result", "Confidence", "Pose error", "Seen", joints), rows)
    print(f"\nThe scan, with the matches drawn over it: {output}")
    return 0 if right else 1
