"""LAS and LAZ, through laspy, a chunk at a time."""

import io
import struct
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import laspy
import numpy as np

from spinscan.formats.clean import drop, drop_note, drop_zero_pile
from spinscan.formats.crs import Frame, frame_of
from spinscan.formats.errors import check_limit, decoding, degrees, malformed, refuse_surplus, truncated
from spinscan.formats.types import PointCloud

_GROUND, _LOW_NOISE, _HIGH_NOISE = 2, 7, 18
_HEADER_BYTES, _RECORD_BYTES, _EXTENDED_RECORD_BYTES = 375, 54, 60  # the records' before their content
_CHUNK_OF_WHOLE = 400_000  # LAZ is packed, and unpacked in parallel, 50,000 points at a time
_FIELDS = laspy.DecompressionSelection.base().decompress_z().decompress_classification().decompress_flags()


class LasFile:
    """Reads the header at once. `dropped` and `held_bounds` are complete when `chunks` is exhausted."""

    def __init__(self, stream: BinaryIO) -> None:
        with decoding("the LAS data"):
            _check_records(stream)
            self._reader = laspy.open(
                stream, closefd=False, read_evlrs=False, decompression_selection=_FIELDS
            )
            header = self._reader.header
            check_limit("streamed_points", header.point_count)
            _check_length(header, stream)
            if _is_unchunked(header):
                stream.seek(0)
                self._reader = laspy.open(stream, closefd=False, laz_backend=laspy.LazBackend.Laszip)
            header.read_evlrs(stream)
        reach = np.abs(header.scales) * 2**31 + np.abs(header.offsets)
        if not (np.isfinite(reach).all() and header.scales.all()):
            raise malformed("the LAS header has no usable scale and offset")
        self.count: int = header.point_count
        self.frame = _frame_of(header)
        self.bounds = np.array([header.mins, header.maxs]) * [1, 1, self.frame.height_factor]
        self.held_bounds = np.array([[np.inf] * 3, [-np.inf] * 3])
        self.dropped: Counter[str] = Counter()

    @property
    def notes(self) -> tuple[str, ...]:
        return (
            *self.frame.notes,
            *(drop_note(why, count, self.count) for why, count in self.dropped.items()),
        )

    def refuse_degrees(self) -> None:
        if self.frame.in_degrees:
            raise degrees()

    def chunks(self, size: int) -> Iterator[PointCloud]:
        """The points that are surface, in one unit. Can be read once."""
        for _ in range(0, self.count, size):
            yield self._next_chunk(size)

    def _next_chunk(self, size: int) -> PointCloud:
        with decoding("the LAS data"):
            record = self._reader.read_points(size)
        points = np.empty((len(record), 3))
        for axis, values in enumerate((record.x, record.y, record.z)):
            column, held = np.asarray(values), self.held_bounds[:, axis]
            held[:] = column.min(initial=held[0]), column.max(initial=held[1])
            points[:, axis] = column
        if self.frame.height_factor != 1:
            points[:, 2] *= self.frame.height_factor
        classes = np.array(record.classification)
        noise = (classes == _LOW_NOISE) | (classes == _HIGH_NOISE)
        withheld = np.asarray(record.withheld, bool)
        ground = (classes == _GROUND) & ~withheld
        cloud = PointCloud(
            points, units=self.frame.units, ground=ground if ground.any() else None, crs=self.frame.crs
        )
        cloud = drop_zero_pile(drop(drop(cloud, noise, "noise"), withheld[~noise], "withheld"))
        self.dropped.update(cloud.dropped)
        return cloud


def read_las(path: Path) -> PointCloud:
    with path.open("rb") as stream:
        file = LasFile(stream)
        file.refuse_degrees()
        check_limit("points", file.count)
        points, ground, end = np.empty((file.count, 3)), np.zeros(file.count, bool), 0
        for chunk in file.chunks(_CHUNK_OF_WHOLE):
            start, end = end, end + len(chunk.points)
            points[start:end] = chunk.points
            if chunk.ground is not None:
                ground[start:end] = chunk.ground
    return PointCloud(
        points[:end],
        units=file.frame.units,
        notes=file.notes,
        dropped=dict(file.dropped),
        ground=ground[:end] if ground.any() else None,
        crs=file.frame.crs,
    )


def _frame_of(header: laspy.LasHeader) -> Frame:
    keys = {key.id: key.value_offset for vlr in header.vlrs.get("GeoKeyDirectoryVlr") for key in vlr.geo_keys}
    records = [*header.vlrs, *(header.evlrs or [])]
    has_wkt = any(isinstance(vlr, laspy.vlrs.known.WktCoordinateSystemVlr) and vlr.string for vlr in records)
    reach = np.abs([header.mins[:2], header.maxs[:2]]).max()
    return frame_of(header.parse_crs, keys, reach, has_wkt=has_wkt)


def _is_unchunked(header: laspy.LasHeader) -> bool:
    """The first LAZ files have no chunk table, and lazrs cannot read them."""
    return any(vlr.record_data[:2] == b"\1\0" for vlr in header.vlrs.get("LasZipVlr"))


def _check_records(stream: BinaryIO) -> None:
    """laspy makes as many records, and as long, as the header says, whether the file holds them or not."""
    head, size = stream.read(_HEADER_BYTES), stream.seek(0, io.SEEK_END)
    if head.startswith(b"LASF"):
        start, count = struct.unpack_from("<II", head, 96)
        if max(start, count * _RECORD_BYTES) > size:
            raise truncated(f"its header declares more records than {size:,} bytes hold")
        end, count = struct.unpack_from("<QI", head, 235) if head[25] >= 4 else (0, 0)
        for _ in range(count):
            stream.seek(min(end, size) + 20)
            end += _EXTENDED_RECORD_BYTES + int.from_bytes(stream.read(8), "little")
            if end > size:
                raise truncated(f"the records after its points run past its {size:,} bytes")
    stream.seek(0)


def _check_length(header: laspy.LasHeader, stream: BinaryIO) -> None:
    """laspy would return the points that are there, and say nothing of the rest."""
    if _is_unchunked(header):
        return  # its length shows only in decoding it
    start, size = header.offset_to_point_data, stream.seek(0, io.SEEK_END)
    if header.are_points_compressed:
        stream.seek(start)
        # A LAZ body starts with the place of its chunk table, which follows the points.
        table = int.from_bytes(stream.read(8), "little", signed=True)
        end = max(table, start) + 8
        if start < table <= size - 8:
            stream.seek(table + 4)
            chunks = int.from_bytes(stream.read(4), "little")
            chunk_size = int.from_bytes(header.vlrs.get("LasZipVlr")[0].record_data[12:16], "little")
            if chunks > size or header.point_count > chunks * chunk_size:
                raise truncated(f"it declares {header.point_count:,} points, and its chunks hold fewer")
    else:
        end = start + header.point_count * header.point_format.size
    if size < end:
        raise truncated(f"it declares {header.point_count:,} points and ends after {size:,} bytes")
    trailer = header.number_of_evlrs or header.start_of_waveform_data_packet_record
    if not header.are_points_compressed and not trailer and size >= end + header.point_format.size:
        stream.seek(end)
        refuse_surplus(stream.read(4096))
    stream.seek(start)
