"""The cache of stacks. Workers map the same files, and so share one copy in memory."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spinscan.store.disk import Draft
from spinscan.store.libraries import path_safe
from spinscan.store.store import Store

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
    target = _path(store, file_id, version)
    target.parent.mkdir(parents=True, exist_ok=True)
    with Draft(store.scratch) as draft:
        np.save(draft.stream, record)
        draft.publish(target)


def open_stack(store: Store, file_id: str, version: str) -> dict[str, NDArray[Any]] | None:
    """Read-only views of a saved stack's arrays; None if it is missing or damaged."""
    try:
        record = np.asarray(np.load(_path(store, file_id, version), mmap_mode="r"))
    except (FileNotFoundError, EOFError, ValueError):
        return None
    return {name: record[name] for name in record.dtype.names or ()}


def _path(store: Store, file_id: str, version: str) -> Path:
    return store.stacks_dir(file_id) / f"{path_safe(version)}.npy"
