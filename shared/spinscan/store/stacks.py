"""The cache of stacks. Workers map the same files, and so share one copy in memory."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spinscan.store.disk import Draft
from spinscan.store.files import stacks_folder
from spinscan.store.libraries import path_safe
from spinscan.store.store import Store

OPEN_STACKS = 512
"""How many a worker keeps mapped."""
_ALIGNMENT = 64


def save_stack(store: Store, file_id: str, version: str, arrays: Mapping[str, NDArray[Any]]) -> None:
    """Pack the arrays as the fields of one .npy record: one file to open, one descriptor to hold."""
    sizes = [-(-array.nbytes // _ALIGNMENT) * _ALIGNMENT for array in arrays.values()]
    layout = np.dtype(
        {
            "names": list(arrays),
            "formats": [(array.dtype, array.shape) for array in arrays.values()],
            "offsets": [sum(sizes[:i]) for i in range(len(sizes))],
            "itemsize": sum(sizes),
        }
    )
    record = np.zeros((), layout)
    for name, array in arrays.items():
        record[name] = array
    with Draft(store.scratch) as draft:
        # `np.save` writes behind the stream's back, and then hides that the disk is full.
        np.lib.format.write_array_header_2_0(draft.stream, np.lib.format.header_data_from_array_1_0(record))
        draft.stream.write(record.tobytes())
        store.objects.publish(_key(file_id, version), draft)


def open_stack(store: Store, file_id: str, version: str) -> dict[str, NDArray[Any]] | None:
    """Read-only views of a saved stack's arrays; None if it is missing or damaged."""
    try:
        record = np.asarray(np.load(store.objects.cached(_key(file_id, version)), mmap_mode="r"))
    except (FileNotFoundError, EOFError, ValueError):
        return None
    return {name: record[name] for name in record.dtype.names or ()}


def cached_stack(
    store: Store, file_id: str, version: str, build: Callable[[], Mapping[str, NDArray[Any]]]
) -> Mapping[str, NDArray[Any]]:
    """The saved arrays, built first if the cache lacks this version of them."""
    if (arrays := open_stack(store, file_id, version)) is not None:
        return arrays
    built = build()
    save_stack(store, file_id, version, built)
    return open_stack(store, file_id, version) or built


def _key(file_id: str, version: str) -> str:
    return f"{stacks_folder(file_id)}/{path_safe(version)}.npy"
