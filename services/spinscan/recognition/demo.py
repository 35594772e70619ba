"""Puts the simulated workbench in the store, as if it had been uploaded."""

from collections.abc import Mapping
from typing import Any

from spinscan.formats.types import DepthImage
from spinscan.formats.write import ply_bytes, png_bytes
from spinscan.jobs.task import Context
from spinscan.schemas.camera import Camera
from spinscan.schemas.demo import DemoFiles
from spinscan.schemas.requests import ModelSource, Scene
from spinscan.simulate.workbench import DEPTH_SCALE, workbench


def demo_files(_: Mapping[str, Any], context: Context) -> DemoFiles:
    context.on_stage("simulating the workbench", 0)
    bench, files = workbench(), context.store.files
    scan = files.add_bytes(png_bytes(DepthImage(bench.depth)), "workbench.png").id
    return DemoFiles(
        models={
            name: ModelSource(file=files.add_bytes(ply_bytes(mesh), f"{name}.ply").id, units="m")
            for name, mesh in bench.models.items()
        },
        scene=Scene(file=scan, units="m", camera=Camera(K=bench.K.tolist()), depth_scale=DEPTH_SCALE),
    )
