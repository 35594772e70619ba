"""A zip's files, read in memory. Nothing is unpacked to disk, and no path leads outside the zip."""

import posixpath
import unicodedata
import zipfile
from contextlib import suppress
from itertools import takewhile
from pathlib import PurePosixPath
from typing import IO
from urllib.parse import unquote

from spinscan.formats.errors import check_limit, decoding, malformed, truncated
from spinscan.schemas.problems import InputError


class Archive:
    def __init__(self, stream: IO[bytes]) -> None:
        try:
            self._zip = zipfile.ZipFile(stream)
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            stream.seek(0)
            if stream.read(2) == b"PK":
                raise truncated("the zip has no table of contents") from None
            raise malformed("the file is not a zip") from None
        members = {_path_of(member): member for member in self._zip.infolist()}
        self._members = {path: member for path, member in members.items() if _is_content(path)}
        # zipfile never unpacks more than a member declares.
        check_limit("unpacked_bytes", sum(member.file_size for member in self._members.values()))
        if any(member.flag_bits & 1 for member in self._members.values()):
            raise InputError("encrypted-file", "the zip has a password. Zip the files again without one.")

    def paths(self, *suffixes: str) -> list[str]:
        """Those with one of the `suffixes`, in any letter case; all if none is given."""
        return sorted(path for path in self._members if path.lower().endswith(suffixes or ""))

    def size(self, path: str) -> int:
        return self._members[path].file_size

    def open(self, path: str) -> IO[bytes]:
        return self._zip.open(self._members[path])

    def read(self, path: str) -> bytes:
        with decoding(f"{path} in the zip"), self.open(path) as stream:
            return stream.read(self.size(path) + 1)

    def find(self, reference: str, beside: str, role: str = "mesh") -> str:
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
            raise InputError(f"missing-{role}", f"the {role} {reference!r} is not in the zip. Add it.")
        if len(found) > 1:
            raise InputError(
                f"missing-{role}",
                f"the {role} {reference!r} could be {' or '.join(found)}. Give its whole relative path.",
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
