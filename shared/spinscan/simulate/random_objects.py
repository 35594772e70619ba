"""Endless made-up objects of several families, and near twins of them, about one unit across."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from spinscan.formats.types import Mesh
from spinscan.geometry.kernel import Doubles
from spinscan.geometry.meshes import merge, moved, scaled
from spinscan.geometry.transforms import random_rotations, rigid
from spinscan.simulate.objects import toothed_wheel, wheels
from spinscan.simulate.shapes import arc, box, diameter, ellipsoid, lathe, prism, rod, sheet, tube

Parts = list[Mesh]


def _spot(rng: Generator, parts: Parts) -> Doubles:
    """A point on the surface of one of the parts, the first most often."""
    part = parts[min(rng.geometric(0.6), len(parts)) - 1]
    corners = part.vertices[part.triangles]
    areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
    point: Doubles = rng.dirichlet((1, 1, 1)) @ corners[rng.choice(len(areas), p=areas / areas.sum())]
    return point


def _fitting(rng: Generator, at: Doubles, size: float) -> Mesh:
    half = size * rng.uniform(0.45, 1, 3)
    if rng.random() < 0.5:
        return box(at - half, at + half)
    along = np.eye(3)[rng.integers(3)] * half[0] * rng.uniform(0.8, 2)
    return rod(
        at - along, at + along, half[1], bore=half[1] * rng.choice([0, 0.6]), sides=rng.choice([6, 20, 20])
    )


def warped(rng: Generator, mesh: Mesh, amount: float, wavelength: float) -> Mesh:
    """The mesh bent by a few smooth waves."""
    phases = mesh.vertices @ rng.normal(size=(3, 5)) * (np.pi / wavelength) + rng.uniform(0, 2 * np.pi, 5)
    return Mesh(mesh.vertices + np.sin(phases) @ rng.normal(size=(5, 3)) * amount / 1.6, mesh.triangles)


def figurine(rng: Generator) -> Parts:
    parts = [ellipsoid((0, 0, 0), rng.uniform(0.16, 0.42, 3), rng.uniform(0.9, 1.7))]
    for _ in range(rng.integers(2, 8)):
        at = _spot(rng, parts)
        if rng.random() < 0.55:
            lump = ellipsoid(
                (0, 0, 0), rng.uniform(0.08, 0.24) * rng.uniform(0.6, 1.2, 3), rng.uniform(0.9, 1.6)
            )
            parts.append(moved(lump, rigid(random_rotations(rng, 1)[0], at * rng.uniform(0.8, 1.2))))
        else:
            along = np.linspace(0, 1, 7)[:, None]
            heading = at / np.linalg.norm(at) + rng.normal(0, 0.4, 3)
            path = 0.7 * at + rng.uniform(0.2, 0.5) * (along * heading + along**2 * rng.normal(0, 0.4, 3))
            parts.append(tube(path, rng.uniform(0.04, 0.13) * np.linspace(1, rng.uniform(0.3, 1), 7)))
    seed, amount = rng.integers(1 << 30), rng.uniform(0, 0.03)
    return [warped(np.random.default_rng(seed), part, amount, 0.5) for part in parts]


def machined(rng: Generator) -> Parts:
    half = rng.uniform(0.07, 0.4, 3)
    parts = [_fitting(rng, np.zeros(3), 0.35) if rng.random() < 0.4 else box(-half, half)]
    if rng.random() < 0.3:  # folded from plate: brackets, channels and trays
        half, wall = half + 0.1, rng.uniform(0.02, 0.09)
        sides = [
            (2, -1),
            *((side // 2, side % 2 * 2 - 1) for side in rng.permutation(4)[: rng.integers(1, 5)]),
        ]
        middles = [sign * half[axis] * np.eye(3)[axis] for axis, sign in sides]
        parts = [box(at - np.where(at, wall / 2, half), at + np.where(at, wall / 2, half)) for at in middles]
    for _ in range(rng.integers(1, 6)):
        parts.append(_fitting(rng, _spot(rng, parts), rng.uniform(0.08, 0.24)))
    return parts


def turned(rng: Generator) -> Parts:
    """Bottles, cups, bowls and shafts, some with a handle."""
    count = rng.integers(2, 6)
    heights = np.sort(np.append(rng.uniform(0, 1, count - 2), (0, 1))) * rng.uniform(0.3, 1.1)
    radii = np.clip(rng.uniform(0.15, 0.4) + rng.normal(0, 0.09, count), 0.06, None)
    wall = np.column_stack([radii, heights])
    inner = (wall * (0.92, 0.96) + (0, 0.04 * heights[-1]))[::-1] if rng.random() < 0.45 else wall[-1:]
    parts = [lathe([(0, 0), *wall, *inner, (0, inner[-1, 1])])]
    if rng.random() < 0.45:
        middle = heights[-1] / 2
        parts.append(tube(arc((np.interp(middle, heights, radii), 0, middle), 0.7 * middle, -100, 100), 0.04))
    if rng.random() < 0.25:
        parts.append(_fitting(rng, _spot(rng, parts), 0.15))
    return parts


def slender(rng: Generator) -> Parts:
    """Flat plates, bent sheets, gears and pipes."""
    kind, thickness = rng.integers(4), rng.uniform(0.01, 0.09)
    if kind == 0:
        angle = np.linspace(0, 2 * np.pi, rng.integers(5, 12), endpoint=False)
        outline = np.column_stack([np.cos(angle), np.sin(angle)]) * rng.uniform(0.2, 0.55, (len(angle), 1))
        parts = [prism(outline * (1, rng.uniform(0.4, 1)), 0, thickness)]
    elif kind == 1:
        x, y = np.meshgrid(np.linspace(-0.4, 0.4, 16), np.linspace(-1, 1, 12) * rng.uniform(0.15, 0.4))
        parts = [warped(rng, sheet(np.stack([x, y, 0 * x], axis=-1)), rng.uniform(0.04, 0.1), 0.7)]
    elif kind == 2:
        parts = [toothed_wheel(int(rng.integers(3, 14)), 0.5, rng.uniform(0.08, 0.25), 2 * thickness + 0.04)]
    else:
        along = np.linspace(-1, 1, 16)[:, None]
        path = along * (0.45, 0, 0) + np.sin(along * rng.uniform(1, 3.5, 3) + rng.uniform(0, 6, 3)) * (
            0,
            0.2,
            0.1,
        )
        parts = [tube(path, thickness / 2 + 0.035)]
    return parts + [_fitting(rng, _spot(rng, parts), rng.uniform(0.06, 0.14)) for _ in range(rng.integers(3))]


def wheeled(rng: Generator) -> Parts:
    half, width, waist, radius = (
        rng.uniform(2, 3.6),
        rng.uniform(1.7, 2.6),
        rng.uniform(0.9, 1.5),
        rng.uniform(0.3, 0.6),
    )
    nose = half - rng.uniform(0, 1.6)
    back, roof = rng.uniform(-half, nose - 1.5), waist + rng.uniform(0.5, 1.4)
    cabin = [
        (back, waist),
        (nose, waist),
        (nose - rng.uniform(0, 0.8), roof),
        (back + rng.uniform(0, 0.6), roof),
    ]
    parts = [
        box((-half, -width / 2, 0.8 * radius), (half, width / 2, waist)),
        prism(cabin, -0.47 * width, 0.47 * width, axis=1),
        merge(wheels((-0.62 * half, 0.65 * half), width, radius)),
    ]
    if back > 1.2 - half and rng.random() < 0.7:
        parts.append(box((-half, -width / 2, waist), (back - 0.2, width / 2, waist + rng.uniform(0.3, 2))))
    for _ in range(rng.integers(3)):
        parts.append(_fitting(rng, _spot(rng, [parts[1]]) * (1, 0.5, 1), rng.uniform(0.3, 0.7)))
    return parts


def plain(rng: Generator) -> Parts:
    """Boxes, cans and balls: the usual clutter."""
    half, kind = rng.uniform(0.08, 0.45, 3), rng.random()
    if kind < 0.5:
        return [box(-half, half)]
    if kind < 0.8:
        return [rod((0, 0, 0), (0, 0, 2 * half[0]), half[1], sides=32)]
    return [
        ellipsoid((0, 0, 0), half / 2 + 0.15 if kind < 0.95 else (0.4, 0.4, 0.4), rng.choice([1.0, 1.0, 2.0]))
    ]


def shed(rng: Generator) -> Parts:
    """The size of a vehicle, with a flat, leaning or gabled roof."""
    half, eaves, length = rng.uniform(1.1, 1.9), rng.uniform(1.6, 3.0), rng.uniform(1.8, 3.6)
    ridge = (rng.choice([0, 0, 0.95 * half]), eaves + rng.choice([0, rng.uniform(0.2, 1)]))
    return [prism([(-half, 0), (half, 0), (half, eaves), ridge, (-half, eaves)], -length, length, axis=1)]


FAMILIES: dict[Callable[[Generator], Parts], float] = {
    figurine: 0.34, machined: 0.2, turned: 0.13, slender: 0.13, wheeled: 0.15, plain: 0.05
}  # fmt: skip


def random_parts(rng: Generator, family: Callable[[Generator], Parts] | None = None) -> Parts:
    """The parts of an object whose diameter is one."""
    parts = (family or list(FAMILIES)[rng.choice(len(FAMILIES), p=list(FAMILIES.values()))])(rng)
    size = diameter(merge(parts))
    return [scaled(part, 1 / size) for part in parts]


def twin_of(rng: Generator, parts: Parts) -> Parts:
    """The same object with one part more, or stretched along one axis."""
    if rng.random() < 0.25:
        longest = np.ptp(merge(parts).vertices, axis=0).argmax()
        return [scaled(part, 1 + np.eye(3)[longest] * rng.uniform(0.12, 0.3)) for part in parts]
    # On an outermost point, so that the new part shows.
    spots = np.array([_spot(rng, parts[k:]) for k in rng.integers(len(parts), size=24)])
    outward = rng.normal((0, 0, 1))
    spot = spots[(spots @ outward).argmax()]
    if rng.random() < 0.3:
        tip = spot + rng.uniform(0.15, 0.4) * outward / np.linalg.norm(outward)
        return [*parts, rod(spot, tip, rng.uniform(0.03, 0.06), sides=rng.choice([4, 12]))]
    return [*parts, _fitting(rng, spot, rng.uniform(0.08, 0.14))]
