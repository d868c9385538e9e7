"""The files of a season: one table, each plot's curve, and rasters that can be flipped through."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from uavphen.outputs import staged
from uavphen.results.grades import class_colour
from uavphen.results.raster import cloud_optimized_geotiff
from uavphen.results.styles import raster_style
from uavphen.results.templating import render
from uavphen.tables import write_csv
from uavphen.traits.grid import Grid

SEASON_FILES = ("season.csv", "flights.csv", "season.html", "rasters")
_MOST_CURVES = 3000


@dataclass(frozen=True)
class DensityMap:
    name: str
    density: np.ndarray
    grid: Grid
    crs: CRS

    @property
    def extent(self) -> shapely.Polygon:
        (west, north), (east, south) = (self.grid.transform @ at for at in ((0, 0), self.density.shape[::-1]))
        return shapely.box(west, south, east, north)


def write_season(folder: Path, table: pd.DataFrame, flights: pd.DataFrame, maps: Sequence[DensityMap]) -> None:
    with staged(*(folder / name for name in SEASON_FILES)) as (table_file, flights_file, page, rasters):
        write_csv(table, table_file)
        write_csv(flights, flights_file)
        page.write_text(render("season.html", flights=flights.to_dict("records"), **_curves(table)), encoding="utf-8")
        rasters.mkdir()
        style = raster_style(*(one.density for one in maps))
        for one, grid in zip(maps, _shared_grids(maps), strict=True):
            density = np.full((grid.rows, grid.columns), np.nan, np.float32)
            top, left = grid.north - one.grid.north, one.grid.west - grid.west
            density[top : top + one.grid.rows, left : left + one.grid.columns] = one.density
            (rasters / f"{one.name}.tif").write_bytes(cloud_optimized_geotiff({"density": density}, grid, one.crs))
            (rasters / f"{one.name}.qml").write_text(style, encoding="utf-8")


def _shared_grids(maps: Sequence[DensityMap]) -> list[Grid]:
    """One grid for all flights of a field. Fields that do not touch each keep their own."""
    grids = []
    for one in maps:
        alike = [other.extent for other in maps if other.grid.size == one.grid.size and other.crs == one.crs]
        fields = shapely.get_parts(shapely.union_all(alike))
        grids.append(Grid.over(fields[shapely.intersects(fields, one.extent.centroid)][0], one.grid.size))
    return grids


def _curves(table: pd.DataFrame) -> dict[str, Any]:
    """Points from 0 to 100 on both axes. Time is the date, or the flights' order if any has none."""
    table = table[table["density"].notna()] if len(table) else table
    if table.empty:
        return {"curves": [], "classes": [], "top": 0, "first": "", "last": ""}
    is_dated = table["date"].notna().all()
    time = pd.to_datetime(table["date"]).astype("int64").to_numpy() if is_dated else pd.factorize(table["flight"])[0]
    top, labels = max(float(table["density"].max()), 0.01), table["date" if is_dated else "flight"]
    x = 100 * (time - time.min()) / np.ptp(time) if np.ptp(time) else 50
    table = table.assign(x=x, y=100 - 100 * table["density"].astype(float) / top).sort_values("x", kind="stable")
    colours = {name: class_colour(index) for index, name in enumerate(table["class"].fillna("").unique())}
    curves = [
        (
            plot,
            [
                (colours[name], rows[["x", "y"]].round(1).to_numpy().tolist())
                for name, rows in own.groupby(own["class"].fillna(""))
            ],
        )
        for plot, own in list(table.groupby("plot", sort=False))[:_MOST_CURVES]
    ]
    return {
        "curves": curves,
        "classes": colours.items(),
        "top": top,
        "first": labels.iloc[time.argmin()],
        "last": labels.iloc[time.argmax()],
    }
