import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

import sample_scene
from servers import started
from spinscan.client import Client


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    # A short lease, so that the tests of lost workers need not wait long.
    limits = {"SPINSCAN_LEASE_SECONDS": "2", "SPINSCAN_MAX_UPLOAD_BYTES": "30000000"}
    limits["SPINSCAN_IDLE_MEMORY_BYTES"] = str(2**40)  # every child stays warm
    with started(tmp_path_factory.mktemp("data with spaces é"), **limits) as server:
        yield server


@pytest.fixture(scope="session")
def client(server):
    with Client(server.url) as client:
        yield client


@pytest.fixture(scope="session")
def library(client):
    """The name of a library that holds the sample scene's object as "blocks"."""
    client.add_model("parts", "blocks", sample_scene.model())
    return "parts"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        # The flag allows WebGL with no graphics card.
        yield playwright.chromium.launch(executable_path=chromium, args=["--enable-unsafe-swiftshader"])


@pytest.fixture
def page(browser):
    """A tab, which must end with no script error, no breach of the page's policy and no other host asked."""
    faults, hosts = [], set()
    with browser.new_context(viewport={"width": 1000, "height": 600}) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        yield page
    assert (faults, hosts - {None}) == ([], {"127.0.0.1"})
