import gzip
import tracemalloc

import numpy as np
import pytest
import tifffile

import sample_files as samples
from spinscan.formats.types import Mesh
from spinscan.formats.write import las_bytes
from spinscan.schemas.limits import FILE_LIMITS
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
    "a.off": samples.off(POINTS, FACES),
    "a.npy": samples.npy(POINTS),
    "a.ply.gz": gzip.compress(samples.ply(POINTS), mtime=0),
}
ALL = COUNTED | {
    "a.obj": samples.obj(POINTS, FACES),
    "a.glb": samples.glb(POINTS, FACES),
    "a.bin": np.c_[POINTS, POINTS[:, 0]].astype("<f4").tobytes(),
    "a.pts": b"4\n" + samples.text_rows(POINTS).encode(),
    "a.csv": b'id;"X (m)";Y (m);Z (m)\r\n1;0,5;1.002,5;3\r\n2;1,5;2;-3e1\r\n3;1;2;3\r\n4;4;5;6\r\n',
    "depth.tif": samples.written(lambda out: tifffile.imwrite(out, DEPTH)),
}
LAZ = las_bytes(POINTS)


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
        read(name, COUNTED[name][: -16 if name == "a.off" else -20], **CAMERA)
    assert caught.value.code == "truncated-file"


def test_an_obj_cut_within_a_line_or_before_its_faces_is_not_silent(read):
    data = samples.obj(POINTS, FACES)
    with pytest.raises(InputError, match="line 8"):
        read("a.obj", data[:-3])
    assert "line break" in read("a.obj", data[:-1]).notes[0]
    assert "no faces" in read("a.obj", data[: data.index(b"f")]).notes[0]


@pytest.mark.parametrize("name", ALL)
def test_damage_gives_finite_points_or_a_problem(read, name):
    rng = np.random.default_rng(0)
    for _ in range(samples.FUZZ_ROUNDS):
        try:
            surface = read(name, samples.damaged(ALL[name], rng), **CAMERA)
        except InputError as error:
            assert error.detail.startswith(name)
        else:
            assert np.isfinite(coordinates(surface)).all()


@pytest.mark.parametrize("name", ALL)
def test_limits_hold_in_every_format(read, monkeypatch, name):
    for limit in ("points", "triangles", "pixels"):
        monkeypatch.setattr(FILE_LIMITS, limit, 3)
    with pytest.raises(InputError, match="the limit is 3") as caught:
        read(name, ALL[name], **CAMERA)
    assert caught.value.code == "too-large"


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.ply", samples.ply(POINTS).replace(b"vertex 4", b"vertex 400000000")),
        ("a.ply", samples.ply(POINTS, FACES, "ascii").replace(b"face 4", b"face 90000000")),
        ("a.pcd", samples.pcd(POINTS, "binary_compressed").replace(b"POINTS 4", b"POINTS 400000000")),
        ("a.off", samples.off(POINTS, FACES).replace(b"4 4 0", b"400000000 4 0")),
        ("a.npy", samples.npy(POINTS).replace(b"(4, 3), }        ", b"(400000000, 3), }")),
        ("a.png", samples.png(DEPTH).replace(b"\0\0\0\5\0\0\0\4", b"\0\0\x70\0" * 2)),
        ("a.laz", LAZ[:247] + (400_000_000).to_bytes(8, "little") + LAZ[255:]),
    ],
    ids=range(7),
)
def test_a_false_count_is_refused_before_memory_is_taken(read, name, data):
    tracemalloc.start()
    try:
        with pytest.raises(InputError) as caught:
            read(name, data)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert caught.value.code in ("truncated-file", "malformed-file")
    assert peak < 30e6


def test_unpacking_stops_at_the_limit(read, monkeypatch):
    monkeypatch.setattr(FILE_LIMITS, "unpacked_bytes", 1000)
    with pytest.raises(InputError, match="unpacked bytes, and the limit is 1,000"):
        read("a.xyz.gz", gzip.compress(b"1 2 3\n" * 1000))


@pytest.mark.parametrize(
    ("name", "data", "code"),
    [
        ("a.docx", b"text", "unknown-format"),
        ("ply", samples.ply(POINTS), "unknown-format"),
        ("a.bin", b"CCB2" + bytes(60), "unknown-format"),
        ("a.ply", b"", "empty-file"),
        ("a.ply", samples.ply([]), "empty-file"),
        ("a.obj", b"<html>Not found</html>\n", "empty-file"),
        ("a.ply", samples.pcd(POINTS), "malformed-file"),
        ("a.pcd", samples.ply(POINTS), "malformed-file"),
        ("a.ply", samples.ply(POINTS, [[0, 1, 4]]), "malformed-file"),
        ("a.obj", samples.obj(POINTS, []) + b"f 1 2 99999999999999999999999\n", "malformed-file"),
        ("a.ply", samples.ply(POINTS).replace(b"vertex 4", b"vertex 3"), "malformed-file"),
        ("a.pcd", samples.pcd(POINTS).replace(b"POINTS 4", b"POINTS 3"), "malformed-file"),
        ("a.ply", samples.ply(POINTS).replace(b"vertex 4", b"vertex 400000000"), "truncated-file"),
        ("a.stl", COUNTED["text.stl"].replace(b"vertex 0.0 0.0 4.0\n", b""), "malformed-file"),
        ("a.stl", COUNTED["text.stl"].replace(b"4.0", b"1.#QNAN"), "malformed-file"),
        ("a.png", samples.png(DEPTH.astype(np.uint8)), "not-a-depth-image"),
        ("a.png", samples.png(DEPTH), "camera-needed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_problem_names_the_cause(read, name, data, code):
    with pytest.raises(InputError) as caught:
        read(name, data)
    assert caught.value.code == code
