import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sample_files as samples
from spinscan.formats.cameras import read_calibration
from spinscan.schemas.problems import InputError

K = [500.0, 0.0, 320.5, 0.0, 510.0, 240.5, 0.0, 0.0, 1.0]
D = [-0.2, 0.1, 1e-05, 0.002, 0.03]


def opencv_matrix(name, rows, data):
    return (
        f"{name}: !!opencv-matrix\n   rows: {rows}\n   cols: {len(data) // rows}\n   dt: d\n   data: {data}\n"
    )


OPENCV = (
    "%YAML:1.0\n---\nimage_width: 640\nimage_height: 480\n"
    + opencv_matrix("camera_matrix", 3, K).replace(".0,", ".,")
    + opencv_matrix("distortion_coefficients", 5, D)
)
ROS = (
    f"image_width: 640\nimage_height: 480\ncamera_matrix:\n  rows: 3\n  cols: 3\n  data: {K}\n"
    f"distortion_model: plumb_bob\ndistortion_coefficients:\n  rows: 1\n  cols: 5\n  data: {D}\n"
)
ECHO = (
    f"header:\n  frame_id: ''\nheight: 480\nwidth: 640\ndistortion_model: plumb_bob\nd: {D}\nk: {K}\n"
    "r: [0, 1, 0, -1, 0, 0, 0, 0, 1]\nbinning_x: 0\nbinning_y: 0\nroi:\n  x_offset: 0\n  width: 0\n---\n"
)
FILES = {
    "opencv": OPENCV,
    "notepad": "\ufeff" + OPENCV.replace("\n", "\r\n"),
    "ros": ROS,
    "echo": ECHO * 2,
    "json": json.dumps({"mtx": np.reshape(K, (3, 3)).tolist(), "dist": [D], "width": 640, "height": 480}),
}


@pytest.fixture
def read(saved):
    return lambda text, **options: read_calibration(saved(text.encode()), name="camera.yaml", **options)


@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_same_camera(read, name):
    camera = read(FILES[name])
    assert (camera.K.ravel().tolist(), camera.distortion.tolist()) == (K, [*D, 0, 0, 0])
    assert camera.size == (640, 480)
    assert_allclose(camera.T_camera_scene, np.eye(4))


def test_binning_scales_a_ros_camera(read):
    camera = read(ECHO.replace("binning_x: 0", "binning_x: 2").replace("binning_y: 0", "binning_y: 2"))
    assert (camera.K[0].tolist(), camera.size) == ([250, 0, 160.25], (320, 240))


def test_opencv_extrinsics(read):
    camera = read(OPENCV + opencv_matrix("R", 3, [0, 0, np.pi / 2]) + opencv_matrix("T", 3, [1, 2, 3]))
    assert_allclose(camera.T_camera_scene @ [1, 0, 0, 1], [1, 3, 3, 1])


def test_bop_needs_a_frame_only_where_cameras_differ(read):
    entry = {"cam_K": K, "depth_scale": 0.1, "cam_R_w2c": K, "cam_t_w2c": [1, 2, 3]}
    camera = read(json.dumps({"0": entry, "3": entry}))
    assert (camera.K.ravel().tolist(), camera.millimetres_per_value) == (K, 0.1)
    assert_allclose(camera.T_camera_scene, np.eye(4))
    differing = json.dumps({"0": entry, "3": entry | {"cam_K": [600, *K[1:]]}})
    assert [read(differing, frame=frame).K[0, 0] for frame in (0, 3, "000003")] == [500, 600, 600]
    with pytest.raises(InputError, match="Give `frame`, one of: 0, 3"):
        read(differing)
    assert read('{"fx": 500, "fy": 510, "cx": 320.5, "cy": 240.5}').K.ravel().tolist() == K


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (ROS.replace("plumb_bob", "equidistant"), "'equidistant'"),
        (OPENCV + "fisheye_model: 1\n", "'fisheye'"),
        (OPENCV.replace(str(D), str(D[:4])), "may be OpenCV's fisheye"),
        (OPENCV.replace(str(D), str([0.1] * 12)), "'thin prism'"),
        (ECHO.replace(str(K), str([0] * 9)), "Calibrate the camera"),
        ("name: robot\n", "no `camera_matrix`"),
    ],
    ids=range(6),
)
def test_what_cannot_be_used_is_refused_by_name(read, text, said):
    with pytest.raises(InputError, match=said):
        read(text)


def test_damage_gives_a_camera_or_a_problem(saved):
    rng = np.random.default_rng(0)
    for text in list(FILES.values()) * (samples.FUZZ_ROUNDS // 4):
        try:
            camera = read_calibration(saved(samples.damaged(text.encode(), rng)), name="a.yml")
        except InputError as error:
            assert error.detail.startswith("a.yml")
        else:
            assert camera.K[0, 0] > 0 and np.isfinite([*camera.K.flat, *camera.distortion]).all()
