from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

from spinscan.schemas.catalog import ModelInfo
from spinscan.schemas.problems import InputError
from spinscan.schemas.settings import Settings
from spinscan.store.stacks import open_stack, save_stack
from spinscan.store.store import Store

FILE = "a" * 32
any_array = npst.arrays(
    st.sampled_from([np.float32, np.float64, np.int8, np.uint32, np.bool_]),
    npst.array_shapes(min_dims=0, min_side=0, max_side=4),
)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return Store(Settings(data_dir=tmp_path_factory.mktemp("store")))


@given(st.lists(any_array, max_size=5))
def test_stacks_come_back_equal_aligned_and_read_only(store, arrays):
    saved = {f"level.{i}": array for i, array in enumerate([np.arange(3), *arrays])}
    save_stack(store, FILE, "v1", saved)
    opened = open_stack(store, FILE, "v1")
    assert opened.keys() == saved.keys()
    for name, array in opened.items():
        np.testing.assert_array_equal(array, saved[name], strict=True)
        assert array.flags.c_contiguous and array.flags.aligned and not array.flags.writeable


def test_an_outdated_or_damaged_stack_is_a_miss(store):
    save_stack(store, "b" * 32, "v1", {"points": np.ones(1000)})
    assert open_stack(store, "b" * 32, "v2") is None
    (path,) = store.scratch.parent.glob("stacks/b*/*")
    path.write_bytes(path.read_bytes()[:-100])
    assert open_stack(store, "b" * 32, "v1") is None


@given(st.text(min_size=1) | st.sampled_from(["..", "../files", "library", "A" * 500]))
def test_any_name_is_kept_as_text(store, name):
    model = ModelInfo(name="a", file=FILE, units=None, diameter=1, notes=[], created_at=datetime.now(UTC))
    store.libraries.create(name)
    store.libraries.put_model(name, model)
    assert [(library.name, library.models) for library in store.libraries.all()] == [(name, [model])]
    store.libraries.delete(name)
    assert not store.libraries.all()


def test_a_store_of_another_format_is_refused(tmp_path):
    Store(Settings(data_dir=tmp_path))
    (tmp_path / "store/format.json").write_text('{"version": 99}')
    with pytest.raises(InputError, match="format 99"):
        Store(Settings(data_dir=tmp_path))
