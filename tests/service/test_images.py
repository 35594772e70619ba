"""The jobs that take images, from upload to result."""

import io
import json

import numpy as np
import PIL.Image
import pytest
from playwright.sync_api import expect

import sample_scene
from servers import FIRST_JOB_MS, cli
from spinscan import local
from spinscan.client import ProblemError
from spinscan.client.encoding import geotiff_bytes
from spinscan.schemas.drawing import colour_of
from spinscan.simulate.landscape import Weather, photograph, pinhole
from spinscan.simulate.terrain import mountains, survey, viewpoint

DEPTH, POSE = sample_scene.scan()
MASK = sample_scene.scan(with_object=False)[0] != DEPTH
COLOUR = np.where(MASK[..., None], [200, 40, 30], [90, 110, 140]).astype(np.uint8)
ANGLES = np.array([40.0, 2, -1])


def calibration_file(path, K, size):
    matrix = {"rows": 3, "cols": 3, "data": np.ravel(K).tolist()}
    path.write_text(json.dumps({"image_width": size[0], "image_height": size[1], "camera_matrix": matrix}))
    return path


@pytest.fixture(scope="module")
def view():
    rng, camera = np.random.default_rng(3), pinhole(60, (480, 360))
    land = mountains(rng, 2000, 512, 80)
    position = viewpoint(rng, land)
    photo = photograph(rng, land, position, ANGLES, camera, Weather(clouds=0))
    return photo, camera, survey(rng, land, position, 0), position


def test_a_photograph_is_oriented_as_in_process(client, view):
    options = {"orientation": ANGLES + 4, "pixels": [(240, 350), (240, 0)]}
    result = client.horizon(*view, **options)
    assert np.abs(result.orientation.angles - ANGLES).max() < 0.3
    assert [point.range is None for point in result.ranges] == [False, True]
    assert local.horizon(*view, **options).orientation == result.orientation


def test_the_skyline_is_drawn_as_found_and_at_the_prior(client, view):
    job = client.wait(client.submit_horizon(*view, orientation=ANGLES + np.array([0, 5, 0])))

    def height(**options):
        pixels = np.array(PIL.Image.open(io.BytesIO(client.overlay(job.id, **options))))
        return np.nonzero((pixels == (255, 30, 30)).all(axis=2))[0].mean()

    assert height(corrected=False) - height() == pytest.approx(np.radians(5) * view[1].K[1, 1], rel=0.2)


def test_the_horizon_command_takes_a_calibration_file(server, client, view, tmp_path):
    photo, camera, dem, position = view
    PIL.Image.fromarray(photo.pixels).save(tmp_path / "a.png")
    (tmp_path / "a.tif").write_bytes(geotiff_bytes(dem))
    file = calibration_file(tmp_path / "a.yaml", camera.K, camera.size)
    place = ("--position", ",".join(map(str, position)), "--orientation", "44,0,0", "--pixel", "240,0")
    run = cli(
        "horizon", tmp_path / "a.png", tmp_path / "a.tif", "--camera", file, *place, "--url", server.url
    )
    assert (run.returncode, "no terrain" in run.stdout) == (0, True), run.stderr
    assert float(run.stdout.splitlines()[2].split()[0]) == pytest.approx(ANGLES[0], abs=0.3)
    with pytest.raises(ProblemError, match="calibrated at 960 x 720"):
        client.horizon(photo, calibration_file(file, camera.K, (960, 720)), dem, position)


def test_a_colour_image_is_aligned_through_every_interface(server, client, library, tmp_path):
    PIL.Image.fromarray(np.roll(COLOUR, (-3, 5), (0, 1))).save(tmp_path / "rgb.png")
    PIL.Image.fromarray(DEPTH).save(tmp_path / "depth.png")
    camera = calibration_file(tmp_path / "rgb.yaml", sample_scene.K, (320, 240))
    images = [{"name": "rgb.png", "kind": "color", "file": tmp_path / "rgb.png", "camera": camera}]
    scene = {"K": sample_scene.K, "units": "m", "depth_scale": 0.0001}
    result = client.coregister(library, DEPTH, images, **scene)
    (match,) = result.matches
    assert np.allclose(match.T_scene_model, POSE, atol=0.03)
    assert np.allclose(result.offsets["rgb.png"], (5, -3), atol=1)
    assert (
        local.coregister(DEPTH, [local.load_model("blocks", sample_scene.model())], images, **scene) == result
    )

    (tmp_path / "starts.json").write_text(json.dumps([match.model_dump()]))
    given = ("--intrinsics", camera, "--units", "m", "--depth-scale", "0.0001", "--url", server.url)
    shots = ("--color", f"{tmp_path}/rgb.png={camera}", "--starts", tmp_path / "starts.json")
    run = cli("coregister", library, tmp_path / "depth.png", *given, *shots, "--overlay", tmp_path / "a.png")
    assert (run.returncode, "blocks" in run.stdout, "rgb.png" in run.stdout) == (0, True, True), run.stderr

    def outline(png):
        return np.argwhere((np.array(PIL.Image.open(io.BytesIO(png))) == colour_of(1)).all(axis=2)).max(
            axis=0
        )

    before = client.overlay(client.jobs(limit=1)[0].id, image="rgb.png", corrected=False)
    moved = (outline((tmp_path / "a.png").read_bytes()) - outline(before)) * 320 / 1200
    assert np.allclose(moved, (-3, 5), atol=1)

    (tmp_path / "starts.json").write_text(json.dumps(match.model_dump()))
    run = cli("coregister", library, tmp_path / "depth.png", *given, *shots)
    assert (run.returncode, "starts.json must be a JSON list" in run.stderr) == (2, True)
    calibration_file(camera, sample_scene.K, (640, 480))
    with pytest.raises(ProblemError, match="calibrated at 640 x 480"):
        client.coregister(library, DEPTH, images, **scene)


def test_the_page_orients_a_photograph_and_aligns_an_image(server, library, view, page, tmp_path):
    photo, camera, dem, position = view
    for name, pixels in {"photo": photo.pixels, "rgb": COLOUR, "depth": DEPTH}.items():
        PIL.Image.fromarray(pixels).save(tmp_path / f"{name}.png")
    (tmp_path / "dem.tif").write_bytes(geotiff_bytes(dem))
    page.goto(f"{server.url}/#/horizon")
    page.get_by_label("Drop a photograph").set_input_files(tmp_path / "photo.png")
    page.get_by_label("Drop an elevation").set_input_files(tmp_path / "dem.tif")
    page.get_by_label("calibration").set_input_files(
        calibration_file(tmp_path / "a.yaml", camera.K, camera.size)
    )
    page.get_by_role("button", name="Orient").click()
    expect(page.get_by_role("alert")).to_have_text("Say where the camera stood.")
    page.get_by_label("position").fill(" ".join(map(str, position)))
    page.get_by_label("Rough").fill("44, 0, 0")
    page.get_by_role("button", name="Orient").click()
    expect(page.locator(".picture img")).to_have_js_property("naturalWidth", 480, timeout=FIRST_JOB_MS)
    assert float(page.locator("dd").first.inner_text()[:-1]) == pytest.approx(ANGLES[0], abs=0.3)

    page.get_by_role("link", name="Search").click()
    page.get_by_role("button", name=library, exact=True).click()
    page.get_by_label("Drop a scan").set_input_files(tmp_path / "depth.png")
    page.get_by_label("per pixel").fill("0.0001")
    page.get_by_text("Colour and thermal").click()
    page.get_by_label("Drop images").set_input_files(tmp_path / "rgb.png")
    for field in page.get_by_label("Intrinsics").all():
        field.fill("500, 500, 159.5, 119.5")
    page.get_by_role("button", name="Search", exact=True).click()
    expect(page.locator(".picture img")).to_have_js_property("naturalWidth", 1200, timeout=FIRST_JOB_MS)
    expect(page.locator("aside")).to_contain_text("Image offsets")


def test_a_depth_camera_may_be_a_file_and_stand_anywhere(client, library, tmp_path):
    file = calibration_file(tmp_path / "depth.yaml", sample_scene.K, (320, 240))
    camera = {"file": file, "T_camera_scene": POSE}
    (match,) = client.search(library, DEPTH, camera=camera, units="m", depth_scale=0.0001).matches
    assert np.allclose(match.T_scene_model, np.eye(4), atol=0.02)


def test_colours_are_kept_for_a_model_until_it_is_deleted(server, client, tmp_path):
    client.add_model("painted", "blocks", sample_scene.model())
    PIL.Image.fromarray(COLOUR).save(tmp_path / "a.png")
    run = cli("colours", "painted", "blocks", f"{tmp_path}/a.png=120,80,80,80", "--url", server.url)
    assert (run.returncode, run.stdout[:5]) == (0, "Taken"), run.stderr
    images = [{"file": COLOUR, "mask": MASK}]
    result = client.train_colours("painted", "blocks", images)
    assert (result.object_share, result.background_share) == (1, 0)
    assert local.train_colours(images)[1] == result

    table = client.add_model("painted", "blocks", sample_scene.model()).colours
    with pytest.raises(ProblemError, match="needs this file"):
        client.delete_file(table)
    client.delete_model("painted", "blocks")
    with pytest.raises(ProblemError, match="no model 'blocks'"):
        client.train_colours("painted", "blocks", images)
    assert client.add_model("painted", "blocks", sample_scene.model()).colours is None
