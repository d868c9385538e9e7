"""Count many flights, and gather them into a season."""

import os
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from uavphen.errors import OutputError, UavphenError
from uavphen.flight.orthomosaic import is_orthomosaic
from uavphen.flight.projects import open_flight
from uavphen.jobs.count import count
from uavphen.jobs.flight_list import Entry, read_flight_list
from uavphen.jobs.options import CountOptions
from uavphen.jobs.requests import request_key
from uavphen.outputs import check_targets
from uavphen.paths import PathLike
from uavphen.progress import Progress, silent
from uavphen.results.geopackage import read_geopackage
from uavphen.results.raster import on_grid
from uavphen.results.result import Result
from uavphen.results.season import SEASON_FILES, DensityMap, write_season
from uavphen.traits.season import long_table
from uavphen.traits.shifts import Pattern, against_each_other, against_plots


@dataclass(frozen=True)
class Season:
    table: pd.DataFrame  # one row a flight, plot and class
    flights: pd.DataFrame  # one row a flight: its status is counted, skipped or failed

    @property
    def failed(self) -> list[str]:
        return self.flights["flight"][self.flights["status"] == "failed"].tolist()


@dataclass(frozen=True)
class _Counted:
    """The little of a result that is kept in memory."""

    date: str | None
    table: pd.DataFrame
    density: DensityMap
    pattern: Pattern
    shift: np.ndarray  # that it was counted with
    off_plots: np.ndarray | None


@dataclass
class _Outcome:
    entry: Entry
    status: str
    counted: _Counted | None = None
    notes: list[str] = field(default_factory=list)


def batch(
    flights: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    shift: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Season:
    """Count each flight of a list or pattern into a folder, with `options` as the defaults for `count`.

    A flight that fails stops no other, and one that is finished with the same settings is skipped. With `shift`,
    a flight that lies shifted is moved and counted again.
    """
    lists = [flights] if isinstance(flights, str | os.PathLike) else list(flights)
    entries = read_flight_list(lists, options)
    folder = Path(output)
    is_ours = all((folder / name).exists() for name in SEASON_FILES)
    check_targets([folder / name for name in SEASON_FILES], overwrite or is_ours, lists)

    def run(entry: Entry, moved: np.ndarray | None = None) -> _Outcome:
        place = f"{entry.name} ({entries.index(entry) + 1} of {len(entries)})"
        return _run(entry, folder, overwrite, moved, lambda stage, *steps: progress(f"{place}: {stage}", *steps))

    outcomes = [run(entry) for entry in entries]
    for index, (move, against) in _shifts(outcomes).items():
        outcome, text = outcomes[index], f"{move[0]:+.2f} m east and {move[1]:+.2f} m north"
        if shift and outcome.counted is not None:
            outcomes[index] = run(outcome.entry, (outcome.counted.shift + move).round(3))
        else:
            outcome.notes.append(f"It lies shifted against {against}. --shift moves it by {text}.")

    counted = [outcome.counted for outcome in outcomes if outcome.counted is not None]
    table = pd.concat([one.table for one in counted], ignore_index=True) if counted else pd.DataFrame()
    season = Season(table, pd.DataFrame(map(_row, outcomes)).astype({"count": "Int64"}))
    write_season(folder, season.table, season.flights, [one.density for one in counted])
    return season


def _run(entry: Entry, folder: Path, overwrite: bool, shift: np.ndarray | None, progress: Progress) -> _Outcome:
    path = folder / f"{entry.name}.gpkg"
    try:
        asked = CountOptions.of(**entry.options)
        source = entry.source if is_orthomosaic(entry.source) else open_flight(entry.source, chunk=asked.chunk)
        request = request_key(source, asked)
        if path.exists() and shift is None:
            earlier = read_geopackage(path)
            if earlier.census.provenance["settings"].get("request") == request:
                return _outcome(entry, "skipped", earlier)
            if not overwrite:
                raise OutputError(f"{path} was counted from other inputs or settings. Replace it with --overwrite.")
        options = entry.options | {"request": request, "overwrite": overwrite or shift is not None}
        options |= {} if shift is None else {"shift": tuple(shift.tolist())}
        return _outcome(entry, "counted", count(source, path, progress=progress, **options))
    except UavphenError as error:
        return _Outcome(entry, "failed", notes=[str(error)])
    except Exception as error:  # a fault of ours in one flight must not cost the other ninety-nine
        return _Outcome(entry, "failed", notes=[traceback.format_exception_only(error)[-1].strip()])


def _outcome(entry: Entry, status: str, result: Result) -> _Outcome:
    census = result.census
    date = entry.date or census.provenance["flight_date"]
    pattern = Pattern(shapely.get_coordinates(result.organs.geometry.to_numpy()), census.covered)
    counted = _Counted(
        date,
        long_table(entry.name, date, census, result.plots),
        DensityMap(entry.name, on_grid(result, result.cells["density"]), result.grid, census.crs),
        pattern,
        np.array(census.provenance["settings"]["shift"]),
        None if result.plots is None else against_plots(pattern, result.plots.geometry.to_numpy()),
    )
    return _Outcome(entry, status, counted, result.notes)


def _shifts(outcomes: list[_Outcome]) -> dict[int, tuple[np.ndarray, str]]:
    """By flight: the move that it needs, and what showed it. Without plots, most flights are taken to lie right."""
    counted = {index: outcome.counted for index, outcome in enumerate(outcomes) if outcome.counted is not None}
    shifts = {index: (one.off_plots, "the plots") for index, one in counted.items() if one.off_plots is not None}
    others = {index: one for index, one in counted.items() if index not in shifts}
    while others:
        first = next(iter(others.values())).density
        of_field = [
            i
            for i, one in others.items()
            if one.density.crs == first.crs and one.density.extent.intersects(first.extent)
        ]
        moves = against_each_other([others.pop(index).pattern for index in of_field])
        shifts |= {i: (move, "the other flights") for i, move in zip(of_field, moves, strict=True) if move is not None}
    return shifts


def _row(outcome: _Outcome) -> dict[str, Any]:
    counted = outcome.counted
    return {
        "flight": outcome.entry.name,
        "date": counted.date if counted else outcome.entry.date,
        "status": outcome.status,
        "count": len(counted.pattern.xy) if counted else None,
        "source": str(outcome.entry.source),
        "notes": " ".join(outcome.notes),
    }
