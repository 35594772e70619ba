"""Libraries: a folder each, with one record a model, so that writers need no lock."""

import hashlib
import shutil
import uuid
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from spinscan.schemas.catalog import LibraryInfo, ModelInfo
from spinscan.schemas.problems import InputError
from spinscan.store.disk import read_records, write_record


class _Label(BaseModel):
    name: str


def path_safe(name: str) -> str:
    """Stands for `name` on disk, where case may fold and some characters have meanings."""
    return hashlib.sha256(name.encode()).hexdigest()[:32]


class Libraries:
    def __init__(self, root: Path, scratch: Path) -> None:
        self._root, self._scratch = root, scratch

    def create(self, library: str) -> None:
        if not self._label_path(library).exists():
            self._folder(library).mkdir(exist_ok=True)
            write_record(self._scratch, self._label_path(library), _Label(name=library))

    def all(self) -> list[LibraryInfo]:
        names = sorted(label.name for label in read_records(self._root.glob("*/library.json"), _Label))
        return [LibraryInfo(name=name, models=self._all_models(name)) for name in names]

    def get(self, library: str) -> LibraryInfo:
        return LibraryInfo(name=library, models=self.models(library))

    def delete(self, library: str) -> None:
        self.require(library)
        shutil.rmtree(self._folder(library).rename(self._scratch / uuid.uuid4().hex))

    def require(self, library: str) -> None:
        if not self._label_path(library).exists():
            raise InputError(
                "unknown-library", f"There is no library {library!r}. Register a model to create it."
            )

    def models(self, library: str, names: Sequence[str] | None = None) -> list[ModelInfo]:
        """The named models, or all of them, in order of name."""
        self.require(library)
        if names is None:
            return self._all_models(library)
        models = read_records((self._model_path(library, name) for name in sorted(set(names))), ModelInfo)
        if missing := sorted(set(names) - {model.name for model in models}):
            raise InputError(
                "unknown-model",
                f"The library {library!r} has no model {', '.join(map(repr, missing))}. "
                "Register it, and wait for that job to succeed.",
            )
        return models

    def to_search(self, library: str, names: Sequence[str] | None) -> list[ModelInfo]:
        """As `models`, but at least one."""
        if models := self.models(library, names):
            return models
        raise InputError(
            "empty-library",
            f"The library {library!r} has no models. Register one, and wait for that job to succeed.",
        )

    def put_model(self, library: str, model: ModelInfo) -> None:
        self.require(library)
        write_record(self._scratch, self._model_path(library, model.name), model)

    def delete_model(self, library: str, name: str) -> None:
        self.models(library, [name])
        self._model_path(library, name).unlink(missing_ok=True)

    def _all_models(self, library: str) -> list[ModelInfo]:
        models = read_records(self._folder(library).glob("model-*.json"), ModelInfo)
        return sorted(models, key=lambda model: model.name)

    def _folder(self, library: str) -> Path:
        return self._root / path_safe(library)

    def _label_path(self, library: str) -> Path:
        return self._folder(library) / "library.json"

    def _model_path(self, library: str, name: str) -> Path:
        return self._folder(library) / f"model-{path_safe(name)}.json"
