import json

import numpy as np
import pytest

import sample_files as samples
from servers import SMALL_MESH


def test_counts_and_bounds_are_as_the_file_holds_them(server):
    points = [[1, 2, 3], [0, 0, 0], [0, 0, 0], [np.nan, 9, 9]]
    result = server.inspect("a.pcd", samples.pcd(points), units="mm")["result"]
    assert (result["kind"], result["points"], result["units"]) == ("cloud", 3, "mm")
    assert result["bounds"] == [[0, 0, 0], [1, 2, 3]]
    assert result["dropped"] == {"non_finite": 1, "zero": 2}


def test_a_depth_image_has_bounds_only_with_a_camera(server):
    image = samples.png(np.array([[0, 2], [4, 0]], np.uint16))
    bare = server.inspect("d.png", image)["result"]
    assert (bare["shape"], bare["points"], bare["bounds"]) == ([2, 2], 2, None)
    placed = server.inspect("d.png", image, camera={"K": np.eye(3).tolist()}, depth_scale=0.5)["result"]
    assert placed["bounds"] == [[0, 0, 1], [1, 2, 2]]


@pytest.mark.parametrize(("name", "code"), [("cut.ply", "truncated-file"), ("cut.doc", "unknown-format")])
def test_a_bad_file_fails_its_job_and_no_other(server, name, code):
    job = server.inspect(name, SMALL_MESH[:-5])
    assert (job["status"], job["result"], job["error"]["code"]) == ("failed", None, code)
    assert job["error"]["detail"].startswith(name)
    assert server.inspect()["status"] == "succeeded"


def test_files_from_other_programs(server, test_data):
    files = json.loads((test_data / "formats/expected.json").read_text())["files"]
    assert len(files) == 92
    for name, expected in files.items():
        result = server.inspect(name, (test_data / "formats" / name).read_bytes())["result"]
        assert result["points"] == expected.get("points"), name
        assert result["triangles"] == expected.get("triangles") or name.startswith("step/"), name
        box = np.array([expected["bbox_min"], expected["bbox_max"]])
        assert np.abs(result["bounds"] - box).max() <= 1e-5 * np.linalg.norm(box[1] - box[0]), name
