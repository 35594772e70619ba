import bz2
import gzip
import logging
import warnings
import zlib

import nibabel
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from pydicom import uid
from scipy.spatial.transform import Rotation

import sample_files as samples
import sample_volumes as ct
from spinscan.formats.kinds import kind_of
from spinscan.formats.volumes import read_volume
from spinscan.schemas.problems import InputError

VALUES = np.random.default_rng(0).integers(-1000, 3000, (12, 5, 6)).astype(np.int16)
OBLIQUE = np.eye(4)
OBLIQUE[:3] = np.c_[Rotation.from_rotvec([0.2, -0.3, 0.5]).as_matrix() * [0.5, 0.75, 2], [10, -20, 30]]
SHEARED_MIRROR = OBLIQUE @ [[-1, 0, 0, 5], [0, 1, 0.8, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
SERIES = ct.dicom_series(VALUES, OBLIQUE)


@pytest.fixture
def read(saved):
    return lambda name, data, **options: read_volume(saved(data), name=name, **options)


def centres(volume):
    k, j, i = np.indices(volume.values.shape)
    return np.stack([i, j, k], axis=-1) @ volume.T_world_voxel[:3, :3].T + volume.T_world_voxel[:3, 3]


def assert_is(volume, values=VALUES, T=OBLIQUE):
    assert volume.values.dtype == np.float32
    assert_array_equal(volume.values, values)
    assert_allclose(volume.T_world_voxel, T, atol=1e-4)


def headed_files(T):
    raw = VALUES.tobytes()
    return {
        "a.nii": ct.nifti(VALUES, T),
        "a.NII.GZ": gzip.compress(ct.nifti(VALUES, T, nibabel.Nifti2Image)),
        "metres.nii": ct.nifti(VALUES, np.diag([0.001] * 3 + [1]) @ T, unit="meter"),
        "a.nrrd": ct.nrrd_header(VALUES, T) + raw,
        "ras.nrrd": ct.nrrd_header(VALUES, np.diag([-1, -1, 1, 1]) @ T, "gzip", "RAS") + gzip.compress(raw),
        "big.nrrd": ct.nrrd_header(VALUES, T, "bz2").replace(b"little", b"big").replace(b"\n", b"\r\n")
        + bz2.compress(VALUES.byteswap().tobytes()),
        "text.nrrd": ct.nrrd_header(VALUES, T, "ascii") + samples.text_rows(VALUES.reshape(12, -1)).encode(),
        "a.mha": ct.meta_header(VALUES, T) + raw,
        "packed.mha": ct.meta_header(VALUES, T, compressed=True) + zlib.compress(raw),
        "mhd.zip": samples.zipped({"d/a.mhd": ct.meta_header(VALUES, T, "a.raw"), "d/a.raw": raw}),
        "nhdr.zip": samples.zipped(
            {
                "a.nhdr": ct.nrrd_header(VALUES, T, "gzip")[:-1] + b"data file: ./a.raw.gz\n",
                "a.raw.gz": gzip.compress(raw),
            }
        ),
        "nii.zip": samples.zipped({"a.nii.gz": gzip.compress(ct.nifti(VALUES, T))}),
    }


FILES = headed_files(OBLIQUE) | {
    "qform.nii": ct.nifti(VALUES, OBLIQUE, qform_only=True),
    "series.zip": samples.zipped({f"I{(n + 1) * 10}": data for n, data in enumerate(SERIES[::-1])}),
    "IM0001": ct.multi_frame(VALUES, OBLIQUE),
    "rle.dcm": ct.multi_frame(VALUES, OBLIQUE, syntax=uid.RLELossless),
    "deflated.dcm": ct.multi_frame(VALUES, OBLIQUE, syntax=uid.DeflatedExplicitVRLittleEndian),
    "one-position.dcm": ct.dicom(VALUES, OBLIQUE, NumberOfFrames=12, SpacingBetweenSlices=2),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_voxels_in_lps(read, name):
    assert_is(read(name, FILES[name]))


def test_axes_may_be_mirrored_and_sheared(read):
    for name, data in headed_files(SHEARED_MIRROR).items():
        assert_is(read(name, data), T=SHEARED_MIRROR)


@pytest.mark.parametrize("syntax", [uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEG2000Lossless])
def test_compressed_dicos_decodes_and_keeps_air_at_zero(read, syntax):
    values = (np.tile(VALUES[:3], (1, 8, 8)) + 1000).astype(np.uint16)
    assert_is(read("bag.dcs", ct.multi_frame(values, OBLIQUE, syntax, uid.DICOSCTImageStorage)), values)


def test_a_tilted_gantry_shears_the_grid_whatever_the_tilt_tag_says(read):
    T = np.array([[0.5, 0, 0, -9], [0, 0.48, 0, 4], [0, -0.14, 2.5, 700], [0, 0, 0, 1]])
    volume = read("a.zip", samples.zipped(ct.dicom_series(VALUES, T, GantryDetectorTilt=0)))
    assert_is(volume, T=T)
    assert "16.3 degrees" in volume.notes[0]


@pytest.mark.parametrize(
    "places",
    [
        [(0, 0, z) for z in (0, 1, 2, 3, 4, 4.25, 6.25, 8.25, 10.25)],
        [(0, 0, z) for z in (0, 1, 2, 4, 5, 6)],
        [(x, 0, z) for z, x in enumerate((0, 0, 1, 1.5, 0))],
    ],
    ids=["uneven", "one missing", "drifting"],
)
def test_each_slice_has_its_own_place_and_scale(read, places):
    gradient, slices = np.array([8, 4, 16]), []
    for number, place in enumerate(places):
        T = np.eye(4)
        T[:3, 3] = place
        j, i = np.indices((5, 6))
        true = 8 * i + 4 * j + gradient @ place
        slope, intercept = 2.0 ** -(number % 3), -100 * number
        stored = ((true - intercept) / slope).astype(np.int16)
        slices.append(ct.dicom(stored, T, RescaleSlope=slope, RescaleIntercept=intercept))
    volume = read("a.zip", samples.zipped(slices))
    scanned = np.isfinite(volume.values)
    assert scanned.mean() > 0.85
    assert len(volume.values) == int(places[-1][2]) + 1
    assert_allclose(volume.values[scanned], (centres(volume) @ gradient)[scanned], atol=1e-3)


def test_a_wide_gap_is_not_filled_in(read):
    volume = read("a.zip", samples.zipped(SERIES[:4] + SERIES[8:]))
    expected = VALUES.astype(float)
    expected[4:8] = np.nan
    assert_is(volume, expected)
    assert "missing" in volume.notes[-1]


def test_padding_is_no_data_with_or_without_its_tag(read):
    padded = np.full((4, 8, 8), -2000, np.int16)
    padded[:, 1:-1, 1:-1] = -1000
    expected = np.where(padded == -2000, np.nan, padded)
    assert_is(read("a.nii", ct.nifti(padded, OBLIQUE)), expected)
    tagged = ct.dicom_series(padded + 2500, OBLIQUE, PixelPaddingValue=500, RescaleIntercept=-2500)
    assert_is(read("a.zip", samples.zipped(tagged)), expected)


def test_a_zip_as_people_make_it(read):
    files = {f"study/{n}.dcm": data for n, data in enumerate(SERIES)} | {
        "study/3 copy.dcm": SERIES[3],
        "__MACOSX/study/._1.dcm": SERIES[1][:200],
        "study/DICOMDIR": ct.dicom(None, OBLIQUE),
        "study/scout": ct.dicom(VALUES[0], OBLIQUE, ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"]),
        "study/sideways": ct.dicom(VALUES[0], OBLIQUE[:, [2, 1, 0, 3]]),
        "viewer/readme.txt": b"Double-click to start.",
    }
    assert_is(read("a.zip", samples.zipped(files)))


@pytest.mark.parametrize(
    ("tags", "numbers"), [({"SeriesNumber": 7, "SeriesInstanceUID": "1.7"}, (2, 7)), ({}, (1, 2))]
)
def test_several_series_or_passes_are_listed_to_choose_from(read, tags, numbers):
    data = samples.zipped(SERIES + ct.dicom_series(VALUES + 1, OBLIQUE, first=100, **tags))
    with pytest.raises(InputError, match=rf"{numbers[0]} \(12 slices of 6 x 5, 2 mm apart\); {numbers[1]} "):
        read("a.zip", data)
    for number, values in zip(numbers, (VALUES, VALUES + 1), strict=True):
        assert_is(read("a.zip", data, series=number), values)


def tiff(values, **options):
    return samples.written(lambda out: tifffile.imwrite(out, values, photometric="minisblack", **options))


BARE = {
    "a.npy": samples.npy(VALUES),
    "fortran.npy": samples.npy(np.asfortranarray(VALUES)),
    "lzw.tif": tiff(VALUES, compression="lzw"),
    "imagej.tiff": tiff(VALUES, imagej=True, truncate=True, byteorder=">"),
    "slices.zip": samples.zipped(
        {"preview.tif": tiff(VALUES[0, :2])} | {f"s{n}.tif": tiff(plane) for n, plane in enumerate(VALUES)}
    ),
    "a.nrrd": b"NRRD0001\ntype: int16\ndimension: 3\nsizes: 6 5 12\nencoding: raw\n\n" + VALUES.tobytes(),
    "a.mha": b"DimSize = 6 5 12\nElementType = MET_SHORT\nElementDataFile = LOCAL\n" + VALUES.tobytes(),
    "a.dcm": ct.dicom(VALUES, np.eye(4), NumberOfFrames=12, SliceThickness=5),
}


@pytest.mark.parametrize("name", BARE)
def test_a_missing_spacing_is_asked_for(read, name):
    with pytest.raises(InputError) as caught:
        read(name, BARE[name])
    assert caught.value.code == "spacing-needed"
    assert_is(read(name, BARE[name], spacing=(0.5, 2, 3)), T=np.diag([0.5, 2, 3, 1]))


def test_a_stated_spacing_overrides_the_files_with_a_note(read):
    for name in ("a.nrrd", "series.zip"):
        volume = read(name, FILES[name], spacing=(1, 1.5, 4))
        assert_is(volume, T=OBLIQUE * [2, 2, 2, 1])
        assert "0.5 x 0.75 x 2 mm" in volume.notes[0]


@pytest.mark.parametrize("name", [*FILES, *(f"bare-{name}" for name in BARE)])
def test_a_cut_or_damaged_volume_is_refused_and_names_nobody(read, name, caplog, capfd):
    data = FILES.get(name) or BARE[name.removeprefix("bare-")]
    caplog.set_level(logging.DEBUG)
    rng, said = np.random.default_rng(1), []
    with warnings.catch_warnings(record=True, action="always") as warned:
        for size in rng.integers(0, len(data) - 20, 8):
            with pytest.raises(InputError) as caught:
                read(name, data[:size], spacing=(1, 1, 1))
            said.append(caught.value.detail)
        for _ in range(samples.FUZZ_ROUNDS // 4):
            try:
                volume = read(name, samples.damaged(data, rng), spacing=(1, 1, 1))
            except InputError as error:
                said.append(error.detail)
            else:
                assert np.isfinite(volume.T_world_voxel).all() and not np.isinf(volume.values).any()
                said.extend(volume.notes)
    assert ct.PERSON not in repr([said, caplog.text, [str(w.message) for w in warned], capfd.readouterr()])


def test_a_cut_slice_is_refused_without_its_name(read):
    files = {f"{ct.PERSON}/{n}": data[: -10 if n == 5 else None] for n, data in enumerate(SERIES)}
    with pytest.raises(InputError) as caught:
        read("a.zip", samples.zipped(files))
    assert caught.value.code == "truncated-file"
    assert ct.PERSON not in caught.value.detail


def test_a_header_reaches_no_file_outside_the_upload(read, tmp_path):
    (outside := tmp_path / "a.raw").write_bytes(VALUES.tobytes())
    headers = {
        "a.mhd": ct.meta_header(VALUES, OBLIQUE, str(outside)),
        "a.nhdr": ct.nrrd_header(VALUES, OBLIQUE)[:-1] + f"data file: {outside}\n".encode(),
    }
    for name, header in headers.items():
        for upload in ((name, header), ("a.zip", samples.zipped({name: header}))):
            with pytest.raises(InputError) as caught:
                read(*upload)
            assert caught.value.code == "missing-data"


@pytest.mark.parametrize(
    ("sizes", "code"), [(b"9000 9000 9000", "too-large"), (b"900 900 900", "truncated-file")]
)
def test_a_header_that_claims_too_much_is_refused(read, sizes, code):
    for name in ("ras.nrrd", "a.mha"):
        with pytest.raises(InputError) as caught:
            read(name, FILES[name].replace(b"6 5 12", sizes))
        assert caught.value.code == code


@pytest.mark.parametrize(
    ("name", "data", "kind"),
    [
        ("a.npy", samples.npy(np.zeros((99, 4))), "surface"),
        ("a.npy", samples.npy(np.zeros((20, 20, 3))), "surface"),
        ("a.npy", samples.npy(np.zeros((20, 20))), "image"),
        ("a.npy.gz", gzip.compress(samples.npy(VALUES)), "volume"),
        ("a.tif", tiff(VALUES[0]), "image"),
        ("a.TIF", tiff(VALUES), "volume"),
        ("a.zip", samples.zipped({"r/a.urdf": b""}), "articulated"),
        ("a.zip", FILES["series.zip"], "volume"),
        ("1.2.840.5", FILES["IM0001"], "volume"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_header_tells_the_kind(saved, name, data, kind):
    assert kind_of(saved(data), name) == kind


def test_real_scans(test_data):
    tilted = read_volume(test_data / "ct/phantom/tilted.dicom.zip")
    assert_allclose(tilted.T_world_voxel[:3, 2], [0, 0, 2.5], atol=1e-6)
    assert (tilted.values.shape, tilted.values.min()) == ((54, 512, 512), -1024)
    head = read_volume(test_data / "ct/head-uneven.dicom.zip")
    assert_allclose(head.T_world_voxel[2, 2:], [4.22, 5.836], atol=1e-3)
    assert np.isnan(head.values[:, 0, 0]).all() and np.nanmin(head.values) > -1100
    teapot = read_volume(test_data / "ct/teapot.dcs")
    assert_array_equal(teapot.T_world_voxel[:3], np.c_[np.diag([4, 2, 6]), [-100, -50, 20]])
    assert teapot.values.min() == 0
