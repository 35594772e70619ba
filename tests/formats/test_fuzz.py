"""Seeded damage to what `test_bad_files`, `test_volumes` and `test_cameras` leave out.

SPINSCAN_FUZZ_ROUNDS lengthens the run, in all of them.
"""

import json

import numpy as np
import pytest
import tifffile
from PIL import Image

import sample_files as samples
import sample_volumes as ct
from spinscan.formats import text, words
from spinscan.formats.write import las_bytes
from spinscan.ingest.inspection import describe
from spinscan.schemas.problems import InputError
from spinscan.schemas.requests import SceneOptions

POINTS, FACES = samples.TETRAHEDRON
PIXELS = np.random.default_rng(0).integers(0, 255, (6, 8, 3), np.uint8)
VOXELS = np.arange(60, dtype=np.int16).reshape(3, 4, 5)
URDF = b"""<robot name="r">
<link name="a"><visual><geometry><mesh filename="a.stl" scale="1 2 3"/></geometry></visual></link>
<link name="b"><visual><origin xyz="0 0 1"/><geometry><cylinder radius="1" length="2"/></geometry></visual>
</link><joint name="j" type="revolute"><parent link="a"/><child link="b"/><origin xyz="0 0 5" rpy="0 1 0"/>
<axis xyz="0 0 1"/><limit lower="-1" upper="1"/></joint></robot>"""
FILES = {
    "a.laz": las_bytes(POINTS, "EPSG:26910+6360"),
    "a.las": samples.las(POINTS, point_format=1, geo_keys={1024: 1, 3072: 26910, 3076: 9003, 4096: 6360}),
    "a.e57": samples.e57((POINTS, {"translation": [1, 2, 3]})),
    "colour.png": samples.png(PIXELS),
    "colour.jpg": samples.written(lambda out: Image.fromarray(PIXELS).save(out, "JPEG")),
    "colour.tif": samples.written(lambda out: tifffile.imwrite(out, PIXELS)),
    "dem.tif": samples.geotiff(VOXELS[1], {1024: 1, 3072: 32632}, tags=[(42113, "-9999")]),
}
# Damage to a zip's own bytes stops at its checksums, so these have it done to their first file.
ZIPS = {
    "urdf": {"r.urdf": URDF, "a.stl": samples.binary_stl(POINTS, FACES)},
    "mesh": {"a.stl": samples.binary_stl(POINTS, FACES), "r.urdf": URDF},
    "dicom": dict(enumerate(ct.dicom_series(VOXELS, np.eye(4)))),
    "mhd": {"a.mhd": ct.meta_header(VOXELS, np.eye(4), "a.raw"), "a.raw": VOXELS.tobytes()},
}
TEXTS = {
    "a.ply": samples.ply(POINTS, FACES, "ascii"),
    "a.pcd": samples.pcd(POINTS, "ascii"),
    "a.obj": samples.obj(POINTS, FACES),
    "a.stl": samples.text_stl(POINTS, FACES),
    "a.off": samples.off(POINTS, FACES),
}


def outcome(path, name):
    """The inspection as JSON, which must have no NaN or infinity, or the problem's code."""
    try:
        return json.dumps(describe(path, name, SceneOptions()).model_dump(), allow_nan=False)
    except InputError as error:
        assert error.detail.startswith(name)
        return error.code


def assert_sound(saved, name, whole, damage):
    assert outcome(saved(whole), name).startswith("{")
    rng = np.random.default_rng(0)
    outcomes = {outcome(saved(damage(rng)), name) for _ in range(samples.FUZZ_ROUNDS)}
    assert any(not one.startswith("{") for one in outcomes)


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_is_described_or_refused(saved, name):
    assert_sound(saved, name, FILES[name], lambda rng: samples.damaged(FILES[name], rng))


@pytest.mark.parametrize("kind", ZIPS)
def test_a_damaged_file_in_a_zip_is_described_or_refused(saved, kind):
    files = ZIPS[kind]
    first = next(iter(files))

    def damage(rng):
        return samples.zipped(files | {first: samples.damaged(files[first], rng)})

    assert_sound(saved, "a.zip", samples.zipped(files), damage)


@pytest.mark.parametrize("name", TEXTS)
def test_damaged_text_reads_alike_when_small_and_when_large(saved, monkeypatch, name):
    def parsed(data, polars_bytes):
        for module in (text, words):
            monkeypatch.setattr(module, "POLARS_BYTES", polars_bytes)
        return outcome(saved(data), name)

    rng = np.random.default_rng(0)
    for _ in range(samples.FUZZ_ROUNDS):
        data = samples.damaged(TEXTS[name], rng)
        assert parsed(data, 0) == parsed(data, 2**20), data
