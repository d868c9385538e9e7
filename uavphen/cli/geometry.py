"""The commands about projects, projection and plots."""

import json
from pathlib import Path
from typing import Any

import click

import uavphen
from uavphen.cli import options
from uavphen.cli.console import Console, with_console
from uavphen.cli.options import PATH

_FACT_LINES = (
    "Project     {project} ({program})",
    "Chunk       {chunk}",
    "Flown       {date}",
    "CRS         {crs}",
    "Frames      {frames}: {aligned} aligned, {usable} to count on, {images_found} files found",
    "DSM         {dsm}",
    "Orthomosaic {orthomosaic}",
    "Resolution  {resolution_mm} mm a pixel, from {altitude_m} m (by the {altitude_from})",
    "Overlap     {front_overlap:.0%} front, {side_overlap:.0%} side",
    "Markers     {markers}, at {marker_rms_px} px RMS",
)


@click.command()
@click.argument("source", type=PATH)
@options.dsm
@options.altitude
@options.images
@options.chunk
@click.option("--crs", help="The CRS of a project that names none.")
@click.option("--json", "as_json", is_flag=True, help="Print the facts as JSON.")
@with_console
def inspect(console: Console, as_json: bool, **given: Any) -> None:
    """Tell what a project holds and what it lacks."""
    facts = uavphen.inspect(**given)
    lines = [
        line.format(**facts) for line in _FACT_LINES if all(f"{{{k}" not in line for k in facts if facts[k] is None)
    ]
    lines += [
        "Sensor      {label}, {width} x {height}, f = {focal_px:.0f} px".format(**one) for one in facts["sensors"]
    ]
    lines += [f"Problem     {problem}" for problem in facts["problems"]]
    console.finish(json.dumps(facts) if as_json else "\n".join(lines), **facts)


@click.command("to-frames")
@click.argument("project", type=PATH)
@click.argument("places")
@options.output("A CSV of id, frame, u, v. Polygons' crops go beside it, into NAME.crops.")
@click.option("--crs", help="The CRS of a table's points. Default: the project's.")
@click.option("--dsm", type=PATH, help="Take heights from this surface model.")
@click.option("--best", type=int, help="Only so many frames, nearest nadir first. Default: 1 for polygons, else all.")
@options.images
@options.chunk
@with_console
def to_frames(console: Console, output: Path, **given: Any) -> None:
    """Project points or plots onto the raw frames.

    PLACES is a table of id, x, y, z, or a layer of points or polygons.
    """
    table = uavphen.to_frames(output=output, progress=console.progress, **given)
    text = f"{table['id'].nunique():,} places in {table['frame'].nunique():,} frames: {output}"
    console.finish(text, table.attrs["notes"], output=output)


@click.command("to-map")
@click.argument("project", type=PATH)
@click.argument("pixels", type=PATH)
@options.output("A CSV of id, x, y, z.")
@options.dsm
@click.option("--crs", help="The CRS to write. Default: the project's.")
@options.images
@options.chunk
@with_console
def to_map(console: Console, output: Path, **given: Any) -> None:
    """Carry pixels of raw frames to the map.

    PIXELS is a table of id, frame, u, v.
    """
    table = uavphen.to_map(output=output, **given)
    missed = int(table["x"].isna().sum())
    notes = [f"{missed:,} rays miss the DSM or end in one of its holes. Their rows are empty."] * bool(missed)
    console.finish(f"{len(table) - missed:,} points: {output}", notes, output=output)


@click.command()
@click.argument("corners")
@options.output("The GeoPackage of plots.")
@click.option("--ranges", type=int, required=True, help="Plots from the first corner to the fourth.")
@click.option("--rows", type=int, required=True, help="Plots from the first corner to the second.")
@click.option("--range-alley", default=0.0, help="Metres between ranges.")
@click.option("--row-alley", default=0.0, help="Metres between rows.")
@click.option("--buffer", default=0.0, help="Metres to take off each side of each plot.")
@click.option("--serpentine", is_flag=True, help="Number every second range backwards.")
@click.option("--first", default=1, help="The number of the plot at the first corner.")
@click.option("--field-book", type=PATH, help="A CSV or xlsx table to join by plot number.")
@click.option("--key", default="plot", help="The field book's column of plot numbers.")
@click.option("--crs", help="The CRS of the corners, if they name none.")
@with_console
def plots(console: Console, output: Path, **given: Any) -> None:
    """Lay out a trial's plots from its four corners.

    CORNERS is a table of x and y, or a layer of four points or one polygon, in order around the trial.
    """
    laid_out = uavphen.plots(output=output, **given)
    console.finish(f"{len(laid_out):,} plots of {laid_out.area.median():.2f} m²: {output}", output=output)
