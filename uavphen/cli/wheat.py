"""The commands for wheat."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import uavphen
from uavphen.cli import options
from uavphen.cli.console import Console, with_console
from uavphen.cli.options import PATH


def _components(required: bool) -> Callable[..., Any]:
    shared: dict[str, Any] = {"metavar": "N|COLUMN", "required": required}
    return options.together(
        click.option("--grains-per-ear", help="A number, or a column that has one for each.", **shared),
        click.option("--thousand-grain-weight", help="In grams; the same.", **shared),
    )


@click.command()
@click.argument("photos", type=PATH)
@options.output("The CSV table. Means, a GeoPackage and the drawn photos go beside it.")
@click.option("--side", default=0.5, help="The frame's inner side, in metres.")
@click.option("--model", default="wheat-ears", metavar="NAME|FILE", help="The detector.")
@click.option("--confidence", type=float, help="The lowest score to count. Default: the model's own.")
@click.option("--corners", type=PATH, help="A table of image, x1, y1 ... y4, for frames that were not found.")
@click.option("--field-book", type=PATH, help="A table with the column image, and others such as plot or variety.")
@click.option("--plots", metavar="FILE", help="Polygons, which the photos join by their GPS.")
@click.option("--by", help="The column to take means by, or `folder`. Default: plot, else variety.")
@_components(required=False)
@with_console
def quadrat(console: Console, output: Path, **given: Any) -> None:
    """Count wheat ears in photos of a counting frame."""
    found = uavphen.quadrat(output=output, progress=console.progress, **given)
    figures = {"photos": len(found.photos), "counted": int(found.photos["count"].count())}
    console.finish(f"{found}: {output}", found.notes, output=output, **figures)


@click.command("yield")
@click.argument("result", type=PATH)
@options.output("A GeoPackage of the cells and plots, with a table beside it.")
@_components(required=True)
@click.option("--factor", default=1.0, help="From visible ears to true ones, as `evaluate --field` fits it.")
@with_console
def grain_yield(console: Console, output: Path, **given: Any) -> None:
    """Turn a result's ears into tonnes a hectare."""
    name, zones = [*uavphen.grain_yield(output=output, **given).items()][-1]
    console.finish(f"{zones['yield_t_ha'].mean():.2f} t/ha over {len(zones):,} {name}: {output}", output=output)
