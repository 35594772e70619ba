"""A library's models, rigid or articulated, as a search takes them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from spinscan.formats.types import Articulated, Mesh, PointCloud
from spinscan.geometry.kernel import source_hash
from spinscan.schemas.units import Unit
from spinscan.surface.assembly import Assembly, build_assembly
from spinscan.surface.stack import Stack, build_stack

MODEL_VERSION = source_hash(__name__)
"""Changes with any code that shapes a stack."""


@dataclass(frozen=True)
class LibraryModel:
    name: str
    stack: Stack | Assembly
    units: Unit | None = None

    @property
    def rigid_parts(self) -> list[Stack]:
        """What spin images are matched against."""
        return [self.stack] if isinstance(self.stack, Stack) else list(self.stack.anchors.values())


def build_model(surface: Mesh | PointCloud | Articulated) -> Stack | Assembly:
    if not isinstance(surface, Articulated):
        return build_stack(surface)
    return build_assembly(surface) if surface.joints else build_stack(surface.links[surface.root])


def model_from_arrays(arrays: Mapping[str, NDArray[Any]]) -> Stack | Assembly:
    return Assembly.from_arrays(arrays) if "assembly" in arrays else Stack.from_arrays(arrays)
