"""The command line. Each command imports what it needs only when it runs, so that --help is quick."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option, Typer

from spinscan.cli.exit_codes import NO_MATCH
from spinscan.schemas.kinds import WorkerKind
from spinscan.schemas.units import Unit

if TYPE_CHECKING:
    from spinscan.cli.remote import Commands
    from spinscan.schemas.settings import Settings

app = Typer(
    help="Find known objects in 3D scans.\n\n"
    "Exit codes: 0 done, 1 no match, 2 bad input, 3 server unreachable or at fault.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

Library = Annotated[str, Argument(help="The library's name.")]
File = Annotated[
    Path, Argument(exists=True, dir_okay=False, help="LAS, LAZ, PLY, PCD, STL, OBJ or 16-bit depth PNG.")
]
Url = Annotated[str | None, Option(help="The server. Default: SPINSCAN_URL, else http://127.0.0.1:8000.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Port = Annotated[int | None, Option(help="On 127.0.0.1; 0 picks a free one. Default: 8000.")]
DataDir = Annotated[Path | None, Option(help="Where data is kept. Default: the user's data directory.")]
Units = Annotated[Unit | None, Option(help="The unit of the file's coordinates.")]
Viewpoint = Annotated[str | None, Option(metavar="X,Y,Z", help="Where the sensor stood.")]
Intrinsics = Annotated[str | None, Option(metavar="FX,FY,CX,CY", help="For a depth image.")]
DepthScale = Annotated[float | None, Option(help="For a depth image: units per pixel value.")]


def _settings(**given: object) -> "Settings":
    from spinscan.schemas.settings import Settings

    return Settings(**{key: value for key, value in given.items() if value is not None})  # type: ignore[arg-type]


def _remote(url: str | None, as_json: bool = False) -> "Commands":
    from spinscan.cli.remote import Commands

    return Commands(url, as_json)


@app.command()
def demo(
    scene: Annotated[
        Literal["bench", "survey"], Argument(help="A workbench, or an airborne survey.")
    ] = "bench",
    output: Annotated[Path, Option(help="The picture to write.")] = Path("spinscan-demo.png"),
) -> None:
    """Find simulated objects in a simulated scan, from start to end."""
    from spinscan.cli.demo import run

    raise Exit(run(scene, output))


@app.command()
def serve(port: Port = None, data_dir: DataDir = None) -> None:
    """Run Redis, the gateway and the workers."""
    from spinscan.cli import supervisor

    supervisor.serve(_settings(port=port, data_dir=data_dir))


@app.command()
def add(
    library: Library,
    files: Annotated[
        list[Path], Argument(exists=True, dir_okay=False, help="Meshes, clouds or zipped URDFs.")
    ],
    name: Annotated[
        str | None, Option(help="The model's name. Default: the file's, less its extension.")
    ] = None,
    units: Units = None,
    url: Url = None,
    as_json: Json = False,
) -> None:
    """Add models to a library, creating it if it is new."""
    _remote(url, as_json).add(library, files, name, units)


@app.command()
def search(
    library: Library,
    scan: File,
    units: Units = None,
    viewpoint: Viewpoint = None,
    intrinsics: Intrinsics = None,
    depth_scale: DepthScale = None,
    model: Annotated[list[str] | None, Option(help="Look only for this model. May be repeated.")] = None,
    min_confidence: Annotated[float | None, Option(help="The least confidence of a match.")] = None,
    detect: Annotated[bool, Option("--detect", help="Search as a survey, whatever the size.")] = False,
    regions_only: Annotated[bool, Option("--regions-only", help="Detect, but identify nothing.")] = False,
    csv: Annotated[Path | None, Option(dir_okay=False, help="Also write the result here, as CSV.")] = None,
    geojson: Annotated[Path | None, Option(dir_okay=False, help="Also write the footprints here.")] = None,
    url: Url = None,
    as_json: Json = False,
) -> None:
    """Find a library's models in a scan."""
    from spinscan.cli.remote import Downloads, scene_keywords

    scene = scene_keywords(units, viewpoint, intrinsics, depth_scale)
    remote, downloads = _remote(url, as_json), Downloads(csv, geojson)
    if not remote.search(library, scan, model, min_confidence, scene, downloads, detect, regions_only):
        raise Exit(NO_MATCH)


@app.command()
def inspect(
    file: File,
    units: Units = None,
    intrinsics: Intrinsics = None,
    depth_scale: DepthScale = None,
    url: Url = None,
    as_json: Json = False,
) -> None:
    """Say what a file holds."""
    from spinscan.cli.remote import scene_keywords

    _remote(url, as_json).inspect(file, scene_keywords(units, None, intrinsics, depth_scale))


@app.command()
def models(library: Annotated[str | None, Argument()] = None, url: Url = None, as_json: Json = False) -> None:
    """List the models of one library, or of all."""
    _remote(url, as_json).models(library)


@app.command()
def files(url: Url = None, as_json: Json = False) -> None:
    """List the uploaded files."""
    _remote(url, as_json).files()


@app.command()
def jobs(
    job: Annotated[str | None, Argument(help="Show only the job with this id.")] = None,
    limit: int = 20,
    url: Url = None,
    as_json: Json = False,
) -> None:
    """List jobs, newest first."""
    remote = _remote(url, as_json)
    remote.show_jobs([remote.client.job(job)] if job else remote.client.jobs(limit=limit))


@app.command()
def cancel(job: str, url: Url = None, as_json: Json = False) -> None:
    """Stop a job."""
    remote = _remote(url, as_json)
    remote.show_jobs([remote.client.cancel(job)])


delete = Typer(help="Delete a model, a library, a file or a job.", no_args_is_help=True)
app.add_typer(delete, name="delete")


@delete.command("model")
def delete_model(library: Library, model: str, url: Url = None) -> None:
    """Delete a model. Its file stays."""
    _remote(url).client.delete_model(library, model)


@delete.command("library")
def delete_library(library: Library, url: Url = None) -> None:
    """Delete a library and its models. Their files stay."""
    _remote(url).client.delete_library(library)


@delete.command("file")
def delete_file(file_id: str, url: Url = None) -> None:
    """Delete an upload that no model or unfinished job needs."""
    _remote(url).client.delete_file(file_id)


@delete.command("job")
def delete_job(job: str, url: Url = None) -> None:
    """Forget a job, canceling it first if it has not ended."""
    _remote(url).client.delete_job(job)


@app.command()
def gateway(
    port: Port = None, data_dir: DataDir = None, listener: Annotated[int | None, Option(hidden=True)] = None
) -> None:
    """Run only the HTTP gateway, on the Redis at SPINSCAN_REDIS_URL."""
    import socket

    from spinscan.cli.listener import listen
    from spinscan.gateway.server import serve_gateway

    settings = _settings(port=port, data_dir=data_dir)
    redis_url = settings.required_redis_url()
    if listener is None:
        bound = listen(settings.port)
        print(f"The gateway listens at http://127.0.0.1:{bound.getsockname()[1]}", flush=True)
    else:
        bound = socket.socket(fileno=listener)
    serve_gateway(bound, redis_url, settings)


@app.command()
def worker(kind: WorkerKind, data_dir: DataDir = None) -> None:
    """Run only one worker, on the Redis at SPINSCAN_REDIS_URL."""
    from spinscan.jobs.worker import work

    work(kind, f"spinscan.{kind}.tasks", _settings(data_dir=data_dir))


def main() -> None:
    try:
        app(prog_name="spinscan")
    except Exception as error:
        from spinscan.cli.failures import explain

        message, code = explain(error)
        print(message, file=sys.stderr)
        sys.exit(code)
