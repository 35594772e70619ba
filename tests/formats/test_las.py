import struct
from functools import partial

import numpy as np
import pytest
from pyproj import CRS, Transformer

import sample_files as samples
from spinscan.formats import survey
from spinscan.formats.write import las_bytes
from spinscan.schemas.problems import InputError

POINTS = np.random.default_rng(0).uniform(0, 100, (500, 3)).round(3) + np.array([512_000, 5_403_000, 300])
las = partial(samples.las, POINTS)


def patched(place, layout, *values):
    struct.pack_into(layout, data := bytearray(las()), place, *values)
    return bytes(data)


def test_utm_keeps_its_millimetres_and_its_system(read):
    cloud = read("a.LAZ", las_bytes(POINTS, "EPSG:32632"))
    assert np.abs(cloud.points - POINTS).max() < 1e-6
    assert (cloud.units, CRS(cloud.crs).to_epsg(), cloud.ground, cloud.notes) == ("m", 32632, None, ())


@pytest.mark.parametrize("point_format", [1, 6])
def test_chunks_and_the_whole_drop_the_same_points(read, tmp_path, monkeypatch, point_format):
    classes, withheld = np.resize([2, 1, 7, 5, 18], 500), np.arange(500) % 50 == 0
    data = las(point_format, True, classification=classes, withheld=withheld, synthetic=np.ones(500, int))
    kept = np.isin(classes, [1, 2, 5]) & ~withheld
    whole = read("a.laz", data)
    assert whole.dropped == {"noise": 200, "withheld": 10}
    assert np.abs(whole.points - POINTS[kept]).max() < 1e-6
    assert np.array_equal(whole.ground, classes[kept] == 2)

    monkeypatch.setattr(survey, "CHUNK_POINTS", 128)
    (tmp_path / "a.laz").write_bytes(data)
    streamed = survey.open_survey(tmp_path / "a.laz", units="ft")
    chunks = list(streamed.chunks())
    assert (len(chunks), streamed.count, streamed.notes, chunks[0].units) == (4, 500, whole.notes, "ft")
    assert np.array_equal(np.concatenate([chunk.points for chunk in chunks]), whole.points)
    assert np.array_equal(np.concatenate([chunk.ground for chunk in chunks]), whole.ground)


def test_another_cloud_is_a_survey_too(tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "CHUNK_POINTS", 2)
    (tmp_path / "a.pcd").write_bytes(samples.pcd([[1, 2, 3], [np.nan, 0, 0], [4, 5, 6], [7, 0, 9]]))
    loaded = survey.open_survey(tmp_path / "a.pcd")
    assert [chunk.points.tolist() for chunk in loaded.chunks()] == [[[1, 2, 3], [4, 5, 6]], [[7, 0, 9]]]
    assert loaded.bounds.tolist() == [[1, 0, 3], [7, 5, 9]]


@pytest.mark.parametrize(
    "data",
    [
        las_bytes(POINTS, "EPSG:26910+6360"),
        las(point_format=1, geo_keys={1024: 1, 3072: 26910, 4099: 9003}),
        las(point_format=1, geo_keys={1024: 1, 3072: 26910, 4096: 6360}),
    ],
    ids=["wkt", "unit key", "system key"],
)
def test_heights_in_feet_are_converted(read, data):
    cloud = read("a.las", data)
    assert np.abs(cloud.points - POINTS * [1, 1, 1200 / 3937]).max() < 1e-6
    assert cloud.units == "m"
    assert "us-ft" in cloud.notes[0]


def test_a_unit_key_overrides_the_unit_of_the_projection(read):
    cloud = read("a.las", las(point_format=1, geo_keys={1024: 1, 3072: 26910, 3076: 9003}))
    assert cloud.units == "us-ft"
    in_metres = Transformer.from_crs(cloud.crs, 26910, always_xy=True).transform(*POINTS[0, :2])
    assert in_metres == pytest.approx(POINTS[0, :2] * 1200 / 3937, abs=1e-3)


def test_a_datum_alone_does_not_make_degrees(read):
    cloud = read("a.las", las(point_format=1, geo_keys={1024: 1, 2048: 4269, 3072: 32767, 3076: 9002}))
    assert (cloud.units, cloud.crs) == ("ft", None)


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (las_bytes(POINTS / 1e5, "EPSG:4326"), "geographic-coordinates"),
        (las()[:-30], "truncated-file"),
        (las(compress=True)[:-200], "truncated-file"),
        (las() + las()[-60:], "malformed-file"),
        (las()[:100], "malformed-file"),
        (patched(100, "<I", 4_000_000_000), "truncated-file"),
        (patched(235, "<QI", 400, 4_000_000_000), "truncated-file"),
        (patched(131, "<d", 1e305), "malformed-file"),
        (b"x,y,z\n1,2,3\n", "malformed-file"),
        (las_bytes(POINTS[:0]), "empty-file"),
        (las(classification=np.full(500, 7)), "empty-file"),
    ],
    ids=[
        "degrees",
        "cut las",
        "cut laz",
        "count too low",
        "cut header",
        "records",
        "late records",
        "scale",
        "text",
        "no points",
        "all noise",
    ],
)
def test_a_bad_file_is_refused_whole_or_streamed(read, tmp_path, data, code):
    (tmp_path / "bad.las").write_bytes(data)
    for attempt in (
        lambda: read("bad.las", data),
        lambda: list(survey.open_survey(tmp_path / "bad.las").chunks()),
    ):
        with pytest.raises(InputError, match=r"^bad\.las: ") as refusal:
            attempt()
        assert refusal.value.code == code
