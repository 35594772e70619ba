"""The commands that look into a scan."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from spinscan.cli import options
from spinscan.cli.exit_codes import NO_MATCH
from spinscan.cli.options import keywords, remote

app = Typer()


@app.command()
def search(
    library: options.Library,
    scan: options.Scan,
    units: options.Units = None,
    viewpoint: options.Viewpoint = None,
    intrinsics: options.Intrinsics = None,
    depth_scale: options.DepthScale = None,
    spacing: options.Spacing = None,
    series: options.Series = None,
    floats_per_point: options.FloatsPerPoint = None,
    columns: options.Columns = None,
    model: options.Models = None,
    min_confidence: options.MinConfidence = None,
    detect: Annotated[bool, Option("--detect", help="Search as a survey, whatever the size.")] = False,
    regions_only: Annotated[bool, Option("--regions-only", help="Detect, but identify nothing.")] = False,
    csv: options.Csv = None,
    geojson: Annotated[Path | None, Option(dir_okay=False, help="Also write the footprints here.")] = None,
    overlay: options.Overlays = None,
    url: options.Url = None,
    as_json: options.Json = False,
) -> None:
    """Find a library's models in a scan, a survey or a CT volume."""
    from spinscan.cli.remote import Downloads

    given = keywords(units=units, viewpoint=viewpoint, camera=intrinsics, depth_scale=depth_scale)
    given |= keywords(spacing=spacing, series=series, floats_per_point=floats_per_point, columns=columns)
    given |= keywords(models=model or None, min_confidence=min_confidence)
    downloads = Downloads(csv, geojson, overlay or ())
    if not remote(url, as_json).search(library, scan, given, downloads, detect, regions_only):
        raise Exit(NO_MATCH)


@app.command("overlay")
def draw_overlay(
    job: Annotated[str, Argument(help="A search or a horizon job. `spinscan jobs` lists them.")],
    files: Annotated[
        list[Path], Argument(dir_okay=False, help=".png; of a range scan, .ply or .glb; of CT, .nrrd.")
    ],
    only: Annotated[int | None, Option(help="Draw only this object, counted from 1.")] = None,
    points: Annotated[int | None, Option(help="For .ply and .glb: the most points of the scan.")] = None,
    image: Annotated[str | None, Option(help="For a coregistration's .png: only this image.")] = None,
    uncorrected: Annotated[
        bool, Option("--uncorrected", help="For .png: without the offsets, or at the horizon's prior.")
    ] = False,
    url: options.Url = None,
) -> None:
    """Draw a past job's result over its input."""
    from spinscan.cli.remote import Downloads

    given = keywords(only=only, points=points, image=image, corrected=False if uncorrected else None)
    Downloads(overlays=files).write(remote(url).client, job, **given)


@app.command()
def inspect(
    file: Annotated[Path, Argument(exists=True, help="Any file that spinscan reads, or a folder of slices.")],
    units: options.Units = None,
    intrinsics: options.Intrinsics = None,
    depth_scale: options.DepthScale = None,
    spacing: options.Spacing = None,
    series: options.Series = None,
    floats_per_point: options.FloatsPerPoint = None,
    columns: options.Columns = None,
    url: Annotated[str | None, Option(help="A server to ask. Default: SPINSCAN_URL, else none.")] = None,
    as_json: options.Json = False,
) -> None:
    """Say what a file holds. This needs no server."""
    from spinscan import local
    from spinscan.cli.display import print_inspection, print_json

    given = keywords(units=units, camera=intrinsics, depth_scale=depth_scale, spacing=spacing, series=series)
    given |= keywords(floats_per_point=floats_per_point, columns=columns)
    inspector = remote(url) if url or os.environ.get("SPINSCAN_URL") else local
    (print_json if as_json else print_inspection)(inspector.inspect(file, **given))
