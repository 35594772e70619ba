"""The one way to declare a compiled kernel, and the array types that kernels take."""

import functools
import hashlib
import importlib.util
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Ints = NDArray[np.int32]
Flags = NDArray[np.bool_]
Function = TypeVar("Function", bound=Callable[..., Any])


@functools.cache
def source_hash(module: str) -> str:
    """A hash of a module and all that it imports of spinscan; numba alone misses changes in callees."""
    spec = importlib.util.find_spec(module)
    assert spec is not None and spec.origin is not None
    source = Path(spec.origin).read_text(encoding="utf-8")
    imported = re.findall(r"^from (spinscan[\w.]+) import", source, re.MULTILINE)
    return hashlib.sha256("".join([source, *map(source_hash, imported)]).encode()).hexdigest()[:16]


def _compile(function: Function, **options: Any) -> Function:
    root = Path(os.environ.get("SPINSCAN_CACHE_DIR") or platformdirs.user_cache_dir("spinscan"))
    # numba reads the folder as it wraps a function; restoring it leaves a caller's own kernels alone.
    previous = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(root / "kernels" / source_hash(function.__module__))
    try:
        # "contract" and "reassoc" allow fused and vectorised sums, and keep NaN checks working.
        wrap = numba.njit(
            nogil=True,
            error_model="numpy",
            fastmath={"contract", "reassoc"},
            no_cfunc_wrapper=True,
            **options,
        )
        return cast(Function, wrap(function))
    finally:
        numba.config.CACHE_DIR = previous


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, so threads run it side by side."""
    return _compile(function, cache=True)


def inner(function: Function) -> Function:
    """Compile a part of a kernel. Python cannot call it and it cannot allocate, so calls cost nothing."""
    return _compile(function, no_cpython_wrapper=True, _nrt=False, forceinline=True)
