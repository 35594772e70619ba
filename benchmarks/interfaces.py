"""Every job type through each interface, on small and large simulated inputs, from file to result.

    python benchmarks/interfaces.py [--seed N] [TYPE ...]

Models are registered and workers are warm beforehand. Each time is the best of three. `curl` is timed
where one request does it all.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import PIL.Image

from production.rig import own_server
from spinscan import local
from spinscan.client import Client
from spinscan.client.sources import opened
from spinscan.formats.types import Image, PointCloud
from spinscan.geometry.meshes import merge
from spinscan.simulate.ct_bags import cluttered_bag, random_clutter, scan_alone
from spinscan.simulate.ct_items import random_item
from spinscan.simulate.ct_scanner import Scanner
from spinscan.simulate.ct_solids import paint
from spinscan.simulate.random_objects import wheeled
from spinscan.simulate.rigs import field_capture
from spinscan.simulate.sensor import RangeSensor, camera_at, direction
from spinscan.simulate.survey import airborne_survey
from spinscan.simulate.terrain import mountains
from spinscan.simulate.trials import populate, random_library
from spinscan.simulate.views import fair_view


class Case(NamedTuple):
    size: str
    bare: Callable
    client: Callable
    command: list
    one_call: tuple = ()


class Bench:
    def __init__(self, client, folder, seed):
        self.client, self.folder, self.rng = client, folder, np.random.default_rng(seed)

    def save(self, source):
        with opened(source) as (name, stream):
            path = self.folder / f"{len(list(self.folder.iterdir()))}-{name}"
            path.write_bytes(stream.read())
        return path

    def register(self, library, shapes):
        for name, shape in shapes.items():
            self.client.add_model(library, name, shape, units="m")
        return [local.load_model(name, shape, units="m") for name, shape in shapes.items()]

    def vehicles(self, count):
        return {f"vehicle-{k}": merge(wheeled(self.rng)) for k in range(count)}

    def search(self, size, library, path, bare, units=None):
        client = partial(self.client.search, library, path, units=units)
        query = f"/v1/libraries/{library}/search?name={path.name}" + f"&units={units}" * bool(units)
        return Case(
            size, bare, client, ["search", library, path, *["--units", units] * bool(units)], (path, query)
        )

    def recognize(self):
        for count, pixels in ((3, (240, 320)), (20, (1200, 1600))):
            library = random_library(self.rng, count, 0)
            models, world = self.register(f"parts{count}", library.shapes), populate(self.rng, library)
            camera = camera_at(2 * world.width * direction(30, 55), (0, 0, 0), world.width + 1, pixels)
            cloud, _ = world.scan(self.rng, RangeSensor(0.3), [camera])
            path = self.save(PointCloud(cloud.points - cloud.viewpoint))
            bare = partial(local.search, path, models, units="m")
            yield self.search(
                f"{len(cloud.points):,} points, {count} models", f"parts{count}", path, bare, "m"
            )

    def detect(self):
        shapes = self.vehicles(6)
        models = self.register("fleet", shapes)
        for width, copies in ((80, 1), (240, 4)):
            cloud, _ = airborne_survey(self.rng, [*shapes.items()] * copies, width=width)
            path = self.save(PointCloud(cloud.points, crs="EPSG:32632"))
            bare = partial(local.detect, path, models)
            yield self.search(f"{len(cloud.points):,} points, 6 models", "fleet", path, bare)

    def ct(self):
        clutter = random_clutter(self.rng, 20)
        for count, spacing in ((2, (2, 2, 5)), (6, (1.2, 1.2, 1.5))):
            scanner, references = Scanner(spacing), {}
            items = [paint(random_item(self.rng, 130)) for _ in range(count)]
            for number, item in enumerate(items):
                scan = scan_alone(item, scanner, self.rng)
                self.client.add_model(f"items{count}", str(number), scan)
                references[str(number)] = local.load_reference(scan)
            bag, _ = cluttered_bag(self.rng, items[::2], clutter, scanner)
            bare = partial(local.ct, path := self.save(bag), references)
            yield self.search(f"{bag.values.size:,} voxels, {count} references", f"items{count}", path, bare)

    def coregister(self):
        for count, pixels in ((2, 100), (8, 700)):
            shapes, library = self.vehicles(count), f"rig{count}"
            models = self.register(library, shapes)
            capture = field_capture(self.rng, shapes["vehicle-0"], "vehicle-0", pixels, False)
            scan, images, command = self.save(capture.scan), [], []
            for kind, image, camera, _ in capture.shots:
                file = self.save(image)
                fields = {
                    "camera_matrix": camera.K.tolist(),
                    "T_camera_scene": camera.T_camera_scene.tolist(),
                }
                (calibration := file.with_suffix(".json")).write_text(json.dumps(fields))
                images.append({"name": kind, "kind": kind, "file": file, "camera": calibration})
                command += [f"--{kind}", f"{file}={calibration}"]
            yield Case(
                f"{len(capture.scan.points):,} points, 2 images, {count} models",
                partial(local.coregister, scan, models, images, units="m"),
                partial(self.client.coregister, library, scan, images, units="m"),
                ["coregister", library, scan, "--units", "m", *command],
            )

    def horizon(self):
        view = fair_view(self.rng, mountains(self.rng, 2200))
        dem, small = self.save(view.dem), PIL.Image.fromarray(view.photo.pixels)
        for zoom in (1, 5):
            photo = self.folder / f"photo-{zoom}.jpg"
            small.resize((zoom * small.width, zoom * small.height)).save(photo, quality=92)
            K = np.array([[zoom, 0, (zoom - 1) / 2], [0, zoom, (zoom - 1) / 2], [0, 0, 1]]) @ view.camera.K
            camera, place = (",".join(map(str, x)) for x in (K[(0, 1, 0, 1), (0, 1, 2, 2)], view.position))
            yield Case(
                f"{zoom * small.width} x {zoom * small.height} pixels",
                partial(local.horizon, photo, K, dem, view.position),
                partial(self.client.horizon, photo, K, dem, view.position),
                ["horizon", photo, dem, "--camera", camera, "--position", place],
            )

    def colours(self):
        self.register("painted", self.vehicles(1))
        for count, shape in ((2, (480, 640)), (10, (1500, 2000))):
            pictures = self.rng.integers(0, 160, (count, *shape, 3), np.uint8)
            pictures[:, 100:300, 100:300, 0] += 90
            files = [self.save(Image(picture)) for picture in pictures]
            images = [{"file": file, "boxes": [[100, 100, 200, 200]]} for file in files]
            yield Case(
                f"{count} images of {shape[1]} x {shape[0]}",
                partial(local.train_colours, images),
                partial(self.client.train_colours, "painted", "vehicle-0", images),
                ["colours", "painted", "vehicle-0", *(f"{file}=100,100,200,200" for file in files)],
            )

    def inspect(self):
        for count in (20_000, 10_000_000):
            path = self.save(self.rng.random((count, 3)))
            yield Case(
                f"{count:,} points",
                partial(local.inspect, path),
                partial(self.client.inspect, path),
                ["inspect", path],
            )


TYPES = ("recognize", "detect", "ct", "coregister", "horizon", "colours", "inspect")


def best_seconds(action):
    def once():
        start = time.perf_counter()
        action()
        return time.perf_counter() - start

    return min([once() for _ in range(4)][1:])


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode in (0, 1) and '"failed"' not in done.stdout and not done.stderr, done


def row(case, url):
    calls = [
        case.client,
        None,
        partial(run, Path(sys.executable).with_name("spinscan"), *case.command, "--url", url),
    ]
    if case.one_call:
        path, query = case.one_call
        calls[1] = partial(
            run, "curl", "-sSf", "--data-binary", f"@{path}", "-H", "Prefer: wait=600", url + query
        )
    bare, others = best_seconds(case.bare), (call and best_seconds(call) for call in calls)
    return [case.size, f"{bare:.3f}", *(f"{s:.2f} ({s / bare:.1f})" if s else "" for s in others)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("types", nargs="*", default=TYPES)
    parser.add_argument("--seed", type=int, default=2027)
    args = parser.parse_args()
    print("| Job | Input | In process | Python client | `curl` | Command line |\n" + "|---" * 6 + "|")
    with own_server() as rig, Client(rig.url) as client, TemporaryDirectory() as folder:
        for name in args.types:
            for case in getattr(Bench(client, Path(folder), args.seed), name)():
                print(f"| `{name}` |", " | ".join(row(case, rig.url)), "|", flush=True)


if __name__ == "__main__":
    main()
