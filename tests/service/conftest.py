import pytest

from servers import started


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    # A short lease, so that the tests of lost workers need not wait long.
    limits = {"SPINSCAN_LEASE_SECONDS": "2", "SPINSCAN_MAX_UPLOAD_BYTES": "30000000"}
    with started(tmp_path_factory.mktemp("data with spaces é"), **limits) as server:
        yield server
