import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sample_files as samples
from spinscan.formats import text
from spinscan.formats.table import read as table
from spinscan.schemas.layout import CloudLayout
from spinscan.schemas.problems import InputError

POINTS = np.array([[1500.25, -2.5, 3], [0.125, 5400000.001, -6.75], [7.5, 8.25, 9.5], [1.125, 2.375, 0.5]])


def rows(pattern):
    return "".join(pattern.format(*point, n=n) + "\n" for n, point in enumerate(POINTS.tolist(), 1))


CSV, XYZ = "x,y,z\n" + rows("{},{},{}"), rows("{} {} {}")
ORDINARY = {
    "bare": XYZ,
    "no last break": XYZ[:-1],
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "aligned": "       X   Y   Z\n" + rows("{:14.3f}\t{:14.3f} {:9.3f}  "),
    "tabs": rows("{}\t{}\t{}\t"),
    "spaced commas": rows("{}, {}, {}"),
    "quoted": '"X","Y","Z"\n' + rows('"{}","{}","{}"'),
    "decimal commas": "X;Y;Z\n" + rows("{};{};{}").replace(".", ","),
    "decimal commas and spaces": XYZ.replace(".", ","),
    "thousands": rows('"{:,}","{:,}","{:,}"'),
    "german thousands": rows("{:,};{:,};{:,}").translate(str.maketrans(".,", ",.")),
    "spaced thousands": rows("{:,};{:,};{:,}").translate(str.maketrans(".,", ",\xa0")),
    "exponents": rows("{:+.12E} {:.12e} {:.12E}").replace("E", "D"),
    "typeset minus": XYZ.replace("-", "\u2212"),
    "cloudcompare": "//X Y Z R G B\n4\n" + rows("{} {} {} 1 2 3"),
    "reordered": "Intensity,Z,Northing,Easting,Height\n" + rows("7,{2},{1},{0},1.5"),
    "paraview": '"Normals:0","Points:0","Points:1","Points:2"\n' + rows("1,{},{},{}"),
    "titled": "Site 4, level 2\nsep=,\n\n" + CSV + ",,\n\n",
    "concatenated": CSV.replace("\n7.5", "\nx,y,z\n# second scan\n7.5"),
    "pandas": "0,1,2\n" + rows("{},{},{}"),
    "r": '"x" "y" "z"\n' + rows('"{n}" {} {} {}'),
    "labels": XYZ.replace("\n", " kerb\n").replace("kerb", "top of wall", 1),
    "pts": "2\n" + XYZ.replace("\n7.5", "\n2\n7.5"),
}


@pytest.fixture(params=["one by one", "in bulk"])
def read_text(request, read, monkeypatch):
    if request.param == "in bulk":
        monkeypatch.setattr(table, "POLARS_BYTES", 0)
        monkeypatch.setattr(text, "BLOCK_BYTES", 40)
    return lambda content, encoding="utf-8", **options: read("a.txt", content.encode(encoding), **options)


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_file_reads_as_a_clean_one(read_text, name):
    cloud = read_text(ORDINARY[name])
    assert_array_equal(cloud.points, POINTS)
    assert not cloud.notes


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(read_text, encoding):
    assert_array_equal(read_text("Rechtswert;Hochwert;H\xf6he\n" + rows("{};{};{}"), encoding).points, POINTS)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("9\n" + XYZ, "declares 9 points and holds 4"),
        (rows("{n},{},{},{},tree"), "columns 2, 3 and 4"),
        (",0,1,2\n" + rows("{n},{},{},{}"), "columns 2, 3 and 4"),
        (rows("17000000{n}0.5 {} {} {}"), "columns 2, 3 and 4"),
        (CSV + "Total,1,2\nExported today\n", "Skipped 2 lines of text, from line 6"),
        (CSV.replace("z\n", "z\n1,,3\n") + "#N/A,2,3\n", "Dropped 2 of 6"),
        (XYZ[:-1] + " 255 0 0\n", "from line 4"),
    ],
    ids=range(7),
)
def test_what_was_assumed_is_said(read_text, content, said):
    cloud = read_text(content)
    assert_array_equal(cloud.points, POINTS)
    assert said in cloud.notes[0]


def test_a_header_gives_units_and_normals(read_text):
    cloud = read_text("X (m) Y (m) Z (mm) Nx Ny Nz\n" + rows("{} {} {} 0 0 1"))
    assert_allclose(cloud.points, POINTS * [1, 1, 0.001])
    assert (cloud.units, cloud.normals[0].tolist()) == ("m", [0, 0, 1])
    assert read_text(CSV.replace("z\n", "z\nft,ft,ft\n")).units == "ft"


def test_columns_may_be_stated(read_text):
    content = rows("5,{1},{0},{2},0.5").replace("5,", "9,", 1)
    with pytest.raises(InputError, match="Give `columns`"):
        read_text(content)
    assert_array_equal(read_text(content, layout=CloudLayout(columns=(3, 2, 4))).points, POINTS)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (CSV.replace("8.25", "8.2S"), "line 4 has '8.2S'"),
        (CSV.replace("-2.5", "oops"), "line 2 has 'oops'"),
        (XYZ.replace("-2.5", "oops"), "line 1 has 'oops'"),
        (XYZ.replace("\n7.5", "\nscanner restarted\n7.5"), "line 3 is not a point"),
        (XYZ[:-5], "line 4 has no column 3"),
        (XYZ.replace("8.25", "8,250"), "line 3 has '8,250', whose mark"),
        (CSV.replace("8.25", "8,25"), "line 4 has 4 columns"),
        (CSV.replace(".", ","), "both decimal marks and separators"),
        ("lat,lon,alt\n" + rows("{},{},{}"), "degrees"),
        ("x,y,x,y,z\n" + rows("{0},{1},{0},{1},{2}"), "one column for each axis"),
        ("x,y\n1.5,2\n", "no three numbers"),
        ("x,y,z\n", "no valid points"),
        ("ncols 3\nnrows 4\ncellsize 1\n" + XYZ, "a grid of values"),
    ],
    ids=range(13),
)
def test_a_fault_is_named_with_its_line(read_text, content, said):
    with pytest.raises(InputError, match=said):
        read_text(content)


def test_bulk_and_single_rows_agree_on_damaged_files(read, monkeypatch):
    def outcome(data, polars_bytes):
        monkeypatch.setattr(table, "POLARS_BYTES", polars_bytes)
        try:
            return read("a.csv", data).points.tolist()
        except InputError as error:
            return error.code

    rng = np.random.default_rng(0)
    for content in list(ORDINARY.values()) * (samples.FUZZ_ROUNDS // 10):
        data = samples.damaged(content.encode(), rng)
        assert outcome(data, 0) == outcome(data, 2**20), data
