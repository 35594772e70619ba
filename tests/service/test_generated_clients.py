"""The commands of docs/other-languages.md, as they stand there, against a live server."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import sample_files as samples
import sample_scene
from spinscan.formats.depth import unproject
from spinscan.formats.types import PointCloud
from spinscan.formats.write import ply_bytes

DOCS = Path(__file__).parents[2] / "docs"
needs_npm = pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")


@pytest.mark.parametrize("language", ["Python", pytest.param("TypeScript", marks=needs_npm)])
def test_a_generated_client_finds_the_model(server, tmp_path, language):
    shutil.copytree(DOCS / "examples" / language.lower(), tmp_path, dirs_exist_ok=True)
    model, (depth, pose) = sample_scene.model(), sample_scene.scan()
    points = unproject(depth, sample_scene.K, sample_scene.DEPTH_OPTIONS["depth_scale"]).points
    (tmp_path / "bracket.stl").write_bytes(samples.binary_stl(model.vertices, model.triangles))
    (tmp_path / "scan.ply").write_bytes(ply_bytes(PointCloud(points)))

    page = (DOCS / "other-languages.md").read_text()
    commands = re.search(rf"## {language}\n.*?```sh\n(.*?)```", page, re.DOTALL)[1]
    script = commands.replace("http://127.0.0.1:8000", server.url)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = os.environ | {"PATH": path, "PYTHONPATH": "", "npm_config_audit": "false"}
    run = subprocess.run(
        ["sh", "-ec", script], cwd=tmp_path, env=env, capture_output=True, text=True, timeout=300
    )
    server.delete("/v1/libraries/example")
    assert run.returncode == 0, run.stdout + run.stderr

    [match] = (json.loads(line) for line in run.stdout.splitlines() if line.startswith("{"))
    assert match["model"] == "bracket" and 0.2 < match["seen"] < 1
    assert match["position"] == pytest.approx(pose[:3, 3], abs=0.002)
