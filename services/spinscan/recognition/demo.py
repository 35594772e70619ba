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

    def stored(name: str, content: bytes) -> str:
        with files.start_upload() as upload:
            upload.write(content)
            return files.add(upload, name).id

    scan = stored("workbench.png", png_bytes(DepthImage(bench.depth)))
    return DemoFiles(
        models={
            name: ModelSource(file=stored(f"{name}.ply", ply_bytes(mesh)), units="m")
            for name, mesh in bench.models.items()
        },
        scene=Scene(file=scan, units="m", camera=Camera(K=bench.K.tolist()), depth_scale=DEPTH_SCALE),
    )
