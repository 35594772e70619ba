"""A library as one zip: `library.json`, and each file that its models need under `files/`."""

import io
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal
from zipfile import BadZipFile, ZipFile, ZipInfo

from pydantic import BaseModel, ValidationError

from spinscan.schemas.catalog import LibraryInfo, ModelInfo
from spinscan.schemas.names import FileName
from spinscan.schemas.problems import InputError
from spinscan.store.folder import CHUNK_BYTES
from spinscan.store.store import Store

_MANIFEST = "library.json"
_LARGEST_MANIFEST = 64 * 2**20


class _Manifest(BaseModel):
    format: Literal["spinscan library 1"]
    models: list[ModelInfo]
    file_names: dict[str, FileName]


class _Spout(io.RawIOBase):
    """Holds what a zip writes until it is taken."""

    def __init__(self) -> None:
        self._chunks: list[bytes] = []

    def write(self, data: Any) -> int:
        self._chunks.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        chunks, self._chunks = self._chunks, []
        return b"".join(chunks)


def export_library(store: Store, library: str) -> Iterator[bytes]:
    """Raises for an unknown library at once, before the first byte."""
    models = store.libraries.models(library)
    names = {file: store.files.get(file).name for model in models for file in model.files}
    return _zipped(store, _Manifest(format="spinscan library 1", models=models, file_names=names))


def _zipped(store: Store, manifest: _Manifest) -> Iterator[bytes]:
    spout = _Spout()
    with ZipFile(spout, "w") as archive:
        archive.writestr(ZipInfo(_MANIFEST), manifest.model_dump_json(indent=2))
        for file in manifest.file_names:
            with archive.open(ZipInfo(f"files/{file}"), "w", force_zip64=True) as member:
                for chunk in store.files.stream(file):
                    member.write(chunk)
                    yield spout.take()
    yield spout.take()


def import_library(store: Store, path: Path, library: str, most_bytes: int) -> LibraryInfo:
    """Add the archive's models, replacing their namesakes. A damaged archive changes no model."""
    try:
        with ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > most_bytes:
                raise InputError(
                    "too-large",
                    f"The archive unpacks to over {most_bytes:,} bytes. Raise SPINSCAN_MAX_UPLOAD_BYTES.",
                )
            with archive.open(_MANIFEST) as member:
                manifest = _Manifest.model_validate_json(member.read(_LARGEST_MANIFEST))
            for file in {file for model in manifest.models for file in model.files}:
                _unpack(store, archive, file, manifest.file_names[file])
    except (BadZipFile, KeyError, ValidationError, EOFError, RuntimeError, zlib.error):
        raise _not_an_export() from None
    store.libraries.create(library)
    for model in manifest.models:
        store.libraries.put_model(library, model)
        store.libraries.put_colours(library, model.name, model.colours)
    return store.libraries.get(library)


def _unpack(store: Store, archive: ZipFile, file: str, name: str) -> None:
    with archive.open(f"files/{file}") as member, store.files.start_upload() as upload:
        while chunk := member.read(CHUNK_BYTES):
            upload.write(chunk)
        if upload.id_under(name) != file:
            raise _not_an_export()
        store.files.add(upload, name)


def _not_an_export() -> InputError:
    return InputError(
        "bad-archive",
        "The archive is damaged, or is not a library that this version exported. Export it again.",
    )
