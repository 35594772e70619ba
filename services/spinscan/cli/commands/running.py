"""The commands that run the services."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Exit, Option, Typer

from spinscan.schemas.kinds import WORKER_KINDS, WorkerKind

if TYPE_CHECKING:
    from spinscan.schemas.settings import Settings

app = Typer()
Host = Annotated[str | None, Option(help="Default: 127.0.0.1. Any but loopback needs SPINSCAN_API_KEYS.")]
Port = Annotated[int | None, Option(help="0 picks a free one. Default: 8000.")]
DataDir = Annotated[Path | None, Option(help="Where data is kept. Default: the user's data directory.")]


def _settings(**given: object) -> "Settings":
    from spinscan.schemas.settings import Settings

    return Settings(**{key: value for key, value in given.items() if value is not None})  # type: ignore[arg-type]


@app.command()
def serve(host: Host = None, port: Port = None, data_dir: DataDir = None) -> None:
    """Run Redis, the gateway and the workers."""
    from spinscan.cli import supervisor

    supervisor.serve(_settings(host=host, port=port, data_dir=data_dir))


@app.command()
def gateway(
    host: Host = None,
    port: Port = None,
    data_dir: DataDir = None,
    listener: Annotated[int | None, Option(hidden=True)] = None,
) -> None:
    """Run only the HTTP gateway, on the Redis at SPINSCAN_REDIS_URL."""
    import socket

    from spinscan.cli.listener import address_of, listen
    from spinscan.gateway.server import serve_gateway

    settings = _settings(host=host, port=port, data_dir=data_dir)
    redis_url = settings.required_redis_url()
    if listener is None:
        bound = listen(settings)
        print(f"The gateway listens at http://{address_of(bound)}", flush=True)
    else:
        bound = socket.socket(fileno=listener)
        settings.model_copy(update={"host": bound.getsockname()[0]}).permitted_host()
    serve_gateway(bound, redis_url, settings)


@app.command()
def worker(kind: WorkerKind, data_dir: DataDir = None) -> None:
    """Run only one worker, on the Redis at SPINSCAN_REDIS_URL."""
    from spinscan.jobs.worker import work

    work(kind, _settings(data_dir=data_dir))


@app.command("compile")
def compile_kernels() -> None:
    """Compile every kernel now, so that no job waits for it."""
    for kind in WORKER_KINDS:
        for warm_up in import_module(f"spinscan.{kind}.tasks").WARM_UPS:
            warm_up(lambda stage, done: None)
        print(f"The {kind} worker's kernels are ready.", flush=True)


@app.command()
def health(service: Literal["gateway", "worker"]) -> None:
    """Exit with 0 if this container's service is well, else 1."""
    from spinscan.cli.health import is_healthy

    raise Exit(0 if is_healthy(service) else 1)
