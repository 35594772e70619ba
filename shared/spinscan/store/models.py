"""A library's models, ready to search with. This is the one part of the store that needs kernels."""

from collections.abc import Iterable
from functools import lru_cache

from spinscan.formats.read import read_model
from spinscan.formats.types import Model
from spinscan.schemas.catalog import ModelInfo
from spinscan.store.stacks import OPEN_STACKS, cached_stack
from spinscan.store.store import Store
from spinscan.surface.assembly import Assembly
from spinscan.surface.library import MODEL_VERSION, LibraryModel, build_model, model_from_arrays
from spinscan.surface.stack import Stack


def open_models(store: Store, entries: Iterable[ModelInfo]) -> list[LibraryModel]:
    return [LibraryModel(entry.name, _opened(store, entry.file), entry.units) for entry in entries]


@lru_cache(OPEN_STACKS)
def _opened(store: Store, file_id: str) -> Stack | Assembly:
    return saved_model(store, file_id)


def saved_model(store: Store, file_id: str, surface: Model | None = None) -> Stack | Assembly:
    """The stack of a model's file. `surface` saves reading the file again."""

    def read() -> Model:
        path, name = store.files.fetch(file_id)
        return read_model(path, name=name)

    return model_from_arrays(
        cached_stack(store, file_id, MODEL_VERSION, lambda: build_model(surface or read()).to_arrays())
    )
