"""Finds a model (in mm) in a scan (in m, taken from its origin), through a generated client.

python find.py URL MODEL SCAN
"""

import json
import os
import sys
from pathlib import Path
from typing import Any, TypeVar

from spinscan_api import Client
from spinscan_api.api.files import upload_file
from spinscan_api.api.jobs import get_job, recognize
from spinscan_api.api.libraries import put_model
from spinscan_api.models import (
    FileInfo,
    ModelInfo,
    ModelSource,
    ModelSourceUnitsType0,
    Problem,
    RecognizeRequest,
    Scene,
    SceneUnitsType0,
    SearchResult,
)
from spinscan_api.types import File

T = TypeVar("T")

url, model, scan = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
key = os.environ.get("SPINSCAN_API_KEY")
client = Client(url, headers={"Authorization": f"Bearer {key}"} if key else {})


def expect(kind: type[T], answer: object) -> T:
    """A refusal is returned as a `Problem`, not raised."""
    if not isinstance(answer, kind):
        sys.exit(answer.detail if isinstance(answer, Problem) else f"Unexpected answer: {answer}")
    return answer


def upload(path: Path) -> str:
    with path.open("rb") as stream:
        return expect(FileInfo, upload_file.sync(client=client, name=path.name, body=File(stream))).id


def result_of(kind: type[T], job: Any) -> T:
    while job.status in ("queued", "running"):
        job = get_job.sync(job.id, client=client, prefer="wait=30")
    return expect(kind, job if isinstance(job, Problem) else job.error or job.result)


source = ModelSource(file=upload(model), units=ModelSourceUnitsType0.MM)
added = result_of(ModelInfo, put_model.sync("example", model.stem, client=client, body=source))

scene = Scene(file=upload(scan), units=SceneUnitsType0.M, viewpoint=[0, 0, 0])
request = RecognizeRequest(library="example", models=[added.name], scene=scene)
for match in result_of(SearchResult, recognize.sync(client=client, body=request)).matches:
    position = [row[3] for row in match.t_scene_model[:3]]
    print(json.dumps({"model": match.model, "seen": match.evidence.visible_share, "position": position}))
