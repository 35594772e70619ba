"""The web page, in Chromium. Its key prompt and its views of CT and images are tested beside those."""

import base64

import numpy as np
import pytest
from playwright.sync_api import expect

import sample_scene
from servers import FIRST_JOB_MS, painted, started
from spinscan.formats.types import PointCloud
from spinscan.formats.write import ply_bytes

MARKUP = "<img src=x onerror=alert(1)>"
COARSE = sample_scene.DEPTH_OPTIONS | {"K": np.diag([0.25, 0.25, 1]) @ sample_scene.K}
DROP = """(zone, [name, content]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], name));
    zone.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@pytest.fixture(scope="module")
def own_server(tmp_path_factory):
    with started(tmp_path_factory.mktemp("page")) as server:
        yield server


@pytest.fixture
def empty(own_server):
    for library in own_server.get("/v1/libraries").json():
        own_server.delete(f"/v1/libraries/{library['name']}")
    return own_server


def drop(page, zone, name, content):
    page.locator(".drop", has_text=zone).evaluate(DROP, [name, base64.b64encode(content).decode()])


def painted_share(page):
    return painted(page.screenshot(clip=page.locator(".plot").bounding_box())).mean()


def test_an_empty_server_shows_a_posed_model_with_only_a_name_typed_and_markup_stays_text(empty, page):
    dialogs = []
    page.on("dialog", lambda dialog: (dialogs.append(dialog.type), dialog.accept()))
    page.goto(empty.url)
    page.get_by_label("Library").fill("shop")
    drop(page, "Drop models", f"{MARKUP}.ply", ply_bytes(sample_scene.model()))
    drop(
        page,
        "Drop a scan",
        f"{MARKUP}.ply",
        ply_bytes(PointCloud(1000 * sample_scene.points(sample_scene.scan()[0]))),
    )
    expect(page.locator(".drop.filled strong")).to_have_text(f"{MARKUP}.ply")
    page.get_by_role("button", name="Search").click()

    expect(page.locator(".caption")).to_contain_text("76,800 points", timeout=FIRST_JOB_MS)
    expect(page.locator("h1")).to_have_text(f"{MARKUP}.ply")
    expect(page.locator(".object:not(.doubtful) .name")).to_have_text(MARKUP)
    expect(page.locator(".plot .annotation-text").last).to_contain_text(MARKUP)
    assert painted_share(page) > 0.03
    page.get_by_label("Matches").uncheck()
    assert painted_share(page) < 0.003
    page.locator(".object summary").first.click()
    expect(page.locator(".evidence").first).to_contain_text("Surface confirmed")
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    assert f"\n{MARKUP},match," in download.value.path().read_text()

    page.get_by_role("link", name="Jobs").click()
    expect(page.locator("tbody a")).to_have_text([f"{MARKUP}.ply", MARKUP])
    page.get_by_role("link", name="Libraries").click()
    expect(page.locator("tbody td").first).to_have_text(MARKUP)
    page.get_by_role("button", name="Delete").first.click()
    expect(page.get_by_role("button", name="Run the demo")).to_be_visible()
    assert dialogs == ["confirm"]


def test_an_empty_server_offers_the_demo(empty, page):
    page.goto(empty.url)
    page.get_by_role("button", name="Run the demo").click()
    expect(page.locator(".caption")).to_contain_text("150,000 of", timeout=FIRST_JOB_MS)
    found = page.locator(".object:not(.doubtful) .name").all_inner_texts()
    assert sorted(found) == ["bracket", "excavator", "gear", "gear", "pipe-elbow", "valve", "van"]


def test_a_failure_names_its_cause_and_the_form_keeps_its_file(server, library, page):
    page.goto(server.url)
    page.get_by_label("Library").fill(library)
    drop(page, "Drop a scan", "cut.ply", ply_bytes(sample_scene.model())[:300])
    page.get_by_role("button", name="Search", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("cut.ply: ")
    page.get_by_role("link", name="Back").click()
    expect(page.locator(".drop.filled strong")).to_have_text("cut.ply")


def test_a_candidate_is_marked_as_doubtful(server, client, library, page):
    job = client.submit_search(library, sample_scene.scan()[0][::4, ::4], min_confidence=1, **COARSE)
    page.goto(f"{server.url}/#/jobs/{client.wait(job).id}")
    expect(page.locator(".object").first).to_contain_text("doubtful")
    expect(page.locator(".plot .annotation-text").last).to_contain_text("blocks? ")
