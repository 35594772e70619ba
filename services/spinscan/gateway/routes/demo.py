"""/v1/demo"""

from fastapi import APIRouter
from starlette.concurrency import run_in_threadpool

from spinscan.gateway.backend import BackendDep
from spinscan.gateway.errands import run_errand
from spinscan.jobs.record import JobRecord
from spinscan.jobs.retention import want_files
from spinscan.schemas.demo import DemoFiles

router = APIRouter(prefix="/v1/demo", tags=["files"])


@router.post("")
async def make_demo_files(backend: BackendDep) -> DemoFiles:
    """Store simulated models, and a scan of a cluttered bench that holds some of them.

    curl -X POST localhost:8000/v1/demo
    """
    made = DemoFiles.model_validate(await run_errand(backend, JobRecord.new("demo", {})))
    files = [made.scene.file, *(model.file for model in made.models.values())]
    await run_in_threadpool(want_files, backend.board.redis, files)
    return made
