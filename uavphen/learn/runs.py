"""One run of training, in a folder from which it can go on after an interruption."""

import hashlib
import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from uavphen.detect.architectures import DEFAULT, LITE, TORCHVISION
from uavphen.detect.cards import shipped_or_file
from uavphen.detect.workers import WorkerError, call_apart, require_torch
from uavphen.errors import InputError, OutputError
from uavphen.learn.dataset import Dataset
from uavphen.learn.recipe import AGRICULTURAL, GENERIC, RANDOM, Recipe
from uavphen.outputs import staged
from uavphen.progress import Progress

AGRICULTURAL_WEIGHTS = Path(__file__).with_name("agricultural.onnx")
_STATE_FORMAT = 1


@dataclass(frozen=True)
class Run:
    model: Path
    facts: dict[str, Any]  # steps, seconds, first_loss, last_loss, parameters, gflops


def model_suffix(architecture: str) -> str:
    return ".pth" if architecture in TORCHVISION else ".onnx"


def run_training(sets: list[Dataset], recipe: Recipe, folder: Path, overwrite: bool, progress: Progress) -> Run:
    """Only the sets' train images reach the network."""
    require_torch("Training")
    learning, start = [one.only("train") for one in sets], starting_weights(recipe)
    if recipe.head_only and start is None:
        raise InputError(f"--head-only needs a trained {recipe.architecture} as its --start.")
    state, stamp, facts = folder / "state.pt", folder / "run.json", folder / "facts.json"
    model = folder / f"model{model_suffix(recipe.architecture)}"
    run = json.dumps({"format": _STATE_FORMAT, "key": run_key(learning, recipe, start)})
    if state.exists() and not (stamp.exists() and stamp.read_text() == run):
        if not overwrite:
            raise OutputError(
                f"{folder} holds an unfinished run with other data or settings. Repeat that command to finish it, "
                "or start anew with --overwrite."
            )
        state.unlink()
    with staged(stamp) as (draft,):
        draft.write_text(run)
    progress("Training", 0, 1000)
    try:
        call_apart(
            "uavphen.learn.fitting_program:run",
            *(learning, recipe, start, state, model, facts),
            on_progress=lambda done: progress("Training", int(1000 * done), 1000),
        )
    except WorkerError as error:
        raise InputError(f"Training stopped: {error}.") from error
    return Run(model, json.loads(facts.read_bytes()))


def starting_weights(recipe: Recipe) -> Path | None:
    if recipe.start == AGRICULTURAL:
        return AGRICULTURAL_WEIGHTS if recipe.architecture in (DEFAULT, LITE) else None
    return None if recipe.start in (RANDOM, GENERIC) else shipped_or_file(recipe.start)


def run_key(sets: list[Dataset], recipe: Recipe, start: Path | None) -> str:
    """Of all that decides the weights, but not of where the files lie or the work is done."""
    digest = hashlib.sha256(ascii(replace(recipe, device="cpu", start="" if start else recipe.start)).encode())
    digest.update(start.read_bytes() if start else b"")
    for one in sets:
        for picture in one.pictures:
            digest.update(ascii((one.classes, picture.name, picture.path.stat().st_size)).encode())
            digest.update(picture.boxes.corners.round(2).tobytes() + picture.boxes.classes.astype("<i8").tobytes())
    return digest.hexdigest()
