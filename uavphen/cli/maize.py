"""The commands for maize."""

from pathlib import Path
from typing import Any

import click

import uavphen
from uavphen.cli import options
from uavphen.cli.console import Console, with_console
from uavphen.traits.rows.clusterers import Clusterer


@click.command()
@click.argument("source")
@options.output("For a map, a GeoPackage. For images or a video, a folder.")
@click.option("--min-gap", type=float, help="Map: the shortest gap to list, in metres. Default: 1.")
@click.option("--seeding-rate", type=float, help="Map: seeds a hectare, to give emergence.")
@click.option("--cell", type=float, help="Map: the side of a grid cell, in metres. Default: the result's, or 5.")
@click.option("--plots", metavar="FILE", help="Map: a trial's plots. Default: the result's.")
@click.option("--centre-rows", type=int, help="Map: count only so many rows in the middle of each plot.")
@click.option("--boundary", metavar="FILE", help="Map: the field. Default: the result's, or the ground with rows.")
@click.option("--class-name", help="Map: the crop's class, if the points have several.")
@click.option("--crs", help="Map: the CRS of points that name none.")
@click.option("--model", metavar="NAME|FILE", help="Images: the detector. Default: maize-seedlings.")
@click.option("--confidence", type=float, help="Images: the lowest score. Default: the model's own.")
@click.option("--scale", type=float, help="Images: enlarge or reduce the pixels by this before detecting.")
@click.option("--device", help="Images: where the model runs.")
@click.option(
    "--clusterer", type=click.Choice(list(map(str, Clusterer))), help="Images: how rows are told apart. Default: peaks."
)
@click.option("--row-spacing", type=float, help="Images: in metres, to give the offset in metres.")
@click.option("--overlay/--no-overlay", default=None, help="Images: draw the rows on each. Default: do.")
@with_console
def rows(console: Console, output: Path, **given: Any) -> None:
    """Find crop rows, gaps and stands, or a guidance line.

    SOURCE is a result, a layer or table of points, an image, a folder of images, or a video.
    """
    found = uavphen.rows(output=output, progress=console.progress, **given)
    figures = {"rows": len(found.rows), "count": int(found.rows["count"].sum())}
    console.finish(f"{found}: {output}", found.notes, output=output, **figures)
