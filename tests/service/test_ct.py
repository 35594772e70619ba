"""CT references and volumes, from upload to pose."""

import io
import json

import nrrd
import numpy as np
import pytest
from playwright.sync_api import expect

import sample_scene
from sample_volumes import BAG, ITEM, TURN
from servers import cli, painted
from spinscan import local
from spinscan.client import ProblemError


@pytest.fixture(scope="module")
def items(client):
    client.add_model("items", "blocks", ITEM)
    client.add_model("items", "shell", sample_scene.model())
    return "items"


def assert_found(result, name="blocks"):
    match = result.matches[0]
    assert match.model == name
    assert (
        np.abs(np.c_[sample_scene.model().vertices, np.ones(24)] @ (match.T_scene_model - TURN).T).max() < 3
    )


def test_a_volume_gives_the_same_result_by_every_route(client, items):
    job = client.wait(client.submit_ct(items, BAG))
    assert_found(job.result)
    assert "Skipped 'shell'" in job.result.notes[-1]
    assert client.search(items, BAG) == job.result
    assert local.ct(BAG, {"blocks": local.load_reference(ITEM)}).matches == job.result.matches
    assert "\nblocks,match," in client.result_csv(job.id)


def test_the_item_is_outlined_and_marked_in_the_voxels(client, items):
    job = client.wait(client.submit_ct(items, BAG))
    assert 0.002 < painted(client.overlay(job.id)).mean() < 0.05
    stream = io.BytesIO(client.overlay(job.id, "nrrd"))
    greys, numbers = nrrd.read_data(header := nrrd.read_header(stream), stream)
    solid = BAG.values.T > -300
    assert np.allclose(header["space origin"], BAG.T_world_voxel[:3, 3])
    assert ((numbers == 1) & solid).sum() / ((numbers == 1) | solid).sum() > 0.8
    assert greys[solid].min() > 150 > greys[~solid].mean()


def test_the_page_shows_slices_and_projections(server, client, items, page):
    page.goto(f"{server.url}/#/jobs/{client.submit_search(items, BAG).id}")
    first = page.locator("canvas").first
    assert painted(first.screenshot()).any()
    page.get_by_role("slider", name="Slice").fill("56")
    assert not painted(first.screenshot()).any()
    page.get_by_role("tab", name="Projections").click()
    expect(page.locator(".picture img")).to_have_js_property("naturalWidth", 1120)


def test_a_mesh_with_a_density_is_a_reference_in_any_unit(client):
    mesh = sample_scene.model()
    model = client.add_model(
        "solids", "solid", type(mesh)(mesh.vertices / 10, mesh.triangles, "cm"), density=400
    )
    assert (model.kind, model.units, model.diameter) == ("surface", "cm", pytest.approx(21, abs=2))
    assert_found(client.ct("solids", BAG), "solid")


def test_the_commands_take_a_folder_of_slices_a_spacing_and_a_box(server, tmp_path):
    import tifffile

    (tmp_path / "slices").mkdir()
    for number, values in enumerate(ITEM.values):
        tifffile.imwrite(tmp_path / f"slices/{number}.tif", values)
    np.save(tmp_path / "bag.npy", BAG.values)
    spaced = ("--spacing", "3,3,3", "--url", server.url, "--json")
    added = cli("add", "sliced", tmp_path / "slices", "--crop", "1,1,1,190,120,140", *spaced)
    assert added.returncode == 0, added.stderr
    assert json.loads(added.stdout)[0]["crop"] == [[1, 1, 1], [190, 120, 140]]
    match = json.loads(cli("search", "sliced", tmp_path / "bag.npy", *spaced).stdout)["matches"][0]
    assert (match["model"], np.abs(match["T_scene_model"] - np.eye(4)).max() < 1) == ("slices", True)


def test_models_that_do_not_suit_the_scan_are_named(client, library, items):
    with pytest.raises(ProblemError, match=r"'blocks' cannot be sought in a CT volume.*`density`"):
        client.ct(library, BAG)
    with pytest.raises(ProblemError, match="'blocks' cannot be sought in a range scan"):
        client.search(items, sample_scene.scan()[0], models=["blocks"], **sample_scene.DEPTH_OPTIONS)
    with pytest.raises(ProblemError, match="only a CT volume takes `crop`"):
        client.add_model(items, "cut", sample_scene.model(), crop=[[0, 0, 0], [9, 9, 9]])
