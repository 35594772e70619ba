import pytest

from spinscan.formats import gather, text, words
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


@pytest.fixture
def as_if_large(monkeypatch):
    """Small files take the paths of large ones: blocks, threads and polars."""
    for module in (text, words):
        monkeypatch.setattr(module, "POLARS_BYTES", 0)
    monkeypatch.setattr(text, "BLOCK_BYTES", 9000)
    monkeypatch.setattr(words, "BLOCK_BYTES", 9000)
    monkeypatch.setattr(gather, "_BLOCK", 100)
