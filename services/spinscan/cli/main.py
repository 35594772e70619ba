"""The command line. Each command imports what it needs only when it runs, so that --help is quick."""

import gc
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option, Typer

from spinscan.cli.commands import bop, catalog, finding, imaging, running

app = Typer(
    help="Find known objects in 3D scans.\n\n"
    "Exit codes: 0 done, 1 no match, 2 bad input, 3 server unreachable or at fault.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


@app.command()
def demo(
    scene: Annotated[
        Literal["bench", "survey", "ct", "multisensor", "horizon"],
        Argument(help="A workbench, an airborne survey, a bag, range with images, or a skyline."),
    ] = "bench",
    output: Annotated[Path, Option(help="The picture to write.")] = Path("spinscan-demo.png"),
) -> None:
    """Find simulated objects in a simulated scan, from start to end."""
    if output.suffix.lower() != ".png" or not output.parent.is_dir():
        raise ValueError(f"Cannot write {output}: name a .png file in a folder that exists.")
    if scene in ("bench", "survey"):
        raise Exit(import_module("spinscan.cli.demo").run(scene, output))
    raise Exit(import_module(f"spinscan.cli.demo_{scene}").run(output) or 0)


for commands in (running, finding, imaging, bop, catalog):
    app.add_typer(commands.app)


def main() -> None:
    # Imports make many objects and no garbage. Collecting, then and at exit, is a fifth of a short command.
    gc.set_threshold(100_000)
    try:
        app(prog_name="spinscan")
    except Exception as error:
        from spinscan.cli.failures import explain

        message, code = explain(error)
        print(message, file=sys.stderr)
        sys.exit(code)
    finally:
        gc.freeze()
