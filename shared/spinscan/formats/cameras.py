"""Camera calibrations: OpenCV's YAML or JSON, ROS camera_info, and BOP's JSON."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spinscan.formats.errors import decoding, malformed
from spinscan.formats.files import FilePath, reading
from spinscan.formats.types import Calibration
from spinscan.schemas.problems import InputError

_MOST_BYTES = 2**26
# Keys are compared in lower case and without underscores.
_MATRIX_KEYS = ("cameramatrix", "k", "camk", "mtx", "intrinsicmatrix")
_DISTORTION_KEYS = (
    *("distortioncoefficients", "distortioncoeffs", "distcoeffs", "distcoeff", "distcoefs"),
    *("distortion", "dist", "d"),
)
_KNOWN_MODELS = ("", "none", "plumbbob", "rationalpolynomial", "radtan", "brownconrady", "pinhole", "opencv")
_UNDISTORT = "Undistort the images, and give the `K` of the result."

_Fields = Mapping[str, Any]


def read_calibration(
    path: FilePath, *, name: str | None = None, frame: str | int | None = None
) -> Calibration:
    """`frame` picks an entry of a file that lists several, as BOP's scene_camera.json does."""
    with reading(path, name) as plain, decoding("the calibration"):
        if plain.stat().st_size > _MOST_BYTES:
            raise InputError("too-large", f"a calibration may have {_MOST_BYTES:,} bytes. Send one camera's.")
        document = _parse(plain.read_text("utf-8-sig", "replace"))
        if _has_camera(document):
            return _calibration(_fields(document))
        entries = {_label(key): value for key, value in document.items() if _has_camera(value)}
        if not entries:
            raise InputError(
                "not-a-calibration",
                "it has no `camera_matrix`, `K`, `cam_K`, or `fx`, `fy`, `cx` and `cy`. "
                "Send one camera's OpenCV YAML, ROS camera_info or BOP JSON file.",
            )
        return _chosen(entries, frame)


def _parse(text: str) -> _Fields:
    import yaml

    if text.lstrip().startswith("{"):
        document = json.loads(text)
    else:
        # The base loader builds no objects, and passes over OpenCV's tags. `ros2 topic echo` repeats.
        body = "# " + text if text.startswith("%YAML") else text
        document = next(filter(None, yaml.load_all(body, yaml.BaseLoader)), None)
    return document if isinstance(document, dict) else {}


def _plain(word: object) -> str:
    return "".join(filter(str.isalnum, word.lower())) if isinstance(word, str) else ""


def _fields(mapping: Any) -> _Fields:
    return {_plain(key): value for key, value in mapping.items()} if isinstance(mapping, dict) else {}


def _label(key: str | int) -> str:
    return str(int(key)) if str(key).isdecimal() else str(key)


def _has_camera(mapping: Any) -> bool:
    keys = _fields(mapping).keys()
    return not keys.isdisjoint((*_MATRIX_KEYS, "distortionmodel")) or keys >= {"fx", "fy", "cx", "cy"}


def _chosen(entries: _Fields, frame: str | int | None) -> Calibration:
    listed = ", ".join(list(entries)[:8]) + (" ..." if len(entries) > 8 else "")
    if frame is not None:
        if _label(frame) not in entries:
            raise InputError("unknown-frame", f"it has no frame {frame}. Give one of: {listed}.")
        return _calibration(_fields(entries[_label(frame)]))
    first, *others = (_calibration(_fields(entry)) for entry in entries.values())
    for other in others:
        if not all(map(np.array_equal, vars(first).values(), vars(other).values())):
            raise InputError("frame-needed", f"its frames' cameras differ. Give `frame`, one of: {listed}.")
    return first


def _numbers(fields: _Fields, *keys: str) -> NDArray[np.float64] | None:
    """The first of `keys` that is there, flat, whether it is a number, a list, rows or a matrix's `data`."""
    key = next((key for key in keys if key in fields), None)
    if key is None:
        return None
    value = fields[key].get("data") if isinstance(fields[key], dict) else fields[key]
    rows = value if isinstance(value, list) else [value]
    try:
        # Cut short, since YAML's aliases can make a small file stand for a vast list.
        cells = [cell for row in rows[:32] for cell in (row[:32] if isinstance(row, list) else [row])]
        numbers = np.array([float(cell) for cell in cells])
    except (TypeError, ValueError):
        numbers = np.array([np.nan])
    if not np.isfinite(numbers).all():
        raise malformed(f"the calibration's {key!r} is not made of finite numbers")
    return numbers


def _number(fields: _Fields, *keys: str) -> float:
    """0 if it is not there."""
    numbers = _numbers(fields, *keys)
    return 0.0 if numbers is None else float(numbers.item())


def _calibration(fields: _Fields) -> Calibration:
    distortion, K = _distortion(fields), _intrinsics(fields)
    size = int(_number(fields, "imagewidth", "width")), int(_number(fields, "imageheight", "height"))
    calibration = Calibration(
        K,
        distortion,
        size=size if min(size) > 0 else None,
        millimetres_per_value=_number(fields, "depthscale") or None,
    )
    if (T_camera_scene := _extrinsics(fields)) is not None:
        note = "The file's extrinsics were taken to lead from the scene to the camera, in the scene's unit."
        calibration = replace(calibration, T_camera_scene=T_camera_scene, notes=(note,))
    if _numbers(fields, "projectionmatrix", "p") is not None and distortion.any():
        note = "The camera_info was read for a raw image. For a rectified one, give its P's left part as `K`."
        calibration = replace(calibration, notes=(*calibration.notes, note))
    return _cropped_and_binned(calibration, fields)


def _intrinsics(fields: _Fields) -> NDArray[np.float64]:
    K = _numbers(fields, *_MATRIX_KEYS)
    if K is None:
        fx, fy, cx, cy, skew = (_number(fields, key) for key in ("fx", "fy", "cx", "cy", "skew"))
        K = np.array([fx, skew, cx, 0, fy, cy, 0, 0, 1])
    if len(K) == 9 and K[6:8].any() and not K[[2, 5]].any():
        K = K.reshape(3, 3).T.ravel()  # by columns, as Open3D and MATLAB write it
    if len(K) != 9 or min(K[[0, 4]]) <= 0 or K[[3, 6, 7]].any() or K[8] != 1:
        raise InputError(
            "not-a-calibration",
            "its matrix is not [[fx, 0, cx], [0, fy, cy], [0, 0, 1]] with fx, fy > 0. Calibrate the camera.",
        )
    return K.reshape(3, 3)


def _distortion(fields: _Fields) -> NDArray[np.float64]:
    def unsupported(model: str) -> InputError:
        return InputError("unsupported-lens", f"the lens model {model[:40]!r} is not supported. {_UNDISTORT}")

    models = [fields[key] for key in ("distortionmodel", "cameramodel", "modeltype") if key in fields]
    for model in models:
        if _plain(model) not in _KNOWN_MODELS:
            raise unsupported(model)
    if _plain(fields.get("fisheyemodel")) == "true" or _number(fields, "fisheyemodel", "xi"):
        raise unsupported("omnidirectional" if "xi" in fields else "fisheye")
    terms = _numbers(fields, *_DISTORTION_KEYS)
    if terms is None:
        terms = np.array([_number(fields, key) for key in ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")])
    if terms[8:].any():
        raise unsupported("tilted" if terms[12:].any() else "thin prism")
    if terms.any() and len(terms) < 5 and not (any(models) or "fisheyemodel" in fields):
        raise InputError(
            "unsupported-lens",
            f"{len(terms)} distortion terms may be OpenCV's fisheye model, which is not supported. "
            f"If they are k1, k2, p1, p2, add a k3 of 0. Otherwise: {_UNDISTORT}",
        )
    return np.pad(terms, (0, 8))[:8]


def _extrinsics(fields: _Fields) -> NDArray[np.float64] | None:
    """ROS's R alone only rectifies, and BOP's world pose is not the frame of its depth images."""
    T, R, t = (_numbers(fields, key) for key in ("tcamerascene", "r", "t"))
    if T is None:
        if R is None or t is None:
            return None
        if len(R) == 3:
            from scipy.spatial.transform import Rotation

            R = Rotation.from_rotvec(R).as_matrix()
        T = np.vstack([np.c_[R.reshape(3, 3), t], [0, 0, 0, 1]])
    T = T.reshape(4, 4)
    R = T[:3, :3]
    if not np.allclose(R @ R.T, np.eye(3), atol=1e-3) or np.linalg.det(R) < 0 or list(T[3]) != [0, 0, 0, 1]:
        raise malformed("the calibration's extrinsics are not a rotation and a translation")
    return T


def _cropped_and_binned(calibration: Calibration, fields: _Fields) -> Calibration:
    """A ROS message's K is for the whole sensor, whatever part of it the images show."""
    roi = _fields(fields.get("roi"))
    bins = np.array([max(_number(fields, key), 1) for key in ("binningx", "binningy")])
    K = calibration.K.copy()
    K[:2, 2] -= _number(roi, "xoffset"), _number(roi, "yoffset")
    K[:2] /= bins[:, None]
    size = (_number(roi, "width"), _number(roi, "height")) if _number(roi, "width") else calibration.size
    return replace(calibration, K=K, size=size and (int(size[0] // bins[0]), int(size[1] // bins[1])))
