"""Formats that are a header and a block of voxels: NIfTI, NRRD and MetaImage.

nibabel and pynrrd parse the headers only. Their readers would open whatever file a header names, and hold
the stored voxels beside the converted ones.
"""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from spinscan.formats.errors import decoding, malformed, truncated
from spinscan.formats.types import Volume
from spinscan.formats.volumes.grid import RAS_TO_LPS, Spacing, place
from spinscan.formats.volumes.raster import Encoding, Source, check_shape, read_raster

_NIFTI_MILLIMETRES = {1: 1000.0, 3: 0.001}
_NRRD_MILLIMETRES = {
    **{"": 1.0, "mm": 1.0, "millimeter": 1.0, "cm": 10.0, "m": 1000.0, "meter": 1000.0, "nm": 1e-6},
    **{"um": 0.001, "micron": 0.001, "micrometer": 0.001},
}
_NRRD_ENCODINGS: dict[str, Encoding] = {
    **{"raw": "raw", "gzip": "gzip", "gz": "gzip", "bzip2": "bzip2", "bz2": "bzip2"},
    **{"ascii": "text", "text": "text", "txt": "text"},
}
_NRRD_SIGNS = {
    **dict.fromkeys(["ras", "rast", "right-anterior-superior", "right-anterior-superior-time"], (-1, -1, 1)),
    **dict.fromkeys(["las", "last", "left-anterior-superior", "left-anterior-superior-time"], (1, -1, 1)),
}
_C_BYTES = {"char": 1, "short": 2, "long ?long": 8, "int": 4, "long": 4}
_MOST_META_LINES = 10_000


def read_nifti(source: Source, spacing: Spacing) -> Volume:
    from nibabel import Nifti1Header, Nifti2Header

    block = source.stream.read(Nifti1Header.sizeof_hdr)
    if block[344:347] == b"n+1":
        header = Nifti1Header(block, check=False)
    elif block[4:7] == b"n+2":
        block += source.stream.read(Nifti2Header.sizeof_hdr - len(block))
        with decoding("the NIfTI header", quote=False):
            header = Nifti2Header(block, check=False)
    else:
        raise malformed("the file does not start with a whole NIfTI header")
    with decoding("the NIfTI header", quote=False):
        shape, dtype = check_shape(header.get_data_shape()), header.get_data_dtype()
        slope, intercept = header.get_slope_inter()
        steps, affine = header["pixdim"][1:4].astype(np.float64), np.eye(4)
        if header["sform_code"]:
            affine = header.get_sform()
            steps = np.linalg.norm(affine[:3, :3], axis=0)
        elif header["qform_code"]:
            header["pixdim"][:4] = -1 if header["pixdim"][0] < 0 else 1, 1, 1, 1
            affine, steps = header.get_qform(), np.abs(steps)
        start = max(header.get_data_offset(), len(block) + 4)
    if dtype.kind not in "iuf":
        raise malformed("the voxels are not plain numbers")
    mm = _NIFTI_MILLIMETRES.get(int(header["xyzt_units"]) & 7, 1.0)
    T, notes = place(affine[:3, :3].T * RAS_TO_LPS, steps * mm, affine[:3, 3] * RAS_TO_LPS * mm, spacing)
    if not (header["sform_code"] or header["qform_code"]):
        notes += (
            "The file has no orientation, so its axes were taken to point right, anterior and superior.",
        )
    scale = slope or 1, intercept or 0
    return Volume(read_raster(source, shape, dtype, skip=start - len(block), scale=scale), T, notes)


def read_nrrd(source: Source, spacing: Spacing) -> Volume:
    import nrrd

    with decoding("the NRRD header", quote=False):
        header = nrrd.read_header(_nrrd_lines(source))
        sizes = header["sizes"].tolist()
        first = 1 if len(sizes) == 4 and sizes[0] == 1 else 0  # one channel may be listed as an axis
        shape, axes = check_shape(sizes[first:]), slice(first, first + 3)
        order = ">" if header.get("endian") == "big" else "<"
        dtype, encoding = _c_type(header["type"], order), _NRRD_ENCODINGS[header["encoding"].lower()]
        directions, steps = np.eye(3), header["spacings"][axes] if "spacings" in header else None
        if "space directions" in header:
            directions = np.array(header["space directions"][axes], np.float64)[:, :3]
            steps = np.linalg.norm(directions, axis=1)
        mm = _nrrd_millimetres(header.get("space units") or header.get("units", [])[axes])
        signs = np.array(_NRRD_SIGNS.get(header.get("space", "").lower(), (1, 1, 1)))
        origin = header.get("space origin", np.zeros(3))[:3] * signs * (mm or 1)
        T, notes = place(
            directions * signs, steps * mm if mm and steps is not None else None, origin, spacing
        )
    with source.data(header.get("data file") or header.get("datafile")) as data:
        for _ in zip(range(header.get("line skip", header.get("lineskip", 0))), data.stream, strict=False):
            pass
        skip = header.get("byte skip", header.get("byteskip", 0))
        return Volume(read_raster(data, shape, dtype, encoding, skip=skip), T, notes)


def _nrrd_lines(source: Source) -> list[str]:
    """The header, less the free `key:=value` pairs, which may repeat and hold anything."""
    lines = []
    while line := source.stream.readline(2**20).rstrip().decode("utf-8-sig", "replace"):
        if not re.match(r"[^:]*:=", line):
            lines.append(line)
    return lines


def _nrrd_millimetres(units: list[str]) -> float | None:
    """None for a unit that is no known length, such as pixels."""
    names = {
        re.sub("^[\xb5\u03bc]", "u", unit.lower()).replace("tre", "ter").rstrip("s") for unit in units[:3]
    }
    return _NRRD_MILLIMETRES.get("/".join(names))


def read_meta_image(source: Source, spacing: Spacing) -> Volume:
    fields: dict[str, str] = {}
    for _ in range(_MOST_META_LINES):
        line = source.stream.readline(2**16).decode("utf-8-sig", "replace")
        key, equals, value = line.partition("=")
        if not line:
            raise truncated("the MetaImage header has no ElementDataFile")
        if not (equals or fields or line.isspace()):
            raise malformed("the file does not start with a MetaImage header")
        fields[key.strip().lower()] = value.strip()
        if "elementdatafile" in fields:
            break

    def numbers(*keys: str, default: Any = None) -> Any:
        text = next((fields[key] for key in keys if key in fields), None)
        return default if text is None else np.array(text.replace(",", ".").split(), np.float64)

    def flag(*keys: str) -> bool:
        return any(fields.get(key, "")[:1].lower() in ("t", "1") for key in keys)

    with decoding("the MetaImage header", quote=False):
        sizes = [int(size) for size in fields["dimsize"].split()]
        channels = int(fields.get("elementnumberofchannels", 1))
        shape, rank = check_shape(sizes + [channels] * (channels > 1)), len(sizes)
        order = ">" if flag("binarydatabyteordermsb", "elementbyteordermsb") else "<"
        dtype = _c_type(fields["elementtype"].lower().removeprefix("met_").replace("_", " "), order)
        directions = numbers("transformmatrix", "rotation", "orientation", default=np.eye(rank))
        steps = numbers("elementspacing", "elementsize", default=np.full(3, np.nan))[:3]
        origin = numbers("offset", "position", "origin", default=np.zeros(3))[:3]
        T, notes = place(directions.reshape(rank, rank)[:3, :3], steps, origin, spacing)
        reference, skip = fields["elementdatafile"], int(fields.get("headersize", 0))
    is_text = "binarydata" in fields and not flag("binarydata")
    encoding: Encoding = "text" if is_text else "zlib" if flag("compresseddata") else "raw"
    is_local = reference.lower() == "local"
    with source.data(None if is_local else reference) as data:
        if skip > 0:  # counted from the start of the file
            data.stream.seek(skip)
        skip = -1 if skip < 0 and encoding == "raw" else 0
        return Volume(read_raster(data, shape, dtype, encoding, skip=skip), T, notes)


def _c_type(name: str, order: str) -> np.dtype[Any]:
    """From names such as "unsigned short", "ushort" and "uint16_t"."""
    if name in ("float", "double"):
        return np.dtype(order + name[0])
    bits = re.search(r"int(8|16|32|64)", name)
    size = int(bits[1]) // 8 if bits else next(n for word, n in _C_BYTES.items() if re.search(word, name))
    return np.dtype(f"{order}{'u' if name.startswith('u') else 'i'}{size}")


HEADED_READERS: dict[str, Callable[[Source, Spacing], Volume]] = {
    ".nii": read_nifti,
    ".nrrd": read_nrrd,
    ".nhdr": read_nrrd,
    ".mha": read_meta_image,
    ".mhd": read_meta_image,
}
