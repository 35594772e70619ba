"""Libraries: a folder each, with one record for each thing in it, so that writers need no lock."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress

from pydantic import BaseModel

from spinscan.schemas.catalog import LibraryInfo, ModelInfo
from spinscan.schemas.problems import InputError
from spinscan.store.objects import Objects


class _Label(BaseModel):
    name: str


def path_safe(name: str) -> str:
    """Stands for `name` on disk, where case may fold and some characters have meanings."""
    return hashlib.sha256(name.encode()).hexdigest()[:32]


def _folder(library: str) -> str:
    return f"libraries/{path_safe(library)}"


def _label_key(library: str) -> str:
    return f"{_folder(library)}/library.json"


def _model_key(library: str, name: str) -> str:
    return f"{_folder(library)}/{path_safe(name)}.model.json"


def _colours_key(library: str, name: str) -> str:
    """Holds the id of the model's colour table. It outlives a replacement of the model's shape."""
    return f"{_folder(library)}/{path_safe(name)}.colours.json"


class Libraries:
    """A library exists while its label does."""

    def __init__(self, objects: Objects) -> None:
        self._objects = objects

    def create(self, library: str) -> None:
        if not self._exists(library):
            self._objects.write(_label_key(library), _Label(name=library).model_dump_json().encode())

    def all(self) -> list[LibraryInfo]:
        names = []
        for folder in self._objects.names("libraries"):
            with suppress(FileNotFoundError, NotADirectoryError):
                names.append(
                    _Label.model_validate_json(self._objects.read(f"libraries/{folder}/library.json")).name
                )
        return [LibraryInfo(name=name, models=self._all_models(name)) for name in sorted(names)]

    def files(self) -> set[str]:
        """What any model needs."""
        return {file for library in self.all() for model in library.models for file in model.files}

    def get(self, library: str) -> LibraryInfo:
        return LibraryInfo(name=library, models=self.models(library))

    def delete(self, library: str) -> None:
        # The label goes last, or an interrupted deletion's models would return with the name.
        for model in self.models(library):
            self._objects.delete(_model_key(library, model.name))
        self._objects.delete_folder(_folder(library))

    def require(self, library: str) -> None:
        if not self._exists(library):
            raise InputError(
                "unknown-library", f"There is no library {library!r}. Register a model to create it."
            )

    def models(self, library: str, names: Sequence[str] | None = None) -> list[ModelInfo]:
        """The named models, or all of them, in order of name."""
        self.require(library)
        if names is None:
            return self._all_models(library)
        records = {}
        for name in set(names):
            for key in (_model_key(library, name), _colours_key(library, name)):
                with suppress(FileNotFoundError):
                    records[key] = self._objects.read(key)
        models = _models_in(library, records)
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

    def put_model(self, library: str, model: ModelInfo) -> ModelInfo:
        """Returns the model as the library now has it."""
        self.require(library)
        record = model.model_dump_json(exclude={"colours"}).encode()
        self._objects.write(_model_key(library, model.name), record)
        return self.models(library, [model.name])[0]

    def put_colours(self, library: str, name: str, table: str | None) -> None:
        self.models(library, [name])
        if table:
            self._objects.write(_colours_key(library, name), _Label(name=table).model_dump_json().encode())
        else:
            self._objects.delete(_colours_key(library, name))

    def delete_model(self, library: str, name: str) -> None:
        self.put_colours(library, name, None)
        self._objects.delete(_model_key(library, name))

    def _exists(self, library: str) -> bool:
        try:
            return bool(self._objects.read(_label_key(library)))
        except FileNotFoundError:
            return False

    def _all_models(self, library: str) -> list[ModelInfo]:
        return _models_in(library, self._objects.read_all(_folder(library), ".json"))


def _models_in(library: str, records: Mapping[str, bytes]) -> list[ModelInfo]:
    models = [
        ModelInfo.model_validate_json(data) for key, data in records.items() if key.endswith(".model.json")
    ]
    for model in models:
        if colours := records.get(_colours_key(library, model.name)):
            model.colours = _Label.model_validate_json(colours).name
    return sorted(models, key=lambda model: model.name)
