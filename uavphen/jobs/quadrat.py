"""Ears a square metre, from a folder of photos of a counting frame."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from uavphen.detect.settings import ModelSettings, Slicing, require_between
from uavphen.detect.slicing import SlicedDetector
from uavphen.errors import InputError, OutputError, some_of
from uavphen.flight.areas import name_of, read_features
from uavphen.jobs.quadrat_photos import CORNERS, count_photo
from uavphen.jobs.quadrat_tables import (
    COLUMNS,
    given_corners,
    located,
    look_alike_notes,
    plots_under,
    read_book,
    summed_up,
    with_columns,
)
from uavphen.outputs import check_targets, staged
from uavphen.paths import IMAGE_SUFFIXES, PathLike, files_under
from uavphen.progress import Progress, silent
from uavphen.results.files import check_geopackage, write_with_provenance
from uavphen.results.geopackage import is_result
from uavphen.results.overlays import quadrat_overlay, save_overlay
from uavphen.tables import summary_html, write_csv
from uavphen.threads import in_order
from uavphen.traits.quadrats.quality import has_quality_extra

_DRAWN = ".photos"


@dataclass(frozen=True)
class Quadrats:
    photos: pd.DataFrame
    means: pd.DataFrame | None
    notes: list[str]

    def __str__(self) -> str:
        counted = self.photos["density"].dropna()
        mean = f", {counted.mean():.1f} ears per m² on average" * (len(counted) > 0)
        return f"{len(counted)} of {len(self.photos)} photos counted{mean}"

    def _repr_html_(self) -> str:
        return summary_html(str(self), self.notes, self.photos.drop(columns=CORNERS).dropna(axis=1, how="all"))


def quadrat(
    photos: PathLike,
    output: PathLike | None = None,
    *,
    side: float = 0.5,
    model: PathLike = "wheat-ears",
    confidence: float | None = None,
    corners: Any = None,
    field_book: PathLike | None = None,
    plots: Any = None,
    by: str | None = None,
    grains_per_ear: float | str | None = None,
    thousand_grain_weight: float | str | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Quadrats:
    """`side` is the frame's inner side in metres, and `output` a .csv file. The rest is as in `uavphen quadrat`."""
    require_between("--side (in metres)", side, 0.05, 5)
    source, targets = Path(photos), _targets(output, overwrite, [corners, field_book, plots])
    names = _photo_names(source)
    folder = source if source.is_dir() else source.parent
    given, zones = given_corners(corners, names), None if plots is None else read_features(plots)
    table = with_columns(
        pd.DataFrame({"image": names, "folder": [name.rpartition("/")[0] for name in names]}),
        read_book(field_book, names),
        "book_",
    )
    components = (
        None if grains_per_ear is None and thousand_grain_weight is None else (grains_per_ear, thousand_grain_weight)
    )
    if zones is None:  # so that a wrong name is told before the long work
        summed_up(table.assign(density=np.nan), by, components)
    detector = SlicedDetector(model, ModelSettings(confidence), Slicing())

    with ExitStack() as stack:
        drafts = stack.enter_context(staged(*targets)) if targets else []

        def look(index: int) -> dict[str, Any]:
            one = count_photo(folder / names[index], given.get(index), side, detector)
            if drafts and one.pixels is not None:
                caption = (
                    one.figures.get("problem") or f"{one.figures['count']} ears, {one.figures['density']:g} per m2"
                )
                save_overlay(
                    drafts[3], names[index], quadrat_overlay(one.pixels, one.corners, one.boxes, one.is_inside, caption)
                )
            return one.figures

        rows = []
        for figures in in_order(look, range(len(names))):
            rows.append(figures)
            progress("Counting", len(rows), len(names))
        table = pd.concat([table, pd.DataFrame(rows, columns=COLUMNS).astype({"count": "Int64"})], axis=1)
        notes = _notes(table)
        if zones is not None:
            table = with_columns(table, plots_under(table, zones, name_of(plots), notes), "plot_")
        table, means = summed_up(table, by, components)
        notes += look_alike_notes(means)
        table = table[["image", "count", "density", *table.columns.drop(["image", "count", "density"])]]
        found = Quadrats(table if table["folder"].any() else table.drop(columns="folder"), means, notes)
        if drafts:
            _write(found, {"side_m": side, "model": detector.provenance}, *drafts[:3])
        stale = [target for target, draft in zip(targets[1:3], drafts[1:3], strict=True) if not draft.exists()]
    for target in stale:  # of an earlier run
        target.unlink(missing_ok=True)
    return found


def _targets(output: PathLike | None, overwrite: bool, inputs: list[Any]) -> list[Path]:
    if output is None:
        return []
    if (path := Path(output)).suffix.lower() != ".csv":
        raise OutputError(f"{path} must end in .csv. The other files go beside it.")
    targets = [path, *(path.with_suffix(suffix) for suffix in (".means.csv", ".gpkg", _DRAWN))]
    check_geopackage(targets[2])
    if targets[2].is_file() and is_result(targets[2]):
        raise OutputError(
            f"{targets[2]} is a flight's result, and would be lost. Choose another name than {path.name}."
        )
    check_targets(targets, overwrite, [one for one in inputs if isinstance(one, str | Path)])
    return targets


def _photo_names(source: Path) -> list[str]:
    files = (
        [one.relative_to(source) for one in files_under(source, IMAGE_SUFFIXES)]
        if source.is_dir()
        else [Path(source.name)]
    )
    names = [one.as_posix() for one in files if not any(part.endswith(_DRAWN) for part in one.parts[:-1])]
    if not names or not source.exists():
        raise InputError(f"There are no photos at {source}. Give a folder of JPEG, PNG or HEIC files.")
    return names


def _notes(table: pd.DataFrame) -> list[str]:
    notes = []
    if failed := table["image"][table["problem"].notna()].tolist():
        notes.append(
            f"{len(failed)} photos have no count: {some_of(failed)}. See `problem`, and give corners with --corners."
        )
    if flagged := table["image"][table["flags"].fillna("") != ""].tolist():
        notes.append(f"{len(flagged)} photos are blurred or badly exposed: {some_of(flagged)}. See `flags`.")
    return notes + ["BRISQUE and PIQE need uavphen's quality extra."] * (not has_quality_extra())


def _write(found: Quadrats, facts: dict[str, Any], table: Path, means: Path, geopackage: Path) -> None:
    write_csv(found.photos, table)
    if found.means is not None:
        write_csv(found.means, means)
    if len(points := located(found.photos)):
        write_with_provenance({"photos": points.reset_index(drop=True), "means": found.means}, facts, geopackage)
