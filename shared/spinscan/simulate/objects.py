"""Everyday objects, in metres, standing on z = 0: machine parts, and vehicles that face along x."""

from dataclasses import replace

import numpy as np

from spinscan.formats.types import Articulated, Joint, Mesh
from spinscan.geometry.kinematics import posed_mesh
from spinscan.geometry.meshes import merge, scaled
from spinscan.geometry.transforms import rigid
from spinscan.simulate.shapes import arc, box, ellipsoid, lathe, prism, rod, tube


def toothed_wheel(teeth: int, radius: float, depth: float, thickness: float) -> Mesh:
    angle = (np.arange(teeth)[:, None] + [0, 0.15, 0.45, 0.6]).ravel() * 2 * np.pi / teeth
    reach = np.tile([radius - depth, radius, radius, radius - depth], teeth)
    return prism(np.column_stack([reach * np.cos(angle), reach * np.sin(angle)]), 0, thickness)


def machine_parts() -> dict[str, Mesh]:
    in_mm = {
        "bracket": [
            box((0, 0, 0), (120, 80, 10)),
            box((0, 0, 0), (10, 80, 90)),
            prism([(10, 10), (70, 10), (10, 70)], 15, 25, axis=1),
            rod((95, 52, 10), (95, 52, 32), 16, bore=8),
        ],
        "gear": [toothed_wheel(9, 70, 18, 22), rod((0, 0, 22), (0, 0, 50), 26, bore=12)],
        "pipe-elbow": [
            rod((0, 0, 0), (0, 0, 12), 45, bore=18),
            tube(np.vstack([[0, 0, 6], arc((55, 0, 35), 55, 180, 90), [110, 0, 90]]), 24),
            rod((105, 0, 90), (125, 0, 90), 32, bore=18),
        ],
        "bearing-block": [
            box((-80, -25, 0), (80, 25, 16)),
            rod((0, -20, 52), (0, 20, 52), 44, bore=24),
            prism([(-55, 16), (55, 16), (30, 28), (-30, 28)], -20, 20, axis=1),
            rod((0, 0, 90), (0, 0, 112), 8),
        ],
        "valve": [
            rod((-70, 0, 35), (70, 0, 35), 22, bore=14),
            *(rod((x, 0, 35), (x + 14, 0, 35), 35, bore=14, sides=6) for x in (-74, 60)),
            ellipsoid((0, 0, 35), (38, 35, 35)),
            rod((0, 0, 60), (0, 0, 100), 10),
            box((-12, -12, 96), (85, 12, 106)),
        ],
        "funnel": [
            lathe([(62, 0), (62, 14), (14, 75), (9, 125), (6, 125), (11, 73), (59, 13), (59, 0), (62, 0)], 48)
        ],
    }
    return {name: replace(scaled(merge(parts), 0.001), units="m") for name, parts in in_mm.items()}


def wheels(axles: tuple[float, ...], width: float, radius: float) -> list[Mesh]:
    sides = (-width / 2 - 0.02, width / 2 - 0.28)
    return [rod((x, y, radius), (x, y + 0.3, radius), radius, sides=14) for x in axles for y in sides]


def _body(profile: list[tuple[float, float]], width: float) -> Mesh:
    return prism(profile, -width / 2, width / 2, axis=1)


def _block(back: float, front: float, width: float, low: float, high: float) -> Mesh:
    return box((back, -width / 2, low), (front, width / 2, high))


def excavator() -> Articulated:
    """A tracked excavator with a dozer blade. Its house turns, and its boom and stick lift."""
    track = [(-1.6, 0), (1.6, 0), (1.95, 0.4), (1.7, 0.8), (-1.7, 0.8), (-1.95, 0.4)]
    links = {
        "tracks": [
            *(prism(track, y, y + 0.55, axis=1) for y in (-1.25, 0.7)),
            rod((0, 0, 0.4), (0, 0, 1), 0.8),
            _block(0, 2.4, 0.8, 0.3, 0.5),
            _block(2.4, 2.7, 2.5, 0.05, 0.65),
        ],
        "house": [_block(-2.0, 1.0, 2.3, 0, 0.95), box((-0.2, 0.2, 0.95), (1.1, 1.15, 1.85))],
        "boom": [_body([(-0.25, 0.05), (0.25, -0.05), (1.75, 2.25), (1.25, 2.65)], 0.5)],
        "stick": [
            _body([(-0.25, 0.3), (0.05, -0.3), (1.55, -2.3), (1.75, -2.1)], 0.4),
            _body([(0.85, -3.0), (1.65, -3.2), (1.95, -2.6), (1.65, -2.1)], 1.0),
        ],
    }
    up, lift = np.array([0.0, 0, 1]), np.array([0.0, -1, 0])
    joints = (
        Joint("slew", "revolute", "tracks", "house", rigid(shift=(0, 0, 0.95)), up, -np.pi, np.pi),
        Joint("boom", "revolute", "house", "boom", rigid(shift=(0.85, -0.3, 0.3)), lift, -0.1, 0.5),
        Joint("stick", "revolute", "boom", "stick", rigid(shift=(1.5, 0, 2.35)), lift, 0.0, 0.8),
    )
    return Articulated({name: merge(parts) for name, parts in links.items()}, joints, "tracks")


def vehicles() -> dict[str, Mesh]:
    """Ten vehicles. Van and ambulance, pickup and tow truck, and the two lorries are near twins."""
    van = [
        _body([(-2.8, 0.35), (2.8, 0.35), (2.8, 1.1), (2.0, 1.35), (1.3, 2.3), (-2.8, 2.3)], 2.0),
        *wheels((-1.7, 1.9), 2.0, 0.38),
    ]
    pickup = [
        _block(-2.7, 2.7, 1.9, 0.4, 0.8),
        _body([(-0.5, 0.8), (2.7, 0.8), (2.6, 1.15), (1.5, 1.25), (0.9, 1.85), (-0.4, 1.85)], 1.9),
        *(box((-2.7, y, 0.8), (-0.5, y + 0.12, 1.25)) for y in (-0.95, 0.83)),
        _block(-2.7, -2.58, 1.9, 0.8, 1.25),
        *wheels((-1.6, 1.8), 1.9, 0.42),
    ]
    lorry = [
        _block(-3.5, 3.3, 1.2, 0.55, 1.0),
        _body([(1.7, 0.6), (3.5, 0.6), (3.5, 1.7), (3.15, 2.6), (1.7, 2.6)], 2.3),
        *wheels((-2.5, -1.4, 2.5), 2.3, 0.5),
    ]
    cargo = _block(-3.5, 1.4, 2.4, 1.0, 3.2)
    parts = {
        "van": van,
        "ambulance": [*van, _block(0.6, 1.1, 1.5, 2.3, 2.6), _block(-2.0, -0.9, 0.9, 2.3, 2.65)],
        "pickup": pickup,
        "tow-truck": [
            *pickup,
            prism([(-1.2, 0.8), (-0.7, 0.8), (-2.7, 2.2), (-3.0, 2.0)], -0.25, 0.25, axis=1),
        ],
        "box-lorry": [*lorry, cargo],
        "chiller-lorry": [*lorry, cargo, _block(1.4, 2.3, 1.5, 2.6, 3.15)],
        "tanker": [*lorry, rod((-3.5, 0, 2.0), (1.4, 0, 2.0), 1.05), rod((-1, 0, 3.0), (-1, 0, 3.25), 0.4)],
        "car": [
            _body([(-2.2, 0.25), (2.2, 0.25), (2.2, 0.7), (1.1, 0.95), (-2.2, 0.95)], 1.8),
            _body([(-1.7, 0.95), (1.1, 0.95), (0.3, 1.45), (-1.1, 1.45)], 1.6),
            *wheels((-1.35, 1.4), 1.8, 0.32),
        ],
        "tractor": [
            _block(-1.2, 2.0, 0.9, 0.7, 1.6),
            _block(-1.4, 0.1, 1.3, 1.2, 2.7),
            rod((1.2, 0.3, 1.6), (1.2, 0.3, 2.6), 0.08),
            *wheels((-0.9,), 2.1, 0.85),
            *wheels((1.5,), 1.8, 0.5),
        ],
        "excavator": [posed_mesh(excavator(), {"slew": 0.45})],
    }
    return {name: replace(merge(pieces), units="m") for name, pieces in parts.items()}
