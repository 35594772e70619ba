"""An articulated model's stack: its large links to search for, and every link's surface to fit."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spinscan.formats.types import Articulated, Joint, Mesh
from spinscan.geometry.closest import Surface, build_surface
from spinscan.geometry.kinematics import posed_mesh
from spinscan.schemas.problems import InputError
from spinscan.surface.stack import Stack, build_stack, choose_step, sample_surface

_ANCHORS = 2
_MOST_LINKS = 32
_UNFOLDED = 1.4
"""How much larger than at rest a model is taken to get."""


@dataclass(frozen=True)
class Assembly:
    """All at the one `step`. `surfaces` are in steps, in each link's frame; a speck of a link has none."""

    model: Articulated
    step: float
    diameter: float
    anchors: dict[str, Stack]
    surfaces: dict[str, Surface]

    @property
    def span(self) -> float:
        return _UNFOLDED * self.diameter / self.step

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        model = self.model
        outline = {"root": model.root, "links": list(model.links), "joints": list(map(asdict, model.joints))}
        text = json.dumps(outline | {"step": self.step, "diameter": self.diameter}, default=np.ndarray.tolist)
        arrays: dict[str, NDArray[Any]] = {"assembly": np.frombuffer(text.encode(), np.uint8)}
        for index, (name, mesh) in enumerate(model.links.items()):
            parts = {
                "mesh": {"vertices": mesh.vertices, "triangles": mesh.triangles},
                "surface": self.surfaces[name]._asdict() if name in self.surfaces else {},
                "anchor": self.anchors[name].to_arrays() if name in self.anchors else {},
            }
            arrays |= {
                f"{index}/{kind}/{key}": array for kind, part in parts.items() for key, array in part.items()
            }
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "Assembly":
        outline = json.loads(arrays["assembly"].tobytes())

        def by_link(kind: str) -> dict[str, dict[str, Any]]:
            found: dict[str, dict[str, Any]] = {}
            for key, array in arrays.items():
                if f"/{kind}/" in key:
                    index, _, field = key.split("/")
                    found.setdefault(outline["links"][int(index)], {})[field] = np.asarray(array)
            return found

        joints = (
            Joint(**j | {"origin": np.array(j["origin"]), "axis": np.array(j["axis"])})
            for j in outline["joints"]
        )
        model = Articulated(
            {name: Mesh(**part) for name, part in by_link("mesh").items()}, tuple(joints), outline["root"]
        )
        anchors = {name: Stack.from_arrays(part) for name, part in by_link("anchor").items()}
        surfaces = {name: Surface(**part) for name, part in by_link("surface").items()}
        return cls(model, outline["step"], outline["diameter"], anchors, surfaces)


def build_assembly(model: Articulated) -> Assembly:
    if len(model.links) > _MOST_LINKS:
        raise InputError(
            "too-many-links",
            f"The model has {len(model.links)} links, and may have {_MOST_LINKS}. Fix the minor joints.",
        )
    meshes = {name: mesh for name, mesh in model.links.items() if len(mesh.triangles)}
    whole, surfaces = build_stack(posed_mesh(model, {})), {}
    # Each part must be recognised by itself, so the step suits half of the whole.
    step = choose_step(float(whole.patches.areas.sum()) * whole.step**2 / 2, 0.8 * whole.diameter)
    for name, mesh in meshes.items():
        with suppress(InputError):
            points, normals, _, centre, *_ = sample_surface(mesh, step)
            surfaces[name] = build_surface(points + (centre / step).astype(np.float32), normals)
    largest = sorted(surfaces, key=lambda name: -len(surfaces[name].points))[:_ANCHORS]
    if not largest:
        raise InputError("no-surface", "No link is large enough to recognise. Make the minor joints fixed.")
    return Assembly(
        model, step, whole.diameter, {name: build_stack(meshes[name], step) for name in largest}, surfaces
    )
