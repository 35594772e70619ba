"""Batches of regions, on their way from detection to recognition with nothing rounded."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from spinscan.formats.types import PointCloud


def save_regions(path: Path, regions: Sequence[PointCloud]) -> None:
    arrays: dict[str, Any] = {}
    facts = []
    for number, region in enumerate(regions):
        own = {name: value for name, value in vars(region).items() if isinstance(value, np.ndarray)}
        arrays |= {f"{number}.{name}": array for name, array in own.items()}
        facts.append({name: value for name, value in vars(region).items() if name not in own})
    np.savez(path, allow_pickle=False, facts=np.frombuffer(json.dumps(facts).encode(), np.uint8), **arrays)


def load_regions(path: Path) -> list[PointCloud]:
    with np.load(path) as saved:
        facts = json.loads(saved["facts"].tobytes())
        for key in set(saved.files) - {"facts"}:
            number, name = key.split(".")
            facts[int(number)][name] = saved[key]
    return [PointCloud(**fields | {"notes": tuple(fields["notes"])}) for fields in facts]
