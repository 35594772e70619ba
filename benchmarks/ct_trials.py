"""Simulated CT scenes with known contents, for fitting and checking the confidence.

A library is six random items, each registered in a random way. Its bags hold some of them, and near twins
of others, which must not match. Scanner, clutter and later resampling vary from bag to bag.
"""

import functools
import pickle
from dataclasses import replace

import numpy as np
from scipy import ndimage

from ct_baggage import CACHE
from spinscan.ctsift.pipeline import survey
from spinscan.ctsift.reference import build_reference
from spinscan.formats.types import Volume
from spinscan.geometry.kernel import source_hash
from spinscan.geometry.threads import single_threaded_blas
from spinscan.geometry.transforms import apply, rigid
from spinscan.geometry.voxels import values_at
from spinscan.schemas.problems import InputError
from spinscan.simulate.ct_bags import Bag, random_clutter, scan_alone
from spinscan.simulate.ct_items import near_twin, random_item
from spinscan.simulate.ct_scanner import Scanner
from spinscan.simulate.ct_solids import paint

ITEMS, BAGS = 6, 6
SPACINGS = [
    (1.6, 1.6, 5),
    (1.6, 1.6, 5),
    (1.6, 1.6, 5),
    (1.4, 1.4, 3),
    (1.5, 1.5, 1.5),
    (2.2, 2.2, 2.5),
    (2, 2, 7),
]
SAME_THING = 0.9
"""A twin whose flawless scan agrees this well differs by less than the scan resolves. It is not counted."""


@functools.cache
def clutter(seed):
    return random_clutter(np.random.default_rng([seed, 5]), 90)


def flawless(item):
    values = 1000 * (item.densities[0] + 1.6 * item.densities[1] - 1)
    return Volume(np.pad(values, 12, constant_values=-1000), rigid(shift=item.origin - 12))


def registration(rng, item):
    """The volume to register, and the box to crop it to."""
    scanner = Scanner([(1.2, 1.2, 1.2), (1.6, 1.6, 5), (1.2, 1.2, 2.5)][rng.integers(3)], 1e5)
    volume = flawless(item) if rng.random() < 0.35 else scan_alone(item, scanner, rng)
    size, centre = np.ptp(item.points, axis=0).max(), item.points.mean(axis=0) / 2 + item.points[0] / 2
    reach = max(size * rng.uniform(0.3, 0.45), 28)
    return volume, (centre - reach, centre + reach) if rng.random() < 0.2 else None


def scanned_bag(rng, items, pool):
    scanner = Scanner(SPACINGS[rng.integers(len(SPACINGS))], 10 ** rng.uniform(3.9, 5.3), 150)
    bag = Bag(scanner._replace(ceiling=rng.choice([32767, 32767, 9000])), (250, 200, 220))
    poses = [bag.pack(item, rng, outside=0.35 * (rng.random() < 0.25)) for item in items]
    if rng.random() < 0.4:
        pool = [piece for piece in pool if piece.densities[1].max() < 1]
    for index in rng.integers(len(pool), size=rng.choice([5, 30, 60])):
        bag.pack(pool[index], rng, outside=0.2)
    bag.stuff(rng, rng.choice([0, 0.15, 0.3]))
    blanked = rng.random() < 0.15  # a volume resampled after scanning shows air where its field ended
    volume = bag.scan(rng)
    values = ndimage.gaussian_filter(volume.values, rng.choice([0, 0, 0.5, 0.8]) * np.array([0.6, 1, 1]))
    if blanked:
        np.moveaxis(values, rng.integers(1, 3), 0)[: int(rng.uniform(25, 55) / bag.steps[0])] = -1000
    values += rng.choice([0, 0, 40, 80]) * rng.standard_normal(values.shape, np.float32)
    return replace(volume, values=values.astype(np.float16)), poses


def simulate(seed):
    """Registrations, twins, and bags with the poses of their (item, is a twin)."""
    rng = np.random.default_rng([seed, 6])
    shapes = [random_item(rng, rng.uniform(55, 175)) for _ in range(ITEMS)]
    items, twins = [paint(shape) for shape in shapes], [paint(near_twin(rng, shape)) for shape in shapes]
    bags = []
    for _ in range(BAGS):
        contents = [(int(n), bool(rng.random() < 0.3)) for n in rng.permutation(ITEMS)[:5]]
        packed = [(twins if twin else items)[n] for n, twin in contents]
        volume, poses = scanned_bag(rng, packed, clutter(seed // 16))
        bags.append(
            (volume, {n: (twin, p) for (n, twin), p in zip(contents, poses, strict=True) if p is not None})
        )
    return (
        [registration(rng, item) for item in items],
        list(map(flawless, items)),
        list(map(flawless, twins)),
        bags,
    )


def cached_library(seed):
    path = CACHE / f"library-{source_hash('spinscan.simulate.ct_bags')}-{seed}.pickle"
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        path.write_bytes(pickle.dumps(simulate(seed)))
    return pickle.loads(path.read_bytes())


def is_right(reference, densities, motion):
    """Whether a pose's error, a motion of the item, is small or one of its symmetries."""
    blurred, T_voxel_item = densities
    points = apply(reference.T_model_grid, reference.rungs[min(reference.rungs)].probes.points)
    if np.linalg.norm(apply(motion, points) - points, axis=1).mean() < 0.05 * reference.diameter:
        return True
    here, there = (
        np.nan_to_num(values_at(blurred, apply(T_voxel_item @ m, points))) for m in (np.eye(4), motion)
    )
    return np.abs(here - there).sum() < 0.1 * here.sum()


def labelled_sightings(seed):
    """Rows of (fit, right, whether a twin is there), and the number of items that were there to find."""
    registrations, items, twins, bags = cached_library(seed)
    references, rows, present = {}, [], 0
    for number, (volume, crop) in enumerate(registrations):
        try:
            references[number] = build_reference(volume, crop=crop)
        except InputError:
            continue
    blurred = [(ndimage.gaussian_filter(v.values + 1000, 1.5), np.linalg.inv(v.T_world_voxel)) for v in items]

    @functools.cache
    def told_apart(number, rung):
        reference = references[number]
        coarse = replace(reference, rungs={n: r for n, r in reference.rungs.items() if n >= rung})
        fits = [one.fit for one in survey(twins[number], {"": coarse})[1]]
        return all(fit.agreement < SAME_THING for fit in fits)

    with single_threaded_blas():
        for volume, truths in bags:
            scene, sightings, _ = survey(replace(volume, values=volume.values.astype(np.float32)), references)
            present += sum(not twin for number, (twin, _) in truths.items() if number in references)
            for one in sightings:
                twin, truth = truths.get(one.name, (False, None))
                pose = scene.T_world_grid @ one.pose @ np.linalg.inv(one.reference.T_model_grid)
                right = truth is not None and not twin
                right = right and is_right(one.reference, blurred[one.name], np.linalg.solve(truth, pose))
                if not twin or told_apart(one.name, one.rung):
                    rows.append((one.fit, right, twin))
    return rows, present
