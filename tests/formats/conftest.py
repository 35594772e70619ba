import pytest

from spinscan.formats.read import read_file


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """Writes bytes to a file with no telling name, as the store does."""
    path = tmp_path_factory.mktemp("formats") / "file"

    def saved(data):
        path.unlink(missing_ok=True)
        path.write_bytes(data)
        return path

    return saved


@pytest.fixture(scope="session")
def read(saved):
    """Reads bytes as a file of the given name."""
    return lambda name, data, **options: read_file(saved(data), name=name, **options)
