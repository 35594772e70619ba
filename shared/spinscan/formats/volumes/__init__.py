"""CT volumes, in LPS millimetres whatever the format."""

from spinscan.formats.volumes.read import read_volume

__all__ = ["read_volume"]
