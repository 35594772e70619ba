"""The manual's examples, as they stand there, on files of the names that they use."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import sample_files as samples
import sample_scene
import sample_survey
import sample_volumes
from spinscan.client.encoding import nrrd_bytes
from spinscan.formats.types import Articulated, Joint
from spinscan.formats.write import las_bytes, urdf_zip_bytes
from spinscan.simulate.shapes import box

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# These install, or start a server of their own.
SKIPPED = re.compile(r"^.*(pip install|spinscan demo).*\n", re.MULTILINE)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, model, lorry = tmp_path_factory.mktemp("manual"), sample_scene.model(), sample_survey.model()
    arm = Joint("slew", "revolute", "base", "arm", np.eye(4), np.array([0.0, 0, 1]), -1, 1)
    links = {"base": box((0, 0, 0), (3, 3, 0.6)), "arm": box((0, 0, 0.6), (4, 0.6, 1.2))}
    files = {
        "bracket.stl": samples.binary_stl(model.vertices, model.triangles),
        "scan.ply": samples.ply(sample_scene.points(sample_scene.scan()[0])),
        "models/lorry.stl": samples.binary_stl(lorry.vertices, lorry.triangles),
        "excavator.zip": urdf_zip_bytes(Articulated(root="base", links=links, joints=(arm,))),
        "tile.laz": las_bytes(sample_survey.scan()[0], sample_survey.CRS),
        "wrench.nrrd": nrrd_bytes(sample_volumes.ITEM),
        "bag.nrrd": nrrd_bytes(sample_volumes.BAG),
    }
    (folder / "models").mkdir()
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return folder


@pytest.mark.parametrize(
    ("page", "model"),
    [
        ("README.md", "bracket"),
        ("docs/viewing.md", "bracket"),
        ("docs/detection.md", "lorry"),
        ("docs/ct.md", "wrench"),
    ],
)
def test_the_examples_run_and_find_the_model(server, client, folder, page, model):
    client.add_model("manual-parts", "bracket", folder / "bracket.stl", units="mm")
    job = client.wait(client.submit_search("manual-parts", folder / "scan.ply", units="m"))
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = os.environ | {"PATH": path, "SPINSCAN_URL": server.url, "JOB": job.id}
    blocks = re.findall(r"```(sh|python)\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    output = ""
    for language, text in blocks:
        # Other tests share the server, and have libraries of these names.
        text = re.sub(r"\b(parts|items|fleet)\b", r"manual-\1", SKIPPED.sub("", text))
        script = text.replace("localhost:8000", server.url)
        command = ["sh", "-ec", script] if language == "sh" else [sys.executable, "-c", script]
        run = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=300)
        assert run.returncode == 0 and "urn:spinscan:problem" not in run.stdout, run.stdout + run.stderr
        output += run.stdout
    for library in ("parts", "items", "fleet"):
        server.delete(f"/v1/libraries/manual-{library}")
    assert re.search(rf"^{model} +(0\.[89]|1\.0)", output, re.MULTILINE), output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
