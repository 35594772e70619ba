import pytest

from spinscan.formats.read import read_file


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Reads bytes as a file of the given name."""
    path = tmp_path_factory.mktemp("formats") / "file"

    def read(name, data, **options):
        path.write_bytes(data)
        return read_file(path, name=name, **options)

    return read
