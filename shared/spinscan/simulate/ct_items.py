"""Everyday items, and random ones with near twins."""

import numpy as np
from numpy.random import Generator

from spinscan.geometry.transforms import random_rotations, rigid, rotation_about
from spinscan.simulate.ct_solids import AIR, ALUMINIUM, PLASTIC, STEEL, Material, Solid, bar, block, paint


def wrench() -> list[Solid]:
    """A steel combination wrench, 170 mm long."""
    jaw, ring = rotation_about((0, 0, 1), 0.26), np.array([0.26, 0, 0.97])
    return [
        block((0, 0, 0), (125, 14, 4.5), STEEL, 1.5),
        bar((68, 0, -3.2), (68, 0, 3.2), 17, STEEL, 1),
        block((78, 2.7, 0), (30, 15, 10), AIR, 3, jaw),
        bar((-72, 0, 2) - 4.5 * ring, (-72, 0, 2) + 4.5 * ring, 12.5, STEEL, 1),
        bar((-72, 0, 2) - 9 * ring, (-72, 0, 2) + 9 * ring, 8.2, AIR),
    ]


def drill_housing() -> list[Solid]:
    """The empty plastic shell of a cordless drill, with 2.5 mm walls, ribs and screw bosses."""
    outer = [
        bar((-65, 0, 55), (45, 0, 55), 26, PLASTIC, 10),
        bar((30, 0, 55), (72, 0, 55), 19, PLASTIC, 3),
        block((-28, 0, -8), (40, 32, 105), PLASTIC, 12, rotation_about((0, 1, 0), 0.22)),
        block((-26, 0, -66), (72, 50, 24), PLASTIC, 6),
    ]
    ribs = [bar((x - 1, 0, 55), (x + 1, 0, 55), 25, PLASTIC) for x in (-40, 12)]
    openings = [
        bar((-45, 0, 55), (80, 0, 55), 14, AIR),
        block((-2, 0, 16), (16, 14, 20), AIR),
        block((-26, 0, -77), (52, 34, 10), AIR),
        *(block((x, 0, 60), (3, 60, 18), AIR) for x in (-32, -25, -18)),
    ]
    places = ((-54, 40, 14), (30, 73, 13), (-32, 12, 15), (-26, -36, 15), (-52, -64, 24), (0, -64, 24))
    bosses = [bar((x, -y, z), (x, y, z), 4, PLASTIC) for x, z, y in places]
    return [*outer, *(solid.inside(2.5) for solid in outer), *ribs, *openings, *bosses]


def _material(rng: Generator) -> Material:
    return ALUMINIUM if rng.random() < 0.2 else Material(rng.uniform(0.5, 1.6))


def _random_solid(rng: Generator, centre: np.ndarray, size: np.ndarray, material: Material) -> Solid:
    turn = random_rotations(rng, 1)[0] if rng.random() < 0.4 else np.eye(3)[rng.permutation(3)]
    half, cylinder = np.maximum(size / 2, 1.2), rng.random() < 0.45
    if cylinder:
        half[0] = half[1]
    return Solid(rigid(turn, centre), half, material, rng.uniform(0, 1) ** 2 * half.min(), cylinder)


def _cluster(rng: Generator, size: float, material: Material, count: int, least: float) -> list[Solid]:
    """Solids that each grow out of an earlier one."""
    solids = [_random_solid(rng, np.zeros(3), size * rng.uniform(least, 0.65, 3), material)]
    for _ in range(count - 1):
        pose, half = solids[rng.integers(min(len(solids), 2))][:2]
        centre = pose[:3, :3] @ (half * rng.uniform(-1, 1, 3)) + pose[:3, 3]
        solids.append(_random_solid(rng, centre, size * rng.uniform(least / 2, 0.45, 3), material))
    return solids


def _tool(rng: Generator, size: float) -> list[Solid]:
    metal, thickness = (STEEL if rng.random() < 0.7 else ALUMINIUM), rng.uniform(2.5, 8)
    solids = [block((0, 0, 0), (0.8 * size, rng.uniform(0.05, 0.14) * size, thickness), metal, 1)]
    for x in (0.38, -0.38, rng.uniform(-0.3, 0.3))[: rng.integers(1, 4)]:
        centre = size * np.array([x, rng.normal(0, 0.03), rng.normal(0, 0.01)])
        shape = np.array([*(size * rng.uniform(0.1, 0.28, 2)), thickness * rng.uniform(1, 2.5)])
        head = _random_solid(rng, centre, shape, metal if rng.random() < 0.8 else PLASTIC)
        solids += [head, head._replace(half=head.half * (0.55, 0.55, 2), material=AIR)][: rng.integers(1, 3)]
    return solids


def _twigs(rng: Generator, size: float) -> list[Solid]:
    material, tips, solids = _material(rng), [np.zeros(3)], []
    for number in range(rng.integers(8, 30)):
        start = tips[rng.integers(len(tips))]
        tips.append(np.clip(start + rng.normal(0, size / 7, 3), -size / 2.8, size / 2.8))
        solids.append(bar(start, tips[-1] + 0.1, max(rng.uniform(1, 5) - number / 8, 1.1), material))
    return solids


def random_item(rng: Generator, size: float) -> list[Solid]:
    """A tool, a wire frame, a casting or a housing with parts inside, about `size` mm across."""
    kind, material = rng.random(), _material(rng)
    if kind < 0.2:
        return _tool(rng, size)
    if kind < 0.32:
        return _twigs(rng, size)
    solids = _cluster(rng, size, material, int(rng.integers(2, 6)), 0.2 if kind > 0.6 else 0.08)
    if kind > 0.6:
        wall, filling = rng.uniform(1.5, 5), AIR if rng.random() < 0.7 else Material(rng.uniform(0.3, 1))
        solids += [solid.inside(wall, filling) for solid in solids]
    for _ in range(rng.integers(0, 6)):
        insert = (AIR, material, _material(rng), STEEL)[rng.choice(4, p=(0.35, 0.35, 0.2, 0.1))]
        shape = size * rng.uniform(0.03, 0.12 if insert == STEEL else 0.25, 3)
        solids.append(_random_solid(rng, rng.normal(0, 0.13 * size, 3), shape, insert))
    return solids


def steel_oddment(rng: Generator) -> list[Solid]:
    """A padlock, a battery or a buckle: what casts the streaks."""
    return _cluster(rng, rng.uniform(40, 75), STEEL, int(rng.integers(1, 4)), 0.2)


def near_twin(rng: Generator, solids: list[Solid]) -> list[Solid]:
    """The mirror image of a thing, a shortened one, another size, or another make."""
    kind = rng.random()
    if kind < 0.15:
        return [one._replace(T_item_solid=np.diag([-1, 1, 1, 1]) @ one.T_item_solid) for one in solids]
    if kind < 0.35:
        points, turn = paint(solids).points, random_rotations(rng, 1)[0]
        end = np.quantile(points @ turn[:, 0], rng.uniform(0.7, 0.88))
        return [*solids, block(turn[:, 0] * (end + 100), (200, 500, 500), AIR, turn=turn)]
    if kind < 0.65:
        scale = (1 + rng.uniform(0.08, 0.2)) ** rng.choice([-1, 1])
        return [
            one._replace(
                T_item_solid=rigid(one.T_item_solid[:3, :3], one.T_item_solid[:3, 3] * scale),
                half=one.half * scale,
                rounding=one.rounding * scale,
            )
            for one in solids
        ]
    # A wall's outside and inside share a pose, and so change together.
    seeds, amount, changed = dict[bytes, int](), rng.uniform(0.1, 0.3), []
    for one in solids:
        own = np.random.default_rng(seeds.setdefault(one.T_item_solid.tobytes(), int(rng.integers(1 << 30))))
        reach = amount * float(np.median(solids[0].half) + 5)
        motion = rigid(rotation_about(own.normal(size=3), own.normal(0, amount)), own.normal(0, reach, 3))
        growth = np.minimum(own.normal(0, reach, 3), one.half) * (one.half > 6)
        half = np.maximum(one.half + growth, np.minimum(one.half, 3))
        changed.append(one._replace(T_item_solid=one.T_item_solid @ motion, half=half))
    return changed
