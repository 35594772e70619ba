"""A zip's files, read in memory. Nothing is unpacked to disk, and no path leads outside the zip."""

import io
import posixpath
import unicodedata
import zipfile
from contextlib import suppress
from itertools import takewhile
from pathlib import PurePosixPath
from urllib.parse import unquote

from spinscan.formats.errors import malformed, truncated
from spinscan.schemas.problems import InputError

MAX_UNPACKED_BYTES = 2**30


class Archive:
    def __init__(self, data: bytes) -> None:
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            if data.startswith(b"PK"):
                raise truncated("the zip has no table of contents") from None
            raise malformed("the file is not a zip") from None
        members = {_path_of(member): member for member in self._zip.infolist()}
        self._members = {path: member for path, member in members.items() if _is_content(path)}
        self._unpacked = 0

    @property
    def paths(self) -> list[str]:
        return sorted(self._members)

    def read(self, path: str) -> bytes:
        member = self._members[path]
        self._unpacked += member.file_size
        if self._unpacked > MAX_UNPACKED_BYTES:
            raise InputError(
                "too-large", f"it unpacks to over {MAX_UNPACKED_BYTES // 2**20:,} MB. Simplify the meshes."
            )
        try:
            with self._zip.open(member) as stream:
                return stream.read(member.file_size + 1)
        except MemoryError:
            raise
        except Exception as error:  # each compression method has errors of its own
            raise malformed(f"{path} cannot be unpacked ({str(error)[:120]})") from None

    def find(self, reference: str, beside: str) -> str:
        """The file that `reference`, a path or a URL written in the file `beside`, stands for."""
        wanted = unquote(reference.split("://")[-1]).replace("\\", "/")
        relative = posixpath.normpath(posixpath.join(posixpath.dirname(beside), wanted))
        if relative in self._members:
            return relative
        # A package's folder may be renamed or left out, and Windows ignores case. The longest shared
        # ending decides, then the nearest file.
        ranks = {
            path: (
                _shared(path.lower(), wanted.lower(), -1),
                _shared(path, wanted, -1),
                _shared(path, beside, 1),
            )
            for path in self._members
        }
        best = max(ranks.values())
        found = [path for path, rank in ranks.items() if rank == best]
        if not best[0]:
            raise InputError("missing-mesh", f"the mesh {reference!r} is not in the zip. Add it.")
        if len(found) > 1:
            raise InputError(
                "missing-mesh",
                f"the mesh {reference!r} could be {' or '.join(found)}. Give its whole relative path.",
            )
        return found[0]


def _path_of(member: zipfile.ZipInfo) -> str:
    name = member.filename
    if not member.flag_bits & 0x800:  # many programs write UTF-8 names without this flag
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./")


def _is_content(path: str) -> bool:
    parts = PurePosixPath(path).parts
    return not path.endswith("/") and not any(part == "__MACOSX" or part.startswith("._") for part in parts)


def _shared(a: str, b: str, direction: int) -> int:
    """How many segments the paths have in common, from the start (1) or from the end (-1)."""
    pairs = zip(a.split("/")[::direction], b.split("/")[::direction], strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
