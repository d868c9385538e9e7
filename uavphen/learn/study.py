"""Train under several conditions, with seeds repeated, to learn which suits a crop."""

import json
import shutil
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from uavphen.detect.exif import read_upright
from uavphen.detect.settings import ModelSettings, Slicing, require_between
from uavphen.detect.slicing import SlicedDetector
from uavphen.errors import InputError, OutputError
from uavphen.learn import charts, metrics, splits
from uavphen.learn.conditions import Condition, conditions_of
from uavphen.learn.dataset import Dataset
from uavphen.learn.recipe import STUDIES, TILE_PX, Recipe
from uavphen.learn.runs import run_key, run_training, starting_weights
from uavphen.learn.training import Data, prepared
from uavphen.learn.trials import run_trials
from uavphen.outputs import staged
from uavphen.paths import PathLike
from uavphen.progress import Progress, silent
from uavphen.tables import summary_html, write_csv

_FORMAT = 1
_WITH_SPREAD = ["ap50", "ap50_95", "counting_error", "confidence", "training_s"]
_MEANS = ["first_loss", "last_loss", "steps", "parameters", "gflops", "latency_ms"]


@dataclass(frozen=True)
class Study:
    kind: str
    results: pd.DataFrame  # a row a condition
    runs: pd.DataFrame  # a row a trained model
    notes: list[str]

    def plot(self) -> Figure:
        skill = ["ap50", "counting_error"]
        if self.kind == "pretraining":
            return charts.lines(self.results, "share_of_schedule", "start", skill)
        if self.kind == "label-quality":
            return charts.lines(self.results, "share_of_boxes", None, skill)
        return charts.bars(self.results, "condition", skill + ["latency_ms"] * (self.kind == "architectures"))

    def __str__(self) -> str:
        shown = ["condition", "runs", "ap50", "ap50_sd", "counting_error", "counting_error_sd"]
        return self.results[shown].round(3).to_string(index=False)

    def _repr_html_(self) -> str:
        return summary_html(f"Study of {self.kind}", self.notes, self.results)


def study(
    kind: str,
    data: Data,
    output: PathLike,
    *,
    seeds: int = 3,
    folds: int | None = None,
    only: str | list[str] | None = None,
    generic: PathLike | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Study:
    """Write results.csv, runs.csv and results.png into the folder `output`. Runs that are there are not repeated.

    The other options are those of `train`, and hold for every condition.
    """
    if kind not in STUDIES:
        raise InputError(f"There is no study {kind}. Choose from: {', '.join(STUDIES)}.")
    require_between("--seeds", seeds, 1, 100)
    base, folder = Recipe.of(**options), Path(output)
    conditions, notes = conditions_of(kind, base, only.split(",") if isinstance(only, str) else only, generic)
    (dataset,) = prepared(data, base.seed, progress)
    folds = (5 if kind == "architectures" else 1) if folds is None else folds
    parts = [dataset] if folds == 1 else splits.folds(dataset, folds, base.seed)
    _claim(folder, kind, run_key([dataset], base, starting_weights(base)), folds, overwrite)

    plan = [(one, seed, fold) for seed in range(seeds) for fold in range(len(parts)) for one in conditions]
    rows = []
    for done, (condition, seed, fold) in enumerate(plan):  # seed by seed, so that a study cut short has every condition
        stage = f"Run {done + 1} of {len(plan)}: {condition.name}"
        recipe = replace(condition.recipe, seed=base.seed + seed)
        part = condition.labels_of(parts[fold], recipe.seed)
        scores = _scores(part, recipe, folder / "runs", _named(stage, progress))
        rows.append({"condition": condition.name, "seed": recipe.seed, "fold": fold + 1, **scores})
        found = Study(kind, _summary(pd.DataFrame(rows), conditions), pd.DataFrame(rows), notes)
        with staged(*(folder / name for name in ("results.csv", "runs.csv"))) as (results, runs):
            write_csv(found.results.round(4), results)
            write_csv(found.runs.round(4), runs)
    with staged(folder / "results.png") as (picture,):
        found.plot().savefig(picture)
    return found


def _named(stage: str, progress: Progress) -> Progress:
    return lambda _, done, total: progress(stage, done, total)


def _claim(folder: Path, kind: str, key: str, folds: int, overwrite: bool) -> None:
    stamp, own = folder / "study.json", json.dumps({"format": _FORMAT, "study": kind, "folds": folds, "key": key})
    if (folder / "results.csv").exists() and not overwrite and not (stamp.is_file() and stamp.read_text() == own):
        raise OutputError(f"{folder} holds the results of another study. Choose another folder, or add --overwrite.")
    with staged(stamp) as (draft,):
        draft.write_text(own)


def _scores(dataset: Dataset, recipe: Recipe, folder: Path, progress: Progress) -> dict[str, Any]:
    """Kept under the hash of all that decides them. Counts are at each model's own unbiased confidence."""
    key = run_key([dataset.only("train"), dataset.only("val")], recipe, starting_weights(recipe))[:20]
    if not (kept := folder / f"{key}.json").exists():
        run = run_training([dataset], recipe, folder / key, True, progress)
        detector = SlicedDetector(run.model, ModelSettings(metrics.LOWEST_SCORE), Slicing())
        trials = run_trials(detector, dataset.only("val"))
        detector.confidence = metrics.unbiased_confidence(trials)
        scores = metrics.figures(trials, detector.confidence) | {"confidence": detector.confidence}
        timing = {"training_s": run.facts["seconds"], "latency_ms": _latency_ms(detector, dataset)}
        everything = scores | timing | run.facts
        with staged(kept) as (draft,):
            draft.write_text(json.dumps({name: everything[name] for name in _WITH_SPREAD + _MEANS}))
        shutil.rmtree(folder / key)
    return dict(json.loads(kept.read_bytes()))


def _latency_ms(detector: SlicedDetector, dataset: Dataset) -> float:
    """From one tile's pixels to its boxes, on the CPU in f32."""
    pixels = read_upright(dataset.only("val").pictures[0].path)[:TILE_PX, :TILE_PX]
    tile, times = np.pad(pixels, [(0, TILE_PX - side) for side in pixels.shape[:2]] + [(0, 0)], "wrap"), []
    for _ in range(3):
        started = time.perf_counter()
        detector.detect(tile)
        times.append(time.perf_counter() - started)
    return 1000 * min(times)


def _summary(runs: pd.DataFrame, conditions: list[Condition]) -> pd.DataFrame:
    groups = runs.groupby("condition", sort=False)
    table = pd.DataFrame({one.name: one.columns for one in conditions}).T.reindex(groups.size().index).infer_objects()
    table["runs"] = groups.size()
    for name in _WITH_SPREAD + _MEANS:
        table[name] = groups[name].mean()
        if name in _WITH_SPREAD:
            table[f"{name}_sd"] = groups[name].std()
    return table.reset_index()
