"""How large a file's content may be."""

from pydantic import BaseModel, Field


class FileLimits(BaseModel):
    """A file that declares or holds more is refused with `too-large`."""

    points: int = Field(default=500_000_000, description="Of a cloud that is read whole.")
    streamed_points: int = Field(
        default=20_000_000_000, description="Of a LAS or LAZ file in `detect` and `inspect`."
    )
    triangles: int = Field(default=100_000_000, description="Of a mesh, with its instances placed.")
    voxels: int = Field(default=2**31, description="Of a CT volume.")
    pixels: int = Field(default=2**30, description="Of an image or an elevation model.")
    unpacked_bytes: int = Field(default=16 * 2**30, description="Of a gzipped file, or all files in a zip.")


class Limits(FileLimits):
    upload_bytes: int = Field(description="Of one upload.", examples=[8 * 2**30])


FILE_LIMITS = FileLimits()
