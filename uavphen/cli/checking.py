"""The commands for looking at detections and correcting them."""

import json
import re
from pathlib import Path
from typing import Any

import click

import uavphen
from uavphen.cli import options
from uavphen.cli.console import Console, with_console
from uavphen.cli.counting import finish_with
from uavphen.cli.options import PATH


@click.command()
@click.argument("source", type=PATH)
@options.output("The patch, as a PNG.")
@options.model(required=False)
@click.option("--boundary", metavar="FILE", help="The field to take the patch from.")
@click.option(
    "--patch", type=click.IntRange(0), default=0, help="0 is the field's middle; other numbers are elsewhere."
)
@options.dsm
@options.altitude
@options.images
@options.chunk
@with_console
def preview(console: Console, **given: Any) -> None:
    """Detect on one small patch, and print its boxes as JSON."""
    shown = uavphen.preview(**given)
    console.finish(json.dumps(shown), **shown)


@click.command()
@click.argument("result", type=PATH)
@options.output("The folder for the patches.")
@click.option("--organ", type=int, help="The organ's id.")
@click.option("--at", type=(float, float), metavar="X Y", help="A place, in the result's CRS.")
@click.option("--within", default=0.05, help="Take the organ within so many metres of that place.")
@click.option("--frame", help="The frame to show a place in. Default: the one that answered for it.")
@click.option("--side", type=click.IntRange(32, 4096), default=384, help="Of a patch, in pixels.")
@with_console
def crops(console: Console, **given: Any) -> None:
    """Cut an organ or a place out of its raw frames, and print the boxes as JSON."""
    shown = uavphen.crops(**given)
    console.finish(json.dumps(shown), **shown)


@click.command()
@click.argument("result", type=PATH)
@click.option("--delete", type=int, multiple=True, metavar="ID", help="Delete a false organ.")
@click.option("--add", type=(str, float, float), multiple=True, metavar="FRAME U V", help="Add a missed organ.")
@click.option("--box", type=(float, float), metavar="W H", help="Its size in pixels. Default: the usual organ's.")
@click.option("--class", "class_name", help="Its class, if there are several.")
@click.option("--undo", is_flag=True, help="Take back the last edit.")
@with_console
def edit(console: Console, **given: Any) -> None:
    """Correct a result. Its counts and all its files follow."""
    finish_with(console, uavphen.edit(**given))


@click.command()
@click.argument("result", type=PATH)
@options.output("The folder for the patches to count.", required=False)
@click.option("--patches", default=20, help="How many to write.")
@click.option("--counts", metavar="N,N,...", help="What you counted in each, in order.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Another seed takes other patches.")
@with_console
def check(console: Console, result: Path, seed: int, counts: str | None = None, **given: Any) -> None:
    """Measure the detector's bias on a flight.

    First write random patches with -o, and count the organs whose centres lie in each one's square. Then give
    those numbers with --counts.
    """
    if (counts is None) != ("output" in given):
        raise click.UsageError("Give either -o or --counts.")
    if counts is None:
        shown = uavphen.check_patches(result, seed=seed, progress=console.progress, **given)
        console.finish(
            f"Count the organs in the square on each of {len(shown)} patches: {given['output']}", patches=shown
        )
        return
    from uavphen.traits.bias import describe_bias

    if not re.fullmatch(r"\s*\d+(\s*,\s*\d+)*\s*", counts):
        raise click.UsageError("--counts takes whole numbers with commas between them.")
    figures: dict[str, Any] = uavphen.check(result, list(map(int, counts.split(","))), seed=seed)
    console.finish(describe_bias(figures), **figures)


@click.command()
@click.argument("source", type=PATH)
@click.option("-o", "--output", type=PATH, required=True, help="The data set's folder. What it holds already stays.")
@click.option("--box", type=(float,) * 4, multiple=True, metavar="U0 V0 U1 V1", help="A box drawn on the image.")
@click.option("--class", "class_name", default="organ", help="The class of those boxes.")
@with_console
def labels(console: Console, source: Path, output: Path, box: list[list[float]], class_name: str) -> None:
    """Add to a YOLO data set: a result's corrected patches, or an image with its boxes."""
    patches = 1
    if source.suffix.lower() == ".gpkg":
        patches = uavphen.export_labels(source, output)
    else:
        uavphen.label_image(source, box, class_name, output)
    console.finish(f"{patches} labelled patches: {output}", output=output, patches=patches)
