"""`spinscan demo multisensor`: a half-hidden truck in simulated range, colour and thermal, misaligned."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from spinscan.cli.background import running_server
from spinscan.cli.display import print_table, wait_with_bar
from spinscan.client import Client
from spinscan.client.images import SensorPicture
from spinscan.coregistration.multisensor.overlay import draw_on_photo
from spinscan.coregistration.pipeline import Photo
from spinscan.formats.types import Mesh
from spinscan.geometry.attitude import degrees_between
from spinscan.geometry.overlay import Posed, labelled, sheet
from spinscan.schemas.coregister import CoregisterResult
from spinscan.simulate.objects import vehicles
from spinscan.simulate.rigs import Capture, field_capture

_MODELS, _PRESENT = ("pickup", "tow-truck", "van", "tanker"), "tow-truck"


def _search(capture: Capture, models: dict[str, Mesh]) -> CoregisterResult:
    with TemporaryDirectory() as data_dir, running_server(Path(data_dir)) as url, Client(url) as client:
        print(f"Registering {len(models)} models with a server at {url}.")
        for name, mesh in models.items():
            wait_with_bar(client, client.submit_model("demo", name, mesh, units="m"), name)
        images: list[SensorPicture] = [
            {"name": s.kind, "kind": s.kind, "file": s.image, "camera": s.camera} for s in capture.shots
        ]
        start = time.perf_counter()
        job = client.submit_coregister("demo", capture.scan, images=images, sun=capture.sun.tolist())
        result = wait_with_bar(client, job, "scan").result
        print(f"Searched in {time.perf_counter() - start:.2f} s, with the worker's start.\n")
        assert result is not None
        return result


def _before_and_after(capture: Capture, posed: list[Posed], result: CoregisterResult) -> Image.Image:
    pictures = [
        labelled(
            draw_on_photo(Photo(kind, kind, image, camera), posed, offset), [((120, 24), f"{kind}, {when}")]
        )
        for kind, image, camera, _ in capture.shots
        for when, offset in (("before", (0.0, 0.0)), ("after", result.offsets.get(kind, (0.0, 0.0))))
    ]
    return sheet(pictures)


def run(output: Path) -> int:
    models = {name: vehicles()[name] for name in _MODELS}
    capture = field_capture(np.random.default_rng(4), models[_PRESENT], _PRESENT, 350, screened=True)
    [truth], result = capture.truths, _search(capture, models)
    errors = [degrees_between(np.array(match.T_scene_model), truth.T_scene_model) for match in result.matches]
    print(
        f"The {truth.name} is there, in {truth.points} range pixels; {capture.hidden:.0%} of it is hidden.\n"
    )
    print_table(
        ("Found", "Confidence", "Pose error", "Runner-up"),
        [
            (match.model, f"{match.confidence:.3f}", f"{error:.1f}°", match.evidence.runner_up or "")
            for match, error in zip(result.matches, errors, strict=True)
        ],
    )
    print()
    offsets = [(shot.kind, shot.offset, result.offsets.get(shot.kind, ())) for shot in capture.shots]
    print_table(
        ("Image", "True offset, pixels", "Found"),
        [
            (kind, *(", ".join(f"{value:+.1f}" for value in pair) for pair in pairs))
            for kind, *pairs in offsets
        ],
    )
    posed = [
        Posed(number, match.model, models[match.model], np.array(match.T_scene_model), match.confidence)
        for number, match in enumerate(result.matches, 1)
    ]
    _before_and_after(capture, posed, result).save(output)
    print(f"\nThe match on each image, before and after its offset: {output}")
    return 0 if [match.model for match in result.matches] == [truth.name] and errors[0] < 5 else 1
