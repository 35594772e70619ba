"""Batches of regions, on their way from detection to recognition with nothing rounded."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from spinscan.formats.types import PointCloud
from spinscan.store.disk import Draft
from spinscan.store.store import Store


def save_regions(store: Store, key: str, regions: Sequence[PointCloud]) -> None:
    arrays: dict[str, Any] = {}
    facts = []
    for number, region in enumerate(regions):
        own = {name: value for name, value in vars(region).items() if isinstance(value, np.ndarray)}
        arrays |= {f"{number}.{name}": array for name, array in own.items()}
        facts.append({name: value for name, value in vars(region).items() if name not in own})
    arrays["facts"] = np.frombuffer(json.dumps(facts).encode(), np.uint8)
    with Draft(store.scratch) as draft:
        np.savez(draft.stream, allow_pickle=False, **arrays)
        store.objects.publish(key, draft)


def load_regions(store: Store, key: str) -> list[PointCloud]:
    with np.load(store.objects.fetch(key)) as saved:
        facts = json.loads(saved["facts"].tobytes())
        for key in set(saved.files) - {"facts"}:
            number, name = key.split(".")
            facts[int(number)][name] = saved[key]
    return [PointCloud(**fields | {"notes": tuple(fields["notes"])}) for fields in facts]
