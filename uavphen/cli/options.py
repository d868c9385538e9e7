"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from uavphen.detect.architectures import ARCHITECTURES
from uavphen.detect.settings import MergeMetric, MergeRule, ModelSettings, Precision, Slicing
from uavphen.jobs.options import CountOptions
from uavphen.learn.recipe import DEFAULT_EPOCHS, Recipe

PATH = click.Path(path_type=Path)
_Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def together(*options: _Decorator) -> _Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _choice(name: str, values: Any, default: str | None, text: str) -> _Decorator:
    return click.option(
        name,
        type=click.Choice(list(map(str, values)), case_sensitive=False),
        default=default and str(default),
        help=text,
    )


def output(text: str, required: bool = True) -> _Decorator:
    return together(
        click.option("-o", "--output", type=PATH, required=required, help=text),
        click.option("--overwrite", is_flag=True, help="Replace existing files."),
    )


def model(required: bool) -> _Decorator:
    return click.option(
        "--model", required=required, metavar="NAME|FILE", help="A name from `uavphen models`, or a model file."
    )


chunk = click.option("--chunk", help="The Metashape chunk's label or id, if several are usable.")
dsm = click.option("--dsm", type=PATH, help="The surface model. Default: the one that lies with the project.")
altitude = click.option("--altitude", type=float, help="Rough height above the crop in metres, instead of a DSM.")
images = click.option("--images", type=PATH, help="The folder of the frames, if they have moved.")
plots = click.option("--plots", metavar="FILE", help="Polygons to count in, each with its own columns.")
detection = together(
    click.option("--confidence", type=float, help="The lowest score to count. Default: the model's own."),
    click.option(
        "--device", default=ModelSettings.device, help="Where the model runs: cpu, cuda, or another of OpenVINO's."
    ),
    _choice("--precision", Precision, ModelSettings.precision, "auto takes bf16 only where counts are known to hold."),
    click.option("--iou", default=ModelSettings.iou, help="Overlap at which two boxes in a slice are one."),
    click.option("--slice-size", default=Slicing.slice_size, help="The largest side of a slice, in pixels."),
    click.option(
        "--overlap", type=float, help="Of slices, as a share of their size. Default: 0.1, or less for small organs."
    ),
    _choice("--merge", MergeRule, Slicing.merge, "How boxes from neighbouring slices merge."),
    _choice("--merge-metric", MergeMetric, Slicing.merge_metric, "Intersection over union, or over the smaller box."),
    click.option("--merge-threshold", default=Slicing.merge_threshold, help="The overlap at which they merge."),
    click.option("--whole-frame", is_flag=True, help="Also look at each image reduced to one slice."),
    click.option("--scale", type=float, help="Enlarge the pixels by this. Default: as the model's card says."),
    click.option(
        "--resolution", type=float, help="Millimetres a pixel, to suit images to the model. A count knows it."
    ),
)
counting = together(
    model(required=False),
    click.option("--detections", type=PATH, help="Boxes made elsewhere: a folder of YOLO files, or a COCO file."),
    dsm,
    altitude,
    click.option("--dtm", type=PATH, help="A terrain model, to give the organs' height above ground."),
    images,
    click.option(
        "--boundary", metavar="FILE", help="The field. Default: the plots, else the ground that is covered well."
    ),
    plots,
    click.option("--cell", default=CountOptions.cell, help="The side of a grid cell, in metres."),
    click.option("--views", type=int, help="Frames to look at each spot from. Default: 4 with plots, else 1."),
    chunk,
    click.option("--crs", help="The result's CRS, and that of a project which names none."),
    click.option("--resized-frames", is_flag=True, help="Accept frames of another size than the calibration."),
    click.option("--trust-surface", is_flag=True, help="Do not check the DSM or altitude against the frames first."),
    click.option("--scheduler", metavar="ADDRESS", help="Detect on a Dask cluster."),
    detection,
)
training = together(
    _choice("--architecture", ARCHITECTURES, None, f"The network. Default: that of --start, or {Recipe.architecture}."),
    click.option("--start", default=Recipe.start, help="agricultural, generic, random, or a model's name or file."),
    click.option("--head-only", is_flag=True, help="Keep the start's features, and train only the last layers."),
    click.option("--epochs", type=float, help=f"Passes over the images' pixels. Default: {DEFAULT_EPOCHS}."),
    click.option("--minutes", type=float, help="Train for this long instead."),
    click.option("--augmentations", default=",".join(Recipe.augmentations), help="Or none."),
    click.option("--crop", default=Recipe.crop, help="The side of a training sample, in pixels."),
    click.option("--batch", default=Recipe.batch, help="Samples in each step."),
    click.option("--learning-rate", default=Recipe.learning_rate, help="At its peak."),
    click.option("--seed", default=Recipe.seed, help="Of the samples, and of a split."),
    click.option("--device", default=Recipe.device, help="cpu or cuda."),
)
organ_size = together(
    click.option("--organ-size", type=float, help="A typical organ's length in metres, to estimate the resolution."),
    click.option("--resolution", type=float, help="The images' millimetres a pixel, if known."),
)
