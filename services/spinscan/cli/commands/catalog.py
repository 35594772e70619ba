"""The commands that fill, list and empty a server."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from spinscan.cli.options import Json, Library, Series, Spacing, Units, Url, keywords, remote

app = Typer()


@app.command()
def add(
    library: Library,
    files: Annotated[
        list[Path],
        Argument(exists=True, help="Meshes, clouds, zipped URDFs, CT volumes or folders of slices."),
    ],
    name: Annotated[
        str | None, Option(help="The model's name. Default: the file's, less its extension.")
    ] = None,
    units: Units = None,
    spacing: Spacing = None,
    series: Series = None,
    crop: Annotated[
        str | None, Option(metavar="X0,Y0,Z0,X1,Y1,Z1", help="For a volume: the item's box, in LPS mm.")
    ] = None,
    density: Annotated[
        float | None, Option(help="Makes a closed mesh a CT reference: what fills it, in Hounsfield units.")
    ] = None,
    url: Url = None,
    as_json: Json = False,
) -> None:
    """Add models to a library, creating it if it is new."""
    given = keywords(units=units, spacing=spacing, series=series, crop=crop, density=density)
    remote(url, as_json).add(library, files, name, given)


@app.command()
def export(library: Library, archive: Annotated[Path, Argument(dir_okay=False)], url: Url = None) -> None:
    """Write a library, with its files, to one zip."""
    remote(url).client.export_library(library, archive)


@app.command("import")
def import_library(
    library: Library,
    archive: Annotated[Path, Argument(exists=True, dir_okay=False)],
    url: Url = None,
    as_json: Json = False,
) -> None:
    """Add the models of an exported library to a library, creating it if it is new."""
    commands = remote(url, as_json)
    commands.show_libraries([commands.client.import_library(library, archive)])


@app.command()
def models(library: Annotated[str | None, Argument()] = None, url: Url = None, as_json: Json = False) -> None:
    """List the models of one library, or of all."""
    remote(url, as_json).models(library)


@app.command()
def files(url: Url = None, as_json: Json = False) -> None:
    """List the uploaded files."""
    remote(url, as_json).files()


@app.command()
def jobs(
    job: Annotated[str | None, Argument(help="Show only the job with this id.")] = None,
    limit: int = 20,
    url: Url = None,
    as_json: Json = False,
) -> None:
    """List jobs, newest first."""
    commands = remote(url, as_json)
    commands.show_jobs([commands.client.job(job)] if job else commands.client.jobs(limit=limit))


@app.command()
def cancel(job: str, url: Url = None, as_json: Json = False) -> None:
    """Stop a job."""
    commands = remote(url, as_json)
    commands.show_jobs([commands.client.cancel(job)])


delete = Typer(help="Delete a model, a library, a file or a job.", no_args_is_help=True)
app.add_typer(delete, name="delete")


@delete.command("model")
def delete_model(library: Library, model: str, url: Url = None) -> None:
    """Delete a model."""
    remote(url).client.delete_model(library, model)


@delete.command("library")
def delete_library(library: Library, url: Url = None) -> None:
    """Delete a library and its models."""
    remote(url).client.delete_library(library)


@delete.command("file")
def delete_file(file_id: str, url: Url = None) -> None:
    """Delete an upload that no model or unfinished job needs."""
    remote(url).client.delete_file(file_id)


@delete.command("job")
def delete_job(job: str, url: Url = None) -> None:
    """Forget a job, canceling it first if it has not ended."""
    remote(url).client.delete_job(job)
