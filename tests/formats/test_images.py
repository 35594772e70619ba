import io

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

import sample_files as samples
from spinscan.formats.images import read_image
from spinscan.schemas.problems import InputError

RGB = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
DEEP = RGB * np.uint16(251)
PALETTED = Image.fromarray(RGB).quantize(16)
MASK = RGB[..., 0] > 128


@pytest.fixture
def read(saved):
    return lambda name, data: read_image(saved(data), name=name)


def pillow(image, kind, **options):
    return samples.written(lambda out: image.save(out, kind, **options))


def tiff(pixels, **options):
    return samples.written(lambda out: tifffile.imwrite(out, pixels, **options))


FILES = {
    "colour.png": (samples.png(RGB), RGB),
    "really-png.jpg": (samples.png(RGB), RGB),
    "opaque.png": (samples.png(np.dstack([RGB, np.full((6, 8), 255, np.uint8)])), RGB),
    "erased.png": (samples.png(np.dstack([RGB, MASK * np.uint8(255)])), RGB * MASK[..., None]),
    "grey-alpha.png": (pillow(Image.fromarray(RGB[..., 0]).convert("LA"), "PNG"), RGB[..., 0]),
    "thermal.png": (samples.png(DEEP[..., 0]), DEEP[..., 0]),
    "deep.png": (bytes(imagecodecs.png_encode(DEEP)), DEEP),
    "palette.png": (pillow(PALETTED, "PNG"), np.array(PALETTED.convert("RGB"))),
    "bits.png": (samples.png(MASK), MASK * np.uint8(255)),
    "palette.tif": (pillow(PALETTED, "TIFF"), np.array(PALETTED.convert("RGB"))),
    "bits.tif": (tiff(~MASK, photometric="miniswhite"), MASK * np.uint8(255)),
    "planes.tif": (tiff(DEEP.transpose(2, 0, 1), photometric="rgb", planarconfig="separate"), DEEP),
    "thermal.TIFF": (tiff(DEEP[..., 0], compression="lzw", byteorder=">"), DEEP[..., 0]),
    "celsius.tif": (tiff(RGB[..., 0] / 4 - 9), (RGB[..., 0] / 4 - 9).astype(np.float32)),
}


@pytest.mark.parametrize("name", FILES)
def test_pixels_keep_their_values_and_depth(read, name):
    data, expected = FILES[name]
    assert_array_equal(read(name, data).pixels, expected, strict=True)


@pytest.mark.parametrize("mode", ["RGB", "CMYK"])
def test_jpeg_is_rgb(read, mode):
    data = pillow(Image.new("RGB", (8, 8), (200, 100, 20)).convert(mode), "JPEG")
    assert_allclose(read("a.jpg", data).pixels, np.full((8, 8, 3), [200, 100, 20]), atol=3)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
def test_a_photograph_is_read_as_it_is_shown(read, kind):
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x112] = orientation
        data = pillow(Image.fromarray(RGB), kind, exif=exif)
        image = read(f"a.{kind}", data)
        assert_array_equal(image.pixels, ImageOps.exif_transpose(Image.open(io.BytesIO(data))))
        assert bool(image.notes) == (orientation > 1)


def test_dead_pixels_get_the_median(read):
    image = read("a.tif", tiff(np.array([[1, 2], [np.nan, 9]], np.float32)))
    assert image.pixels.tolist() == [[1, 2], [2, 9]]
    assert "NaN" in image.notes[0]


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
def test_a_cut_picture_is_refused(read, kind):
    with pytest.raises(InputError) as caught:
        read("a.png", pillow(Image.fromarray(np.tile(RGB, (4, 4, 1))), kind)[:-30])
    assert caught.value.code == "truncated-file"


def test_a_tiff_whose_pages_loop_is_refused(saved):
    data = bytearray(samples.written(lambda out: tifffile.imwrite(out, np.ones((4, 4), np.uint8))))
    link = 10 + 12 * data[8]
    data[link : link + 4] = data[4:8]
    with pytest.raises(InputError, match="pages breaks off"):
        read_image(saved(data), name="a.tif")
