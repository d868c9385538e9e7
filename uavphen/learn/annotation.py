"""The labelling cycle: hand out pre-labelled tiles, take the corrections back, train, and hand out twice as many.

A round's folder appears whole and is never written to again, so no correction can be lost.
"""

import hashlib
import json
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from uavphen.detect.cards import find_model
from uavphen.detect.exif import read_upright
from uavphen.detect.settings import ModelSettings, Slicing, require_between
from uavphen.detect.slicing import SlicedDetector
from uavphen.errors import InputError, OutputError
from uavphen.learn.choosing import choose_tiles
from uavphen.learn.dataset import Dataset
from uavphen.learn.description import describe
from uavphen.learn.formats import labelme
from uavphen.learn.formats.labels import parsing
from uavphen.learn.reading import Reading, open_dataset
from uavphen.learn.recipe import Recipe
from uavphen.learn.training import train
from uavphen.learn.writing import save_tile
from uavphen.outputs import staged
from uavphen.paths import IMAGE_SUFFIXES, PathLike, files_under, without_suffix
from uavphen.progress import Progress, silent

_FORMAT = 1
_STATE_FILE, _ROUND_FILE = "annotate.json", "round.json"
_LOWEST_SCORE = 0.05


@dataclass(frozen=True)
class Step:
    folder: Path | None  # the tiles to correct now; None when the images are used up
    waiting: list[str]
    model: Path | None = None  # the newest
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        model = f"\nModel: {self.model}" * (self.model is not None)
        if self.folder is None:
            return f"All tiles are labelled.{model}"
        return (
            f"{len(self.waiting)} tiles wait in {self.folder}. Correct them in LabelMe, tick `checked` on those that "
            f"are right as they are, and run this again.{model}"
        )


def annotate(
    folder: PathLike,
    *,
    images: PathLike | None = None,
    model: PathLike | None = None,
    class_name: str | None = None,
    tiles: int = 10,
    accept: bool = False,
    organ_size: float | None = None,
    resolution: float | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Step:
    """Take the next step in `folder`. The first call needs `images`; later ones remember all that they are given.

    The other options are those of `train`.
    """
    require_between("--tiles", tiles, 2, 10_000)
    home = Path(folder)
    given = {"organ_size": organ_size, "resolution": resolution, **options}
    state = _state(home, images, model, class_name, {name: value for name, value in given.items() if value is not None})
    rounds = sorted((path.parent for path in home.glob(f"labels/round-*/{_ROUND_FILE}")), key=_number)
    handed_out = [(place, tile) for place in rounds for tile in _read(place / _ROUND_FILE)["tiles"]]
    notes, newest = [], home / f"model-{len(rounds)}.onnx"
    if rounds and not newest.exists():
        waiting = [tile["name"] for place, tile in handed_out if place == rounds[-1] and _is_untouched(place, tile)]
        if waiting and not accept:
            return Step(rounds[-1], waiting, next(home.glob(f"model-{len(rounds) - 1}.onnx"), None))
        data = replace(_corrected(home, handed_out, progress), resolution_mm=_resolution(state))
        trained = train(data, newest, overwrite=True, progress=progress, **{"minutes": 10} | state["training"])
        notes = [f"Trained on {data}.", *trained.notes]
    count = 2 * _read(rounds[-1] / _ROUND_FILE)["asked"] if rounds else tiles
    place = home / "labels" / f"round-{len(rounds) + 1}"
    names = _hand_out(place, state, newest if rounds else None, [tile for _, tile in handed_out], count, progress)
    return Step(place if names else None, names, newest if rounds else None, notes)


def _state(
    home: Path, images: PathLike | None, model: PathLike | None, class_name: str | None, training: dict[str, Any]
) -> dict[str, Any]:
    path = home / _STATE_FILE
    if path.exists():
        state = _read(path)
    elif images is None:
        raise InputError(f"{home} holds no labelling yet. Give the frames or tiles to label with --images.")
    elif home.exists() and (home.is_file() or any(home.iterdir())):
        raise OutputError(f"{home} is not empty. Choose a new folder.")
    else:
        state = {"format": _FORMAT, "model": None, "class_name": None, "training": {}}
    if images is not None:
        if not Path(images).is_dir() or home.resolve().is_relative_to(Path(images).resolve()):
            raise InputError(
                f"{images} must be a folder of images, apart from {home}. For an orthomosaic, see `uavphen dataset`."
            )
        state["images"] = str(Path(images).resolve())
    if model is not None:
        state["model"] = os.fspath(find_model(model).path.resolve() if Path(model).is_file() else model)
    state["class_name"] = class_name or state["class_name"]
    state["training"] |= training
    Recipe.of(**{name: value for name, value in state["training"].items() if name not in ("organ_size", "resolution")})
    with staged(path) as (draft,):
        draft.write_text(json.dumps(state, indent=1, default=os.fspath))
    return state


def _resolution(state: dict[str, Any]) -> float | None:
    """Tiles of an orthomosaic know their own."""
    return state["training"].get("resolution") or describe(Path(state["images"])).facts.get("resolution_mm")


def _read(path: Path) -> dict[str, Any]:
    with parsing(path, "labelling state"):
        content = dict(json.loads(path.read_bytes()))
        if content["format"] > _FORMAT:
            raise InputError(f"{path} was written by a newer uavphen. Update uavphen.")
    return content


def _number(round_folder: Path) -> int:
    return int(_read(round_folder / _ROUND_FILE)["round"])


def _is_untouched(place: Path, tile: dict[str, Any]) -> bool:
    """A tile whose image or labels were deleted is skipped."""
    labels = place / f"{tile['name']}.json"
    is_there = labels.exists() and labels.with_suffix(".jpg").exists()
    return is_there and hashlib.sha256(labels.read_bytes()).hexdigest() == tile["sha256"]


def _corrected(home: Path, handed_out: list[tuple[Path, dict[str, Any]]], progress: Progress) -> Dataset:
    """All rounds are read anew, so late corrections count too."""
    data = open_dataset(home / "labels", Reading("labelme"), progress)
    frames = {tile["name"]: tile["image"] for _, tile in handed_out}
    is_varied = len(set(frames.values())) > 1
    pictures = [replace(one, frame=frames.get(one.name, one.name) if is_varied else one.name) for one in data.pictures]
    return replace(data, name=home.resolve().name, pictures=pictures)


def _hand_out(
    place: Path,
    state: dict[str, Any],
    trained: Path | None,
    earlier: list[dict[str, Any]],
    count: int,
    progress: Progress,
) -> list[str]:
    if place.exists():
        raise OutputError(
            f"{place} has lost its {_ROUND_FILE}. Put that back, or rename the folder to keep its labels."
        )
    source, model = Path(state["images"]), trained or state["model"]
    images = [path.relative_to(source).as_posix() for path in files_under(source, IMAGE_SUFFIXES)]
    if not images:
        raise InputError(f"There are no images in {source}. If they have moved, give their folder with --images.")
    detector = model and SlicedDetector(model, ModelSettings(_LOWEST_SCORE, resolution=_resolution(state)), Slicing())
    chosen = choose_tiles(
        source, images, {(one["image"], tuple(one["window"])) for one in earlier}, count, detector, progress
    )
    classes = detector.model.classes if detector else {}
    names = [(not trained and state["class_name"]) or classes.get(n, "") for n in range(max(classes, default=-1) + 1)]
    listed: list[dict[str, Any]] = []
    with staged(place) as (draft,):
        for tile in chosen:
            left, top, right, bottom = tile.window
            name = f"{len(earlier) + len(listed) + 1:04d}_{without_suffix(Path(tile.image).name)}_x{left}_y{top}"
            save_tile(draft / f"{name}.jpg", read_upright(source / tile.image)[top:bottom, left:right])
            text = labelme.text(
                f"{name}.jpg", (right - left, bottom - top), tile.boxes, names, {"checked": False}
            ).encode()
            (draft / f"{name}.json").write_bytes(text)
            listed.append(
                {"name": name, "image": tile.image, "window": tile.window, "sha256": hashlib.sha256(text).hexdigest()}
            )
        if listed:
            facts = {"format": _FORMAT, "round": int(place.name.rpartition("-")[2]), "asked": count, "tiles": listed}
            (draft / _ROUND_FILE).write_text(json.dumps(facts, indent=1))
    return [tile["name"] for tile in listed]
