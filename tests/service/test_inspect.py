import json

import numpy as np
import pytest

import sample_files as samples
import sample_volumes as ct
from servers import SMALL_MESH, cli
from spinscan.formats.write import las_bytes
from spinscan.schemas.limits import FILE_LIMITS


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


def test_options_reach_the_readers(server):
    rows = np.arange(1, 25, dtype="<f4").reshape(4, 6)
    sweep = server.inspect("a.bin", rows.tobytes(), floats_per_point=6)["result"]
    table = server.inspect("a.xyz", samples.text_rows(rows[:, ::-1]).encode(), columns=[6, 5, 4])["result"]
    assert sweep["bounds"] == table["bounds"] == [[1, 2, 3], [19, 20, 21]]


def test_volumes(server):
    values, T = np.arange(60, dtype=np.int16).reshape(3, 4, 5), np.diag([1, 2, 3, 1.0])
    bare = server.inspect("a.npy", samples.npy(values))["result"]
    assert (bare["kind"], bare["shape"], bare["values"], bare["bounds"]) == (
        "volume",
        [3, 4, 5],
        [0, 59],
        None,
    )
    spaced = server.inspect("a.npy", samples.npy(values), spacing=[1, 2, 3])["result"]
    assert (spaced["bounds"], spaced["units"]) == ([[0, 0, 0], [4, 6, 6]], "mm")

    other = ct.dicom_series(values, T, SeriesNumber=7, SeriesInstanceUID="1.7", PixelPaddingValue=0)
    study = samples.zipped(ct.dicom_series(values, T) + other)
    asked, chosen = server.inspect("a.zip", study), server.inspect("a.zip", study, series=7)
    assert asked["error"]["code"] == "several-series"
    assert (chosen["result"]["spacing"], chosen["result"]["dropped"]) == ([1, 2, 3], {"no_data": 1})
    assert ct.PERSON not in json.dumps([asked, chosen])


SLIDER = b"""<robot name="r"><link name="a"/>
<link name="b"><visual><geometry><box size="2 2 2"/></geometry></visual></link>
<joint name="slide" type="prismatic"><parent link="a"/><child link="b"/><origin xyz="0 0 5"/>
<limit upper="1"/></joint></robot>"""


@pytest.mark.parametrize(
    ("name", "data", "facts"),
    [
        (
            "a.zip",
            samples.zipped({"r.urdf": SLIDER}),
            {"kind": "articulated", "joints": ["slide"], "bounds": [[-1, -1, 4], [1, 1, 6]], "units": "m"},
        ),
        ("a.png", samples.png(np.ones((2, 4, 3), np.uint8)), {"kind": "image", "shape": [2, 4, 3]}),
        (
            "a.tif",
            samples.geotiff(np.array([[1, 2], [3, -9999]], np.int16), {1024: 1, 3072: 32632}),
            {"bounds": [[500_005, 4_999_985, 1], [500_015, 4_999_995, 3]], "dropped": {"no_data": 1}},
        ),
        ("a.json", b'{"fx": 5, "fy": 5, "cx": 2, "cy": 1, "width": 4, "height": 2}', {"shape": [2, 4]}),
        (
            "a.laz",
            las_bytes(np.array([[8.5, 47, 400], [9, 47.5, 500]]), "EPSG:4326"),
            {"bounds": [[8.5, 47, 400], [9, 47.5, 500]], "notes": ["x and y are in degrees."]},
        ),
    ],
    ids=["urdf", "picture", "terrain", "camera", "degrees"],
)
def test_every_other_kind_of_file(server, name, data, facts):
    assert facts.items() <= server.inspect(name, data)["result"].items()


def test_the_limits_are_listed(server):
    assert FILE_LIMITS.model_dump().items() <= server.get("/v1/limits").json().items()


def test_the_command_says_what_was_dropped_and_why(tmp_path):
    (path := tmp_path / "a.CSV").write_text("X (mm);Y (mm);Z (mm)\n1,5;2;3\n4;NaN;6\n")
    shown = cli("inspect", path).stdout
    assert "mm" in shown and "Dropped 1 of 2 points with NaN" in shown


def test_files_from_other_programs(server, test_data):
    files = json.loads((test_data / "formats/expected.json").read_text())["files"]
    assert len(files) == 92
    for name, expected in files.items():
        result = server.inspect(name, (test_data / "formats" / name).read_bytes())["result"]
        assert result["points"] == expected.get("points"), name
        assert result["triangles"] == expected.get("triangles") or name.startswith("step/"), name
        box = np.array([expected["bbox_min"], expected["bbox_max"]])
        assert np.abs(result["bounds"] - box).max() <= 1e-5 * np.linalg.norm(box[1] - box[0]), name
