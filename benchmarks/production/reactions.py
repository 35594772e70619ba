"""How soon a cancel stops a kernel, and how soon a killed worker's job runs again."""

import time

import numpy as np

from production.rig import is_gone, own_server, until
from production.workload import mixed_calls, post
from spinscan.client.encoding import nrrd_bytes
from spinscan.formats.types import Volume

CHILD = "spinscan.ctsift.tasks"


def long_call(rig):
    """Seconds of kernels: a small item in a large volume of noise."""
    mixed_calls(rig)
    noise = np.random.default_rng(0).integers(0, 1000, (160, 200, 200)).astype(np.float32)
    return post(
        "ct", library="blocks", scene={"file": rig.upload("a.nrrd", nrrd_bytes(Volume(noise, np.eye(4))))}
    )


def in_a_kernel(rig, call):
    job = call.submit(rig)
    until(lambda: rig.job(job)["progress"]["stage"] in ("describe", "match"), 300)
    return job, rig.find(CHILD)


def cancel_seconds(rig, call):
    job, child = in_a_kernel(rig, call)
    start = time.monotonic()
    assert rig.post(f"/v1/jobs/{job['id']}/cancel").json()["status"] == "canceled"
    until(lambda: is_gone(child))
    return time.monotonic() - start


def recovery_seconds(rig, call):
    job, child = in_a_kernel(rig, call)
    start = time.monotonic()
    rig.find("worker ctsift").kill()
    until(lambda: is_gone(child))
    until(lambda: rig.find(CHILD) and rig.job(job)["status"] == "running")
    seconds = time.monotonic() - start
    rig.post(f"/v1/jobs/{job['id']}/cancel")
    return seconds


if __name__ == "__main__":
    with own_server(SPINSCAN_LOG_LEVEL="ERROR") as server:
        work = long_call(server)
        cancel = max(cancel_seconds(server, work) for _ in range(5))
        recovery = max(recovery_seconds(server, work) for _ in range(3))
    print(f"From cancel until the kernel's process is gone, worst of 5: {cancel:.2f} s")
    print(f"From a worker's death until its job runs again, worst of 3: {recovery:.1f} s")
    raise SystemExit(not (cancel < 1 and recovery < 15))
