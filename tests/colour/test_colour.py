import numpy as np
import pytest

from spinscan.coregistration.colour.training import Example, train
from spinscan.coregistration.colour.tree import classify
from spinscan.coregistration.colour.windows import regions
from spinscan.formats.types import Image
from spinscan.schemas.problems import InputError

ORANGE = (220, 120, 30)


def picture(seed, boxes):
    """Orange boxes among patches of greens and blues, all unevenly lit."""
    rng = np.random.default_rng(seed)
    pixels = rng.uniform((0, 60, 60), (90, 255, 255), (12, 16, 3)).repeat(10, 0).repeat(10, 1)
    for left, top, width, height in boxes:
        pixels[top : top + height, left : left + width] = ORANGE
    return Image((pixels * rng.uniform(0.6, 1, (120, 160, 1))).astype(np.uint8))


def holds(region, x, y):
    return region.left <= x < region.right and region.top <= y < region.bottom


@pytest.fixture(scope="module")
def table():
    box = (30, 40, 24, 24)
    table, result = train([Example(picture(0, [box]), boxes=[box]), Example(picture(1, []))])
    assert result.images == 2 and result.object_share > 0.95 and result.background_share < 0.01
    return table


def test_a_tree_cuts_at_an_angle():
    rng = np.random.default_rng(0)
    colours, queries = rng.uniform(0, 64, (2, 4000, 3))
    inside, truth = (points @ [1, -2, 1] > 5 for points in (colours, queries))
    shares = classify(rng, colours.T, np.array([~inside, inside]) / 2000, queries.T)
    assert np.mean((shares > 0.5) == truth) > 0.99


def test_each_instance_gets_a_region(table):
    found = regions(picture(2, [(10, 10, 20, 20), (110, 70, 36, 30)]), table)
    assert len(found) == 2
    assert holds(found[0], 128, 85) and holds(found[1], 20, 20)


def test_an_image_without_the_object_has_none(table):
    assert regions(picture(3, []), table) == []


def test_colours_never_seen_are_background(table):
    assert table[63, 0, 63] < 30 and table[63, 63, 63] < 30


def test_number_types_agree(table):
    pixels = picture(4, [(60, 50, 24, 24)]).pixels
    expected = regions(Image(pixels), table)
    assert expected
    assert regions(Image(pixels.astype(np.uint16) << 8), table) == expected
    assert regions(Image(pixels / np.float32(256)), table) == expected


def test_a_mask_teaches_as_a_box_does():
    mask = np.zeros((120, 160), np.uint8)
    mask[40:64, 30:54] = 1
    table, _ = train([Example(picture(0, [(30, 40, 24, 24)]), mask=Image(mask))])
    assert holds(regions(picture(5, [(100, 20, 24, 24)]), table)[0], 112, 32)


def test_an_object_like_its_background_is_noted():
    noise = Image(np.random.default_rng(0).integers(100, 130, (120, 160, 3), np.uint8))
    assert "weak cue" in train([Example(noise, boxes=[(30, 30, 60, 60)])])[1].notes[0]


@pytest.mark.parametrize(
    ("example", "code"),
    [
        (Example(picture(0, [])), "no-object-pixels"),
        (Example(picture(0, []), mask=Image(np.ones((120, 160), np.uint8))), "no-background"),
        (Example(picture(0, []), mask=Image(np.ones((60, 80), np.uint8))), "mask-size"),
        (Example(picture(0, []), boxes=[(200, 10, 20, 20)]), "box-off-image"),
        (Example(picture(0, []), boxes=[(0.4, 0.4, 0.5, 0.5)]), "box-off-image"),
        (Example(Image(np.ones((120, 160), np.uint8)), boxes=[(1, 1, 9, 9)]), "not-colour"),
    ],
)
def test_bad_labels_are_named(example, code):
    with pytest.raises(InputError) as caught:
        train([example])
    assert caught.value.code == code
