"""Hold a model against labelled images."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from uavphen.detect.guessing import samples_of, suit_by_organs
from uavphen.detect.settings import ModelSettings, Slicing
from uavphen.detect.slicing import SlicedDetector
from uavphen.errors import InputError
from uavphen.learn import charts, metrics
from uavphen.learn.appearance import brightened, compressed
from uavphen.learn.dataset import SPLITS, Dataset
from uavphen.learn.metrics import LOWEST_SCORE, Trial
from uavphen.learn.trials import Change, run_trials
from uavphen.outputs import staged
from uavphen.progress import Progress
from uavphen.tables import summary_html, write_csv

FILES = ("metrics.csv", "images.csv", "curves.csv", "curves.png", "counts.png", "robustness.csv", "robustness.png")
_CHANGES: dict[str, Change] = {
    "brightness 0.5": lambda pixels: brightened(pixels, 0.5),
    "brightness 0.75": lambda pixels: brightened(pixels, 0.75),
    "brightness 1.5": lambda pixels: brightened(pixels, 1.5),
    "blur 1 px": lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 1),
    "blur 2 px": lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 2),
    "JPEG 50": lambda pixels: compressed(pixels, 50),
    "JPEG 20": lambda pixels: compressed(pixels, 20),
}


@dataclass(frozen=True)
class Evaluation:
    confidence: float
    unbiased_confidence: float
    metrics: pd.DataFrame  # a row for all images, then for each class and each source
    images: pd.DataFrame
    curves: pd.DataFrame
    robustness: pd.DataFrame | None
    notes: list[str]

    @property
    def summary(self) -> dict[str, Any]:
        overall = self.metrics.drop(columns=["by", "name"]).round(4).to_dict("records")[0]
        known = {name: None if pd.isna(value) else value for name, value in overall.items()}
        return {"confidence": self.confidence, "unbiased_confidence": round(self.unbiased_confidence, 3), **known}

    def plot(self) -> Figure:
        return charts.counted_against_true(self.images["true"].to_numpy(), self.images["counted"].to_numpy())

    def save(self, folder: Path) -> None:
        with staged(folder.resolve()) as (draft,):
            draft.mkdir()
            for name in ("metrics", "images", "curves", "robustness"):
                if (table := getattr(self, name)) is not None:
                    write_csv(table.round(4), draft / f"{name}.csv")
            self.plot().savefig(draft / "counts.png")
            charts.confidence_curves(self.curves, self.confidence).savefig(draft / "curves.png")
            if self.robustness is not None:
                charts.bars(self.robustness, "change", ["f1", "counting_error", "bias"]).savefig(
                    draft / "robustness.png"
                )
        for name in FILES[-2:] if self.robustness is None else ():  # they would be of an earlier model
            (folder / name).unlink(missing_ok=True)

    def __str__(self) -> str:
        return "\n".join(f"{name:<20} {'' if value is None else value}" for name, value in self.summary.items())

    def _repr_html_(self) -> str:
        return summary_html(f"At confidence {self.confidence:g}", self.notes, self.metrics)


def evaluate_model(
    dataset: Dataset,
    model: Any,
    split: str | None,
    settings: tuple[ModelSettings, Slicing],
    robustness: bool,
    progress: Progress,
) -> Evaluation:
    dataset, notes = _part(dataset, split)
    detector = SlicedDetector(model, *settings)
    if dataset.resolution_mm:
        detector.suit(dataset.resolution_mm)
    notes += suit_by_organs(detector, samples_of([picture.path for picture in dataset.pictures]))
    confidence, detector.confidence = detector.confidence, min(detector.confidence, LOWEST_SCORE)
    trials = run_trials(detector, dataset, progress=progress)
    sources = np.array([picture.source for picture in dataset.pictures])
    groups = [("all", dataset.name, trials)]
    groups += [("class", name, [one.of_class(kind) for one in trials]) for kind, name in enumerate(dataset.classes)]
    groups += [("source", name, [trials[n] for n in np.flatnonzero(sources == name)]) for name in np.unique(sources)]
    table = pd.DataFrame({"by": by, "name": name} | metrics.figures(own, confidence) for by, name, own in groups)
    true, counted = metrics.counts(trials, confidence)
    images = pd.DataFrame({"image": [one.name for one in dataset.pictures], "source": sources, "true": true})
    curves = pd.DataFrame({"confidence": level} | _brief(trials, level) for level in np.arange(0.02, 1, 0.02))
    changed: list[dict[str, Any]] = []
    for name, change in {"none": None, **_CHANGES}.items() if robustness else ():
        progress("Changing the images", len(changed), len(_CHANGES) + 1)
        own = run_trials(detector, dataset, change) if change else trials
        changed.append({"change": name} | metrics.average_precisions(own) | _brief(own, confidence))
    if dataset.from_points:
        notes.append("The labels are points, so there is no AP, and a box is right if it holds a point.")
    tables = table, images.assign(counted=counted), curves, pd.DataFrame(changed) if robustness else None
    return Evaluation(confidence, metrics.unbiased_confidence(trials), *tables, notes)


def _part(dataset: Dataset, split: str | None) -> tuple[Dataset, list[str]]:
    """By default val, or test, or else all images."""
    if not dataset.classes:
        raise InputError(f"{dataset.name} has no labels. Check it with `uavphen dataset`.")
    present = [name for name in SPLITS if dataset.only(name).pictures]
    if split not in (None, "all", *present):
        raise InputError(f"{dataset.name} has no split {split}. Choose from: {', '.join([*present, 'all'])}.")
    split = split or next((name for name in ("val", "test") if name in present), "all")
    part = dataset if split == "all" else replace(dataset.only(split), name=f"{dataset.name} {split}")
    is_seen = bool(part.only("train").pictures)
    return part, ["Some of these images are for training. A model that learnt from them is flattered."] * is_seen


def _brief(trials: list[Trial], confidence: float) -> dict[str, float]:
    true, counted = metrics.counts(trials, confidence)
    return metrics.box_figures(trials, confidence) | metrics.count_errors(true, counted)
