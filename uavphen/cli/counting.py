"""The commands that make and use results."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import uavphen
from uavphen.cli import options
from uavphen.cli.console import Console, with_console
from uavphen.cli.options import PATH

if TYPE_CHECKING:
    from uavphen.results.result import Result


@click.command()
@click.argument("source", type=PATH)
@options.output("The GeoPackage. A raster, a table and a report go beside it.")
@options.counting
@click.option("--shift", type=(float, float), metavar="EAST NORTH", help="Move the flight on the map, in metres.")
@with_console
def count(console: Console, **given: Any) -> None:
    """Count organs on a flight or an orthomosaic.

    SOURCE is a Metashape .psx or camera XML, a Pix4D or OpenDroneMap folder, or an orthomosaic .tif.
    """
    finish_with(console, uavphen.count(progress=console.progress, **given))


@click.command()
@click.argument("flights", nargs=-1, required=True)
@options.output("The folder for each flight's result and the season's files.")
@click.option("--shift", is_flag=True, help="Move flights that lie shifted against the plots or the others.")
@options.counting
@with_console
def batch(console: Console, output: Path, **given: Any) -> None:
    """Count a season of flights.

    FLIGHTS is a .toml or .csv list, or projects, or a pattern such as "2026/*/flight.psx". The options are each
    flight's defaults; in their paths, {folder} is the folder of its project.
    """
    season = uavphen.batch(output=output, progress=console.progress, **given)
    flights = season.flights
    tally = ", ".join(f"{number} {status}" for status, number in flights["status"].value_counts().items())
    notes = [f"{one.flight}: {one.notes}" for one in flights.itertuples() if one.notes]
    console.finish(
        f"Flights: {tally}\nTable:  {output / 'season.csv'}\nReport: {output / 'season.html'}",
        notes,
        failed=season.failed,
    )
    if season.failed:
        raise click.exceptions.Exit(1)


@click.command()
@click.argument("result", type=PATH)
@click.option("--cell", type=float, help="The side of a grid cell, in metres.")
@options.plots
@options.output("The new GeoPackage. Default: beside RESULT, as NAME_1m.gpkg or NAME_plots.gpkg.", required=False)
@with_console
def density(console: Console, **given: Any) -> None:
    """Aggregate a result for another cell size or other plots."""
    finish_with(console, uavphen.density(progress=console.progress, **given))


@click.command()
@click.argument("images", type=PATH)
@options.model(required=True)
@options.output("A folder for YOLO files, or a .json file for COCO.")
@options.detection
@with_console
def detect(console: Console, output: Path, **given: Any) -> None:
    """Detect organs on an image or a folder of images."""
    found = uavphen.detect_images(output=output, progress=console.progress, **given)
    boxes = sum(map(len, found.values()))
    console.finish(f"{boxes:,} boxes on {len(found):,} images: {output}", found.notes, output=output, boxes=boxes)


@click.command()
@click.argument("a")
@click.argument("b")
@options.output("A GeoPackage of the points and cells, with a table beside it.", required=False)
@click.option("--radius", default=0.05, help="How far apart a pair may lie, in metres.")
@click.option("--cell", type=float, help="The side of a grid cell, in metres. Default: the result's.")
@click.option("--boundary", metavar="FILE", help="The ground to compare on, if points were placed only in patches.")
@click.option("--crs", help="The CRS of a table of points. Default: the result's.")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@with_console
def compare(console: Console, as_json: bool, **given: Any) -> None:
    """Match a result against another, or against placed points.

    B is the reference: an omission is only in B, and an error only in A. Points are a layer, or a table of x and y.
    """
    comparison = uavphen.compare(**given)
    summary = comparison.summary
    text = json.dumps(summary) if as_json else "\n".join(f"{name:<14} {value}" for name, value in summary.items())
    console.finish(text, comparison.notes, **summary)


@click.command()
@click.argument("folder", type=PATH, required=False)
@options.output("The same as FOLDER.", required=False)
@click.option("--seed", type=click.IntRange(0), default=0, help="Another seed grows another field.")
@with_console
def demo(console: Console, folder: Path = Path("demo"), output: Path | None = None, **given: Any) -> None:
    """Draw a simulated cotton flight and count it.

    The flight and its result go into FOLDER, which defaults to ./demo.
    """
    shown = uavphen.demo(output or folder, progress=console.progress, **given)
    verdict = f"Simulated flight: counted {shown.result.count} bolls, true count {shown.true_count}.\n"
    finish_with(console, shown.result, verdict, true_count=shown.true_count)


@click.command()
@click.argument("result", type=PATH)
@options.output("The HTML file.")
@with_console
def report(console: Console, output: Path, **given: Any) -> None:
    """Write a result's report again."""
    uavphen.report(output=output, **given)
    console.finish(f"Report: {output}", output=output)


def finish_with(console: Console, result: "Result", lead: str = "", **facts: Any) -> None:
    text = f"{lead}{result}\nMap:    {result.path}\nReport: {result.path.with_suffix('.html')}"
    figures = {"count": result.count, "covered_m2": result.covered_m2, "density": result.density}
    console.finish(text, result.notes, output=result.path, **figures, **facts)
