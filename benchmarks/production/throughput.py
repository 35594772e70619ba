"""What two one-thread workers deliver, as a share of what two bare processes compute."""

import multiprocessing
import os
import time
from concurrent.futures import ThreadPoolExecutor

from production.rig import own_server, until
from production.workload import post, register
from spinscan import local
from spinscan.formats.write import ply_bytes
from spinscan.geometry.meshes import scaled
from spinscan.geometry.sampling import cloud_from_mesh
from spinscan.jobs.processes import python_command, spawn, stop
from spinscan.simulate.objects import machine_parts

JOBS, ROUNDS, JOB_SECONDS = 20, 3, 0.2
PARTS = {
    f"{name}-{size}": scaled(mesh, size)
    for size in (1, 1.2, 1.4, 1.7, 2)
    for name, mesh in machine_parts().items()
}
_models = {}


def bare(path, names):
    for name in set(names) - _models.keys():
        _models[name] = local.load_model(name, PARTS[name])
    start = time.perf_counter()
    local.search(path, [_models[name] for name in names])
    return time.perf_counter() - start


def timed(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def measure(rig, pool):
    path = rig.data_dir / "scan.ply"
    path.write_bytes(ply_bytes(cloud_from_mesh(PARTS["bracket-1"], 100_000)))
    pool.starmap(bare, [(path, list(PARTS))] * 4, 1)
    choices = [list(PARTS)[:count] for count in range(3, len(PARTS) + 1, 3)]
    names = min(choices, key=lambda names: abs(pool.apply(bare, (path, names)) - JOB_SECONDS))
    for name in names:
        register(rig, "parts", name, "a.ply", ply_bytes(PARTS[name]))
    call = post("recognize", library="parts", scene={"file": rig.upload("a.ply", path.read_bytes())})

    def served():
        with ThreadPoolExecutor(4) as clients:
            assert all(job["status"] == "succeeded" for job in clients.map(call.run, [rig] * JOBS))

    served()
    for _ in range(ROUNDS):
        yield timed(lambda: pool.starmap(bare, [(path, names)] * JOBS, 1)), timed(served)


if __name__ == "__main__":
    os.environ |= {"SPINSCAN_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with own_server() as server, multiprocessing.get_context("spawn").Pool(2) as processes:
        shared = {
            key: server.find("cli gateway").environ()[key]
            for key in ("SPINSCAN_REDIS_URL", "SPINSCAN_DATA_DIR")
        }
        second = spawn(python_command("spinscan.cli", "worker", "recognition"), env=shared)
        until(lambda: server.get("/readyz").json()["workers"]["recognition"] == 2)
        for computed, delivered in measure(server, processes):
            print(f"Jobs of {2 * computed / JOBS:.3f} s: the workers deliver {computed / delivered:.0%}")
        stop([second], 10)
