"""Rows, gaps and plants a hectare, from a map of plants."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from uavphen.detect.settings import require_between
from uavphen.errors import InputError
from uavphen.flight.areas import name_of, place, read_features
from uavphen.flight.crs import LOCAL, WGS84, Reprojection, metric_crs, parse_crs
from uavphen.jobs.compare import read_points
from uavphen.outputs import check_targets
from uavphen.paths import PathLike, split_layer
from uavphen.progress import Progress
from uavphen.results.files import check_geopackage
from uavphen.results.geopackage import is_result, read_geopackage
from uavphen.results.result import Result
from uavphen.results.stands import Stand
from uavphen.survey.groups import group_sums
from uavphen.traits.grid import Grid
from uavphen.traits.rows import stand
from uavphen.traits.rows.chains import find_rows
from uavphen.traits.rows.rows import Rows
from uavphen.traits.zones import beside_own_columns, own_columns, plot_ids


@dataclass
class _Map:
    points: gpd.GeoSeries  # in metres
    covered: shapely.Geometry | None = None  # the ground that was looked at, if that is known
    plots: gpd.GeoDataFrame | None = None
    cell: float = 5.0
    notes: list[str] = field(default_factory=list)

    def placed(self, source: Any) -> gpd.GeoDataFrame:
        placed = place(
            read_features(source), name_of(source), self.points.crs, shapely.box(*self.points.total_bounds), []
        )
        self.notes += placed.notes + placed.datum_changes
        return placed.features


def rows_on_map(
    source: Any,
    output: PathLike | None,
    overwrite: bool,
    progress: Progress,
    *,
    min_gap: float = 1.0,
    cell: float | None = None,
    plots: Any = None,
    boundary: Any = None,
    seeding_rate: float | None = None,
    centre_rows: int | None = None,
    class_name: str | None = None,
    crs: Any = None,
) -> Stand:
    require_between("--min-gap", min_gap, 0.01, 1000)
    if seeding_rate is not None:
        require_between("--seeding-rate (seeds a hectare)", seeding_rate, 500, 20_000_000)
    if output is not None:
        check_geopackage(Path(output))
        inputs = [split_layer(one)[0] for one in (source, plots, boundary) if isinstance(one, str | Path)]
        check_targets([Path(output), Path(output).with_suffix(".csv")], overwrite, inputs)
    progress("Reading", 0, 1)
    given = _open(source, class_name, crs)
    given.plots = given.plots if plots is None else given.placed(plots)
    if boundary is not None:
        shape = given.placed(boundary).union_all()
        given.covered, given.points = shape & (given.covered or shape), given.points[given.points.intersects(shape)]
    if centre_rows is not None:
        require_between("--centre-rows", centre_rows, 1, 1000)
        if given.plots is None:
            raise InputError("--centre-rows is for a trial. Give its plots with --plots.")

    progress("Finding rows", 0, 1)
    points = given.points.to_numpy()
    rows = find_rows(shapely.get_coordinates(points))
    if rows is None:
        raise InputError(
            f"The {len(points):,} points of {name_of(source)} do not stand in rows. Give one point a plant."
        )
    found = _stand(rows, given, min_gap, given.cell if cell is None else cell, seeding_rate, centre_rows)
    if output is not None:
        progress("Writing", 0, 1)
        settings = {
            "source": name_of(source),
            "min_gap_m": min_gap,
            "seeding_rate": seeding_rate,
            "centre_rows": centre_rows,
        }
        found.save(settings, Path(output))
    return found


def _open(source: Any, class_name: str | None, crs: Any) -> _Map:
    if isinstance(source, str | Path) and is_result((layer := split_layer(source))[0]) and layer[1] in (None, "organs"):
        source = read_geopackage(layer[0])
    if isinstance(source, Result):
        plots = None if source.plots is None else own_columns(source.plots)
        return _Map(
            _of_class(source.organs, class_name).geometry.force_2d(), source.census.covered, plots, source.grid.size
        )
    table = _of_class(read_points(source, crs), class_name)
    own, xy = (
        parse_crs(crs) or parse_crs(table.crs, name_of(source)),
        shapely.get_coordinates(table.geometry.to_numpy()),
    )
    if own is None or (own.is_geographic and np.abs(xy).max() > 360):  # GeoJSON without a CRS counts as degrees
        if np.ptp(xy, axis=0).max() < 0.2:
            raise InputError(f"{name_of(source)} names no CRS, and is not in metres. Give its CRS with --crs.")
        note = f"{name_of(source)} names no CRS. It was taken to be in metres."
        return _Map(gpd.GeoSeries(shapely.points(xy), crs=LOCAL), notes=[note])
    lon, lat = Reprojection(own, WGS84).forward(np.median(xy, axis=0)[None])[0]
    if not abs(lat) <= 90:
        raise InputError(f"{name_of(source)} lies nowhere in {own.name}. Check its CRS, and the order of x and y.")
    metric = metric_crs([own], lon, lat)
    return _Map(gpd.GeoSeries(shapely.points(Reprojection(own, metric).forward(xy)), crs=metric))


def _of_class(table: gpd.GeoDataFrame, name: str | None) -> gpd.GeoDataFrame:
    present = sorted(table["class"].dropna().astype(str).unique()) if "class" in table else []
    if (name is None and len(present) > 1) or (name is not None and name not in present):
        raise InputError(f"The points' classes are: {', '.join(present) or 'none'}. Name the crop's with --class-name.")
    return table if name is None else table[table["class"].astype(str) == name]


def _stand(rows: Rows, given: _Map, min_gap: float, cell: float, rate: float | None, centre: int | None) -> Stand:
    points, crs, covered = given.points.to_numpy(), given.points.crs, given.covered
    if covered is not None:  # where nobody looked, nothing is known to be missing
        long = np.flatnonzero(rows.is_link & (rows.steps > 1.5 * np.median(rows.steps[rows.is_link])))
        shapely.prepare(seen := covered.buffer(0.1 * rows.spacing))
        rows = rows.cut(np.isin(np.arange(len(rows.steps)), long[~shapely.covers(seen, rows.links(long))]))
    ground = covered or stand.sown_ground(rows)
    grid = Grid.over(shapely.union(ground.envelope, shapely.box(*given.points.total_bounds).buffer(1e-3)), cell)
    squares = grid.squares()
    counts = np.bincount(grid.index(shapely.get_coordinates(points[rows.plant])), minlength=len(squares))
    cells = gpd.GeoDataFrame(stand.zone_figures(counts, squares, ground, rate), geometry=squares, crs=crs)

    plots, in_plots = None, pd.DataFrame()
    if given.plots is not None:
        owner = stand.plot_of_plants(points[rows.plant], given.plots.geometry.to_numpy())
        rows = rows.cut(np.diff(owner) != 0)
        plots, in_plots = _by_plot(rows, owner[rows.ends[0]], given, rate, centre)
    lines, gaps = stand.row_tables(rows, min_gap, crs)
    row = np.zeros(len(points), int)
    row[rows.plant] = rows.row + 1
    plants = gpd.GeoDataFrame({"row": pd.arrays.IntegerArray(row, row == 0)}, geometry=points, crs=crs)
    if (loose := float((row == 0).mean())) > 0.2:
        given.notes.append(
            f"{loose:.0%} of the points are in no row, and were not counted. Look at the layer `plants`."
        )
    if rate and (emergence := len(rows.plant) / ground.area * stand.M2_PER_HA / rate) > 1.1:
        given.notes.append(f"Emergence is {emergence:.0%}. --seeding-rate must be in seeds a hectare.")
    cells = cells[cells["count"].notna()].reset_index(drop=True)
    return Stand(lines.join(in_plots), gaps, plants, cells, plots, rows.spacing, given.notes)


def _by_plot(
    rows: Rows, plot: np.ndarray, given: _Map, rate: float | None, centre: int | None
) -> tuple[gpd.GeoDataFrame, pd.DataFrame]:
    """The plots with their figures, and each row's place among them. `plot` is by row."""
    plots: gpd.GeoDataFrame = given.plots
    shapes = zones = plots.geometry.to_numpy()
    beside, heading = stand.across_plots(rows, plot, shapes)
    place, is_counted = stand.places_in_plots(plot, beside, rows.spacing), plot >= 0
    if centre is not None:  # by where they lie and not by their number, which a failed row would shift
        phases = (
            np.exp(2j * np.pi * (np.nan_to_num(beside) / rows.spacing - (centre - 1) / 2)) * rows.sizes * is_counted
        )
        pooled = group_sums(plot.clip(0), np.column_stack([phases.real, phases.imag]), len(shapes))
        middle = np.arctan2(pooled[:, 1], pooled[:, 0]) / (2 * np.pi) * rows.spacing
        is_counted &= np.abs(beside - middle[plot]) < centre * rows.spacing / 2
        zones = stand.centre_strips(shapes, heading, middle, centre * rows.spacing)
    counts = group_sums(plot[is_counted], rows.sizes[is_counted], len(shapes)).astype(int)
    figures = stand.zone_figures(counts, zones, given.covered, rate)
    figures["rows"] = np.bincount(np.unique([plot[is_counted], place[is_counted]], axis=1)[0], minlength=len(shapes))
    columns = {
        "plot": pd.Series(plot_ids(plots)[plot]).convert_dtypes(),
        "row_in_plot": pd.Series(place, dtype="Int64"),
    }
    return beside_own_columns(plots, figures), pd.DataFrame(columns).where(pd.Series(plot >= 0), axis=0).assign(
        counted=is_counted
    )
