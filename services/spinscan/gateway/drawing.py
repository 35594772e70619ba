"""Which overlays a job has, and having a worker draw one."""

from collections.abc import Iterator

from starlette.concurrency import run_in_threadpool

from spinscan.gateway.backend import Backend
from spinscan.gateway.errands import run_errand
from spinscan.jobs.record import JobRecord
from spinscan.jobs.retention import want_files
from spinscan.schemas.ct import CtResult
from spinscan.schemas.drawing import DrawOptions, DrawRequest, Form
from spinscan.schemas.findings import Findings, with_status
from spinscan.schemas.horizon import HorizonResult
from spinscan.schemas.kinds import WorkerKind
from spinscan.schemas.problems import InputError
from spinscan.schemas.search import SearchResult
from spinscan.store.drawings import drawing_key, is_drawn


async def overlay_of(backend: Backend, job_id: str, form: Form, options: DrawOptions) -> Iterator[bytes]:
    key, errand = await run_in_threadpool(_prepare, backend, job_id, form, options)
    if errand:
        await run_errand(backend, errand)
    return backend.store.objects.stream(key)


def _prepare(backend: Backend, job_id: str, form: Form, options: DrawOptions) -> tuple[str, JobRecord | None]:
    """The overlay's key, and the job that must run first if it is not there yet."""
    job = backend.board.get(job_id)
    result = job.public().result
    if not isinstance(result, Findings | HorizonResult):
        raise InputError(
            "no-result",
            f"This {job.type} job's status is {job.status}. "
            "Only a search or a horizon job that has succeeded has an overlay.",
        )
    queue = _worker_for(job, result, form)
    _check_options(job, result, options)
    order = DrawRequest(form=form, options=options, request=job.request, result=job.result or {})
    want_files(backend.board.redis, job.needs)
    order.key = drawing_key(job.files[0], order.model_dump_json() + "".join(job.needs))
    if is_drawn(backend.store, order.key):
        return order.key, None
    _check_files(backend, job)
    errand = JobRecord.new("draw", order.model_dump(mode="json"))
    errand.queue, errand.files, errand.models = queue, job.files, job.models
    return order.key, errand


def _worker_for(job: JobRecord, result: Findings | HorizonResult, form: Form) -> WorkerKind:
    workers: dict[Form, WorkerKind]
    if isinstance(result, HorizonResult):
        workers = {"png": "coregistration"}
    elif isinstance(result, CtResult):
        workers = {"png": "ctsift", "nrrd": "ctsift"}
    else:
        painter: WorkerKind = "coregistration" if job.about.images else "recognition"
        workers = {"png": painter, "glb": "recognition", "ply": "recognition"}
    if form not in workers:
        there = ", ".join(f"overlay.{each}" for each in workers)
        raise InputError("no-result", f"This job has no overlay.{form}. It has {there}.")
    return workers[form]


def _check_options(job: JobRecord, result: Findings | HorizonResult, options: DrawOptions) -> None:
    if options.image and options.image not in job.about.images:
        there = ", ".join(map(repr, job.about.images)) or "none"
        raise InputError("invalid-request", f"This job has no image {options.image!r}. It has {there}.")
    count = 0 if isinstance(result, HorizonResult) else len(with_status(result))
    if isinstance(result, SearchResult) and job.about.regions_only:
        count = len(result.regions or [])
    if options.only and options.only > count:
        raise InputError("invalid-request", f"There is no object {options.only}: this job found {count}.")


def _check_files(backend: Backend, job: JobRecord) -> None:
    causes = dict.fromkeys(job.files, "A file that this job read has expired or been deleted.")
    for model in job.models:
        causes[model.file] = f"The model {model.name!r} has been replaced or deleted, and its file is gone."
    for file, cause in causes.items():
        try:
            backend.store.files.get(file)
        except InputError as error:
            if error.code != "unknown-file":
                raise
            mend = "The result stands. To see it drawn, upload the same file again."
            raise InputError(error.code, f"{cause} {mend} Its id is {file}.") from None
