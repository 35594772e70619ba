"""Small but real jobs of every kind."""

from typing import NamedTuple

import numpy as np

from production.rig import WAIT
from spinscan.client.encoding import geotiff_bytes, nrrd_bytes, tiff_bytes
from spinscan.formats.types import Dem, Image, Volume
from spinscan.formats.write import ply_bytes
from spinscan.geometry.meshes import merge
from spinscan.geometry.sampling import cloud_from_mesh
from spinscan.simulate.rigs import field_capture
from spinscan.simulate.shapes import box, sheet

HUT = merge([box((0, 0, 0), (4, 2, 1)), box((0, 0, 1), (1, 1.2, 2.5))])


class Call(NamedTuple):
    method: str
    path: str
    options: dict

    def submit(self, rig, headers=None):
        return rig.insist(self.method, self.path, **self.options, headers=headers or {})

    def run(self, rig):
        return rig.finished(self.submit(rig, WAIT))


def post(job_type, **body):
    return Call("POST", f"/v1/jobs/{job_type}", {"json": body})


def register(rig, library, model, name, data):
    call = Call("PUT", f"/v1/libraries/{library}/models/{model}", {"json": {"file": rig.upload(name, data)}})
    assert (job := call.run(rig))["status"] == "succeeded", job
    return call


def hut_on_lawn(points):
    lawn = sheet(np.array([[(-5, -5, 0), (9, -5, 0)], [(-5, 7, 0), (9, 7, 0)]]))
    return ply_bytes(cloud_from_mesh(merge([HUT, lawn]), points))


def mixed_calls(rig):
    """By name. Registers what they need."""
    rng = np.random.default_rng(0)
    voxels = np.zeros((24, 24, 24), np.float32)
    voxels[4:9, 4:20, 4:14] = voxels[4:18, 4:9, 4:9] = 1000
    volume, cloud = nrrd_bytes(Volume(voxels, np.eye(4))), ply_bytes(cloud_from_mesh(HUT, 1500))
    registration = register(rig, "huts", "hut", "hut.ply", ply_bytes(HUT))
    register(rig, "blocks", "block", "block.nrrd", volume)

    def scene(name, data):
        return {"file": rig.upload(name, data)}

    view = field_capture(rng, HUT, "hut", 150, False, ()).scan
    photo = scene("a.tif", tiff_bytes(Image(rng.random((64, 64), np.float32))))
    photo["camera"] = {"K": [[55, 0, 32], [0, 55, 32], [0, 0, 1]]}
    dem = scene("dem.tif", geotiff_bytes(Dem(10 * rng.random((64, 64), np.float32), np.eye(3))))
    return {
        "register": registration,
        "inspect": post("inspect", scene=scene("a.ply", cloud)),
        "bad file": post("inspect", scene=scene("cut.ply", cloud[:-99])),
        "search": Call("POST", "/v1/libraries/huts/search?name=a.ply", {"content": cloud}),
        "recognize": post("recognize", library="huts", scene=scene("a.ply", cloud)),
        "detect": post("detect", library="huts", scene=scene("lawn.ply", hut_on_lawn(8000))),
        "ct": post("ct", library="blocks", scene=scene("a.nrrd", volume)),
        "coregister": post("coregister", library="huts", scene=scene("view.ply", ply_bytes(view))),
        "horizon": post("horizon", photo=photo, dem=dem, position=[32, 32, 11]),
    }


def outcome(job):
    """What must not depend on how the job fared on its way."""
    result = {key: value for key, value in (job["result"] or {}).items() if key != "created_at"}
    return job["status"], result, job["error"]
