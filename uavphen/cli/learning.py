"""The commands for data sets and models."""

import json
from pathlib import Path
from typing import Any

import click

import uavphen
from uavphen.cli import options
from uavphen.cli.console import Console, with_console
from uavphen.cli.options import PATH
from uavphen.learn.recipe import FORMATS, STUDIES, TILE_PX

_REPAIRS_SHOWN = 20


@click.command()
@click.argument("source")
@options.output("A new folder for the repaired set. Without it, the set is only checked.", required=False)
@click.option("--to", type=click.Choice(FORMATS), default=FORMATS[0], help="The format to write.")
@click.option("--from", "labels", metavar="FORMAT", help="The format to read, if the folder holds several.")
@click.option("--tile", type=int, is_flag=False, flag_value=TILE_PX, help=f"Cut into tiles: {TILE_PX} px, or so many.")
@click.option("--split", metavar="7:2:1", help="Split anew. Default: 7:2:1, unless the set has a val.")
@click.option("--folds", type=int, help="Write fold1.yaml and so on, for cross-validation.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Of the split.")
@click.option("--class-name", help="For points and masks, which name no class.")
@click.option("--box", type=float, help="The side of a point's box, in pixels. Default: from the points' spacing.")
@click.option("--fit-green", is_flag=True, help="Fit each point's box to the green around it, as for seedlings.")
@click.option("--terms", help="Who labelled the set, and its licence, for the model's card.")
@click.option("--resolution", type=float, help="The images' millimetres a pixel, if known.")
@with_console
def dataset(console: Console, source: str, output: Path | None = None, **given: Any) -> None:
    """Check, convert, cut and split labelled images.

    SOURCE is a folder or data.yaml in any usual format, a folder of frames, an orthomosaic, hf:OWNER/SET on
    huggingface.co, or agml:NAME. `uavphen dataset list` shows AgML's names.
    """
    if source == "list" and not Path(source).exists():
        table = uavphen.agml_datasets()
        console.finish(table.to_string(index=False), datasets=table.to_dict("records"))
        return
    data = uavphen.dataset(source, output, progress=console.progress, **given)
    repairs = [f"{file}: {change}".removeprefix(": ") for file, change in data.repairs]
    if output is not None and len(repairs) > _REPAIRS_SHOWN:
        repairs[_REPAIRS_SHOWN:] = [f"{len(repairs) - _REPAIRS_SHOWN} more are in {output / 'repairs.csv'}"]
    console.finish(str(data), repairs, output=output, images=len(data.pictures), boxes=len(data.boxes))


@click.command()
@click.argument("data", nargs=-1, required=True, type=PATH)
@options.output("The model, as NAME.onnx. Its card goes beside it.")
@options.training
@options.organ_size
@with_console
def train(console: Console, **given: Any) -> None:
    """Train a detector on one data set or several.

    A run that was stopped goes on when the same command is given again.
    """
    trained = uavphen.train(progress=console.progress, **given)
    figures = next(iter(trained.card["figures"].values()))
    facts = {
        "confidence": trained.card["confidence"],
        "ap50": figures["ap50"],
        "counting_error": figures["counting_error"],
    }
    console.finish(f"{trained}\nModel: {trained.path}", trained.notes, output=trained.path, **facts)


@click.command()
@click.argument("source", type=PATH)
@options.output("A folder for tables and figures.", required=False)
@options.model(required=False)
@click.option("--split", help="train, val, test or all. Default: val.")
@click.option("--robustness", is_flag=True, help="Also try the images darker, brighter, blurred and compressed.")
@click.option("--field", type=PATH, help="A table of counts made in the field, for a result's plots.")
@click.option("--key", default="plot", help="The column that names the plots, in both.")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@options.detection
@with_console
def evaluate(console: Console, as_json: bool, **given: Any) -> None:
    """Judge a model on a data set, or a result by field counts."""
    found = uavphen.evaluate(progress=console.progress, **given)
    console.finish(json.dumps(found.summary) if as_json else str(found), found.notes, **found.summary)


@click.command()
@click.argument("folder", type=PATH)
@click.option("--images", type=PATH, help="The frames or tiles to label. Needed the first time.")
@click.option("--model", metavar="NAME|FILE", help="To pre-label the first round.")
@click.option("--class-name", help="What to call that model's boxes.")
@click.option("--tiles", default=10, help="In the first round. Each later one has twice as many.")
@click.option("--accept", is_flag=True, help="Take the tiles that were not touched as right.")
@click.option("--minutes", type=float, help="Of training, each round. Default: 10.")
@click.option("--device", help="cpu or cuda.")
@options.organ_size
@with_console
def annotate(console: Console, **given: Any) -> None:
    """Label with a model's help, round by round.

    Each call takes the corrections in FOLDER, trains on them, and adds a round of pre-labelled tiles for LabelMe.
    """
    step = uavphen.annotate(progress=console.progress, **given)
    console.finish(str(step), step.notes, folder=step.folder, waiting=step.waiting, model=step.model)


@click.command()
@click.argument("kind", type=click.Choice(STUDIES))
@click.argument("data", type=PATH)
@options.output("The folder for results.csv and its figure.")
@click.option("--seeds", default=3, help="Runs of each condition.")
@click.option(
    "--folds", type=int, help="Of cross-validation; 1 takes the set's val. Default: 5 for architectures, else 1."
)
@click.option("--only", metavar="A,B", help="These architectures, starts, augmentations or percentages.")
@click.option("--generic", type=PATH, help="A COCO checkpoint, as the generic start of an Ultralytics network.")
@options.training
@with_console
def study(console: Console, output: Path, **given: Any) -> None:
    """Compare architectures, starts, augmentations or label quality.

    A study that was stopped goes on when the same command is given again.
    """
    found = uavphen.study(output=output, progress=console.progress, **given)
    console.finish(f"{found}\nResults: {output / 'results.csv'}", found.notes, output=output)


@click.command()
@click.argument("files", nargs=-1)
@with_console
def models(console: Console, files: tuple[str, ...]) -> None:
    """Describe the shipped detectors, or your own FILES."""
    from uavphen.detect.cards import describe_card

    cards = uavphen.models(*files)
    console.finish("\n\n".join(map(describe_card, cards)), models=cards, version=uavphen.__version__)
