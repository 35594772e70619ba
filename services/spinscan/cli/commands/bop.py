"""The command that runs a dataset of the BOP benchmark."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from spinscan.cli import options

app = Typer()


@app.command()
def bop(
    folder: Annotated[Path, Argument(exists=True, file_okay=False, help="The dataset, such as lmo/.")],
    split: Annotated[
        str | None, Option(help="The folder of scenes. Default: test, else test_primesense.")
    ] = None,
    models: Annotated[
        str | None, Option(help="The folder of models. Default: models, else models_cad.")
    ] = None,
    targets: Annotated[
        Path | None,
        Option(exists=True, dir_okay=False, help="What to look for. Default: the test split's own list."),
    ] = None,
    sensor: Annotated[str | None, Option(help="Which sensor, if a scene has folders depth_SENSOR.")] = None,
    output: Annotated[
        Path | None, Option(dir_okay=False, help="The CSV to write. Default: spinscan_DATASET-SPLIT.csv.")
    ] = None,
    parallel: Annotated[int, Option(min=1, max=64, help="How many images are under way at a time.")] = 1,
    url: options.Url = None,
) -> None:
    """Search a BOP dataset's depth images, and write the poses as BOP's CSV."""
    from spinscan.cli.bop_dataset import read_dataset
    from spinscan.cli.bop_run import run_dataset
    from spinscan.client import Client

    dataset = read_dataset(folder, split=split, models=models, targets=targets, sensor=sensor)
    with Client(url) as client:
        raise Exit(run_dataset(client, dataset, output or Path(dataset.result_name), parallel))
