"""Train a detector, and give it its card."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from uavphen import __version__
from uavphen.detect.cards import CARD_FORMAT, MODEL_SUFFIXES, card_path, describe_card, find_model, models
from uavphen.detect.settings import require_between
from uavphen.errors import InputError, OutputError
from uavphen.learn.calibration import calibrate
from uavphen.learn.dataset import Dataset
from uavphen.learn.reading import open_dataset
from uavphen.learn.recipe import AGRICULTURAL, RANDOM, Recipe
from uavphen.learn.repairs import spellings
from uavphen.learn.runs import Run, model_suffix, run_training, starting_weights
from uavphen.learn.splits import with_val
from uavphen.outputs import check_targets, staged
from uavphen.paths import PathLike
from uavphen.progress import Progress, silent

Data = PathLike | Dataset
_FEW_ORGANS = 300  # in validation
_WEAK_F1 = 0.5


@dataclass(frozen=True)
class Trained:
    path: Path
    card: dict[str, Any]
    notes: list[str]

    def __str__(self) -> str:
        return describe_card(self.card)

    def __repr__(self) -> str:
        return f"<Trained {self}>"


def train(
    data: Data | Sequence[Data],
    output: PathLike,
    *,
    organ_size: float | None = None,
    resolution: float | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Trained:
    """Train on one data set or several, and write the model with its card. Call it again to go on after a stop.

    The options are those of `uavphen train`, with underscores.
    """
    recipe = Recipe.of(**options)
    path = _model_path(Path(output), recipe)
    check_targets([path, card_path(path)], overwrite)
    sets = prepared(data, recipe.seed, progress)
    organ_size_m, is_estimate = _organ_size(sets, organ_size, resolution, recipe)
    folder = path.with_suffix(".training")
    run = run_training(sets, recipe, folder, overwrite, progress)
    card = _card(run, path.stem, sets, recipe) | {"organ_size_m": organ_size_m, "resolution_is_estimate": is_estimate}
    card |= calibrate(run.model, sets, organ_size_m, progress)
    with staged(path, card_path(path)) as (model_draft, card_draft):
        shutil.copyfile(run.model, model_draft)
        card_draft.write_text(json.dumps(card, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
    shutil.rmtree(folder)
    return Trained(path, models(path)[0], _notes(sets, recipe, card))


def prepared(data: Data | Sequence[Data], seed: int, progress: Progress) -> list[Dataset]:
    """Each set with its train and val, and all with one list of the classes that have labels."""
    given: Any = data if isinstance(data, list | tuple) else [data]
    sets = [open_dataset(one, progress=progress) for one in given]
    for one in sets:
        if not len(one.only("", "train").boxes):
            raise InputError(f"{one.name} has no labelled organs to train on. Check it with `uavphen dataset`.")
    sets = [with_val(one, seed) for one in sets]
    if not any(len(one.only("val").boxes) for one in sets):
        raise InputError("The validation images have no labelled organs. Split again with `uavphen dataset --split`.")
    spelled = spellings([one.classes[kind] for one in sets for kind in np.unique(one.boxes.classes)], [])
    names = [one.name for one in sets]
    return [
        replace(one.numbered_as(spelled), name=one.name if names.count(one.name) == 1 else f"{one.name} {number}")
        for number, one in enumerate(sets, 1)
    ]


def _model_path(output: Path, recipe: Recipe) -> Path:
    suffix = model_suffix(recipe.architecture)
    if output.suffix.lower() in set(MODEL_SUFFIXES) - {suffix}:
        raise OutputError(f"{output} must end in {suffix} for {recipe.architecture}.")
    return output if output.suffix.lower() == suffix else output.with_name(output.name + suffix)


def _organ_size(
    sets: list[Dataset], organ_size: float | None, resolution: float | None, recipe: Recipe
) -> tuple[float | None, bool]:
    """The longer side of a typical box in metres, and whether resolutions that follow from it are estimates."""
    if organ_size is not None and resolution is not None:
        raise InputError("Give either --organ-size or --resolution, not both.")
    if organ_size is not None:
        require_between("--organ-size (in metres)", organ_size, 0.001, 2)
        return organ_size, True
    if resolution is not None:
        require_between("--resolution (in millimetres)", resolution, 0.01, 1000)
    if sizes := [one.box_px * known / 1000 for one in sets if (known := resolution or one.resolution_mm)]:
        return round(float(np.mean(sizes)), 4), False
    if (start := starting_weights(recipe)) and (card := models(start)[0]).get("classes") == sets[0].classes:
        return card.get("organ_size_m"), True
    return None, True


def _card(run: Run, name: str, sets: list[Dataset], recipe: Recipe) -> dict[str, Any]:
    start = starting_weights(recipe)
    origin = start.stem if start else RANDOM if recipe.start == AGRICULTURAL else recipe.start
    data = [f"{one.name}, {len(one.only('train').pictures)} images. {one.terms or 'No terms stated.'}" for one in sets]
    return {
        "format": CARD_FORMAT,
        "name": name,
        "classes": sets[0].classes,
        "sha256": [find_model(run.model).sha256],
        "architecture": recipe.architecture,
        "data": " ".join(data),
        "start_data": start and models(start)[0].get("data"),
        "recipe": asdict(recipe) | {"start": origin, "uavphen": __version__} | run.facts,
    }


def _notes(sets: list[Dataset], recipe: Recipe, card: dict[str, Any]) -> list[str]:
    notes = []
    for one in sets:
        if changed := [file for file, _ in one.repairs if file]:
            notes.append(f"{len(changed)} repairs were made on reading {one.name}. `uavphen dataset` lists them.")
        train_frames, val_frames = ({p.frame for p in one.only(split).pictures} for split in ("train", "val"))
        if shared := train_frames & val_frames - {""}:
            notes.append(f"{len(shared)} frames of {one.name} seem to be in both train and val, which flatters it.")
        if one.pictures and not (card["figures"][one.name]["f1"] or 0) >= _WEAK_F1:
            notes.append(f"The model finds under half of the organs of {one.name}. Train longer, or label more.")
    if recipe.start == AGRICULTURAL and starting_weights(recipe) is None:
        notes.append(f"There are no agricultural weights for {recipe.architecture}, so it started from random ones.")
    if (organs := sum(len(one.only("val").boxes) for one in sets)) < _FEW_ORGANS:
        notes.append(f"The confidence rests on only {organs} organs in validation, so counts may be biased.")
    if "resolutions" not in card:
        notes.append("Without --organ-size or --resolution, a count cannot suit a flight's resolution to this model.")
    return notes
