import pytest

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
