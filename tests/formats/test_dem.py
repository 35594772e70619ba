import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sample_files as samples
from spinscan.formats.dem import read_dem
from spinscan.schemas.problems import InputError

HEIGHTS = np.arange(900, 930, dtype=np.int16).reshape(5, 6)
UTM = {1024: 1, 3072: 32632}
CALIFORNIA_FEET = {1024: 1, 3072: 2227}


@pytest.fixture
def read(saved):
    return lambda *args, **options: read_dem(saved(samples.geotiff(*args, **options)), name="dem.tif")


@pytest.mark.parametrize(("raster_type", "first"), [(1, [500_005, 4_999_995]), (2, [500_000, 5_000_000])])
def test_pixel_centres_are_placed(read, raster_type, first):
    dem = read(HEIGHTS, UTM | {1025: raster_type})
    assert_array_equal(dem.heights, HEIGHTS.astype(np.float32), strict=True)
    assert_allclose(dem.T_map_pixel @ [2, 1, 1], [first[0] + 20, first[1] - 10, 1])
    assert (dem.metres_per_unit, dem.notes) == (1, ())
    assert "UTM zone 32N" in dem.crs


@pytest.mark.parametrize(
    ("mark", "tags"), [(-99, [(42113, "-99")]), (-32768, []), (-9999, []), (-3.4e38, []), (0, [])]
)
def test_no_data_is_nan_declared_or_not(read, mark, tags):
    heights = HEIGHTS.astype(np.float32)
    heights[0] = mark
    assert_array_equal(np.isnan(read(heights, UTM, tags=tags).heights), heights == heights[0, 0])


def test_missing_strips_are_not_filled_with_zeros(saved):
    rows = struct.pack("<HHI", 257, 4, 1)
    data = samples.geotiff(HEIGHTS, UTM).replace(rows + b"\5", rows + b"\x50")
    with pytest.raises(InputError, match="fewer strips"):
        read_dem(saved(data), name="dem.tif")


def test_the_sea_is_data(read):
    assert not np.isnan(read(np.maximum(HEIGHTS - 912, 0), UTM).heights).any()


def test_feet_become_metres(read):
    foot, corner = 1200 / 3937, (6_000_000, 2_100_000)
    dem = read(HEIGHTS, CALIFORNIA_FEET, corner)
    assert_allclose([dem.metres_per_unit, dem.heights[0, 0]], [foot, 900 * foot], rtol=1e-6)
    assert_allclose(read(HEIGHTS, CALIFORNIA_FEET | {4099: 9001}, corner).heights, HEIGHTS)
    assert_allclose(read(HEIGHTS, UTM | {4099: 9002}).heights, HEIGHTS * 0.3048, rtol=1e-6)
    items = '<Item sample="0" role="scale">0.5</Item><Item sample="0" role="unittype">ft</Item>'
    assert_allclose(read(HEIGHTS, UTM, tags=[(42112, items)]).heights, HEIGHTS * 0.1524, rtol=1e-6)


def test_web_mercator_distances_are_on_the_ground(read):
    at_60_north = read(HEIGHTS, {1024: 1, 3072: 3857}, (1_000_000, 8_399_738))
    assert at_60_north.metres_per_unit == pytest.approx(0.5, rel=0.005)


@pytest.mark.parametrize("keys", [{1024: 2, 2048: 4326}, {}])
def test_degrees_are_refused_with_the_zone_to_use(read, keys):
    with pytest.raises(InputError, match=r"degrees.*EPSG:32632"):
        read(HEIGHTS, keys, (8, 46.5), 1 / 3600)


def test_a_real_dem_with_an_undeclared_margin(test_data):
    dem = read_dem(test_data / "horizon/aletsch_dem.tif")
    assert np.nanmin(dem.heights) == 854
    assert np.isnan(dem.heights).mean() == pytest.approx(0.0138, abs=1e-4)
