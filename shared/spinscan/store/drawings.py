"""Overlays, kept beside their scan's stacks so that they go when the scan does."""

from spinscan.store.files import stacks_folder
from spinscan.store.libraries import path_safe
from spinscan.store.store import Store


def drawing_key(scan: str, recipe: str) -> str:
    return f"{stacks_folder(scan)}/{path_safe(recipe)}.overlay"


def is_drawn(store: Store, key: str) -> bool:
    folder, _, name = key.rpartition("/")
    return name in store.objects.names(folder)
