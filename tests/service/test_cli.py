import json
import os
import pty
import signal
import socket
import subprocess
import sys

import numpy as np
import pytest

import sample_files as samples
import sample_scene
from servers import SMALL_MESH, cli, until
from spinscan.jobs.processes import python_command

CAMERA = ("--units", "m", "--intrinsics", "500,500,159.5,119.5", "--depth-scale", "0.0001")


@pytest.fixture(autouse=True)
def in_a_folder_with_a_server(server, tmp_path, monkeypatch):
    monkeypatch.setenv("SPINSCAN_URL", server.url)
    monkeypatch.chdir(tmp_path)


def test_add_search_list_and_delete(tmp_path):
    model, (depth, pose) = sample_scene.model(), sample_scene.scan()
    name = "[bold]jig :smile:"
    (tmp_path / f"{name}.STL").write_bytes(samples.binary_stl(model.vertices, model.triangles))
    (tmp_path / "scan.png").write_bytes(samples.png(depth))

    added = cli("add", "shop", f"{name}.STL", "--units", "mm")
    assert added.returncode == 0, added.stderr
    assert name in added.stdout
    table = cli("search", "shop", "scan.png", *CAMERA)
    assert (table.returncode, table.stderr) == (0, "")
    assert name in table.stdout.split("Doubtful")[0]
    (match,) = json.loads(cli("search", "shop", "scan.png", *CAMERA, "--json").stdout)["matches"]
    assert np.allclose(match["T_scene_model"], pose, atol=0.03)
    assert [job["type"] for job in json.loads(cli("jobs", "--limit", 3, "--json").stdout)] == [
        "search",
        "search",
        "register",
    ]
    assert name in cli("models").stdout
    assert cli("delete", "library", "shop").returncode == 0
    assert name not in cli("models").stdout


def test_no_match_exits_with_1(tmp_path, library):
    (tmp_path / "bare.png").write_bytes(samples.png(sample_scene.scan(with_object=False)[0]))
    run = cli("search", library, "bare.png", *CAMERA)
    assert (run.returncode, run.stdout.splitlines()[0]) == (1, "No matches.")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("inspect", "cut.ply"), "cut.ply: the file is cut short"),
        (("search", "nowhere", "cut.ply"), "no library 'nowhere'"),
        (("search", "nowhere", "cut.ply", "--viewpoint", "1,2"), "x,y,z"),
        (("add", "parts", "cut.ply", "cut.ply"), "same model name"),
    ],
)
def test_bad_input_exits_with_2_and_one_line(tmp_path, arguments, words):
    (tmp_path / "cut.ply").write_bytes(SMALL_MESH[:-5])
    run = cli(*arguments)
    assert (run.returncode, run.stdout, run.stderr.count("\n")) == (2, "", 1)
    assert words in run.stderr


def test_no_server_exits_with_3():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        run = cli("jobs", "--url", f"127.0.0.1:{deaf.getsockname()[1]}")
    assert run.returncode == 3
    assert "spinscan serve" in run.stderr


def test_ctrl_c_cancels_the_job(server, client, tmp_path):
    (tmp_path / "a.ply").write_bytes(SMALL_MESH)
    stuck, child = server.stuck_job()
    # With a terminal's bar, whose first frame shows that the command has begun to wait.
    terminal, far_end = pty.openpty()
    command = python_command("spinscan.cli", "inspect", "a.ply")
    with subprocess.Popen(command, stderr=far_end, env=os.environ | {"TERM": "xterm"}) as process:
        until(lambda: b"waiting for a worker" in os.read(terminal, 4096))
        process.send_signal(signal.SIGINT)
    os.close(terminal)
    os.close(far_end)
    child.resume()
    newest, older = client.jobs(limit=2)
    assert (process.returncode, newest.status, older.id) == (130, "canceled", stuck["id"])


def test_help_imports_nothing_heavy():
    heavy = "{'numpy', 'pydantic', 'httpx', 'redis', 'rich'}"
    code = f"import sys, spinscan.cli.main; print({heavy} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
