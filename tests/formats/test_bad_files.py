import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sample_files as samples
from spinscan.formats.types import Mesh
from spinscan.schemas.problems import InputError

POINTS, FACES = samples.TETRAHEDRON
CAMERA = {"K": np.eye(3), "depth_scale": 1.0}
DEPTH = np.arange(1, 21, dtype=np.uint16).reshape(4, 5)
COUNTED = {
    **{
        f"{encoding}.ply": samples.ply(POINTS, [*FACES, [0, 1, 2, 3]], encoding)
        for encoding in samples.PLY_ENCODINGS
    },
    **{f"{encoding}.pcd": samples.pcd(POINTS, encoding) for encoding in samples.PCD_ENCODINGS},
    "triangles.ply": samples.ply(POINTS, FACES),
    "binary.stl": samples.binary_stl(POINTS, FACES),
    "text.stl": samples.text_stl(POINTS, FACES),
    "depth.png": samples.png(DEPTH),
}
ALL = COUNTED | {"a.obj": samples.obj(POINTS, FACES)}


def coordinates(surface):
    return surface.vertices[surface.triangles] if isinstance(surface, Mesh) else surface.points


@pytest.mark.parametrize("name", COUNTED)
def test_a_file_cut_anywhere_is_refused_or_whole(read, name):
    whole = coordinates(read(name, COUNTED[name], **CAMERA))
    for size in range(len(COUNTED[name])):
        try:
            cut = read(name, COUNTED[name][:size], **CAMERA)
        except InputError as error:
            assert error.detail.startswith(name)
        else:
            assert np.array_equal(coordinates(cut), whole), size


@pytest.mark.parametrize("name", COUNTED)
def test_a_cut_is_called_a_cut(read, name):
    with pytest.raises(InputError) as caught:
        read(name, COUNTED[name][:-20], **CAMERA)
    assert caught.value.code == "truncated-file"


def test_an_obj_cut_within_a_line_or_before_its_faces_is_not_silent(read):
    data = samples.obj(POINTS, FACES)
    with pytest.raises(InputError, match="line 8"):
        read("a.obj", data[:-3])
    assert "line break" in read("a.obj", data[:-1]).notes[0]
    assert "no faces" in read("a.obj", data[: data.index(b"f")]).notes[0]


@settings(max_examples=1000)
@given(
    st.sampled_from(list(ALL)), st.lists(st.tuples(st.integers(0, 999), st.binary(max_size=3)), max_size=3)
)
def test_damage_gives_finite_points_or_a_problem(read, name, damage):
    data = bytearray(ALL[name])
    for place, patch in damage:
        data[place % len(data) : place % len(data) + 1] = patch
    try:
        surface = read(name, bytes(data), **CAMERA)
    except InputError as error:
        assert error.detail.startswith(name)
    else:
        assert np.isfinite(coordinates(surface)).all()


@pytest.mark.parametrize(
    ("name", "data", "code"),
    [
        ("a.docx", b"text", "unknown-format"),
        ("ply", samples.ply(POINTS), "unknown-format"),
        ("a.ply", b"", "empty-file"),
        ("a.ply", samples.ply([]), "empty-file"),
        ("a.obj", b"<html>Not found</html>\n", "empty-file"),
        ("a.ply", samples.pcd(POINTS), "malformed-file"),
        ("a.pcd", samples.ply(POINTS), "malformed-file"),
        ("a.ply", samples.ply(POINTS, [[0, 1, 4]]), "malformed-file"),
        ("a.obj", samples.obj(POINTS, []) + b"f 1 2 99999999999999999999999\n", "malformed-file"),
        ("a.ply", samples.ply(POINTS).replace(b"vertex 4", b"vertex 3"), "malformed-file"),
        ("a.pcd", samples.pcd(POINTS).replace(b"POINTS 4", b"POINTS 3"), "malformed-file"),
        ("a.ply", samples.ply(POINTS).replace(b"vertex 4", b"vertex 4000000000000"), "truncated-file"),
        ("a.png", samples.png(DEPTH.astype(np.uint8)), "not-a-depth-image"),
        ("a.png", samples.png(DEPTH), "camera-needed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_problem_names_the_cause(read, name, data, code):
    with pytest.raises(InputError) as caught:
        read(name, data)
    assert caught.value.code == code
