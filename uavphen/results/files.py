"""Write all the files of a result, or none."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import geopandas as gpd
import pandas as pd
import shapely

from uavphen.errors import OutputError
from uavphen.flight.vector_files import gdal_path
from uavphen.outputs import check_targets, staged
from uavphen.paths import PathLike
from uavphen.progress import Progress
from uavphen.results.geopackage import FORMAT_VERSION, provenance_table, write_geopackage, write_layers
from uavphen.results.raster import cloud_optimized_geotiff, density_bands
from uavphen.results.report import report_html
from uavphen.results.result import Result
from uavphen.results.styles import comparison_styles, raster_style
from uavphen.results.updating import updating
from uavphen.tables import write_csv
from uavphen.traits.census import Census
from uavphen.traits.comparison import Comparison
from uavphen.traits.zones import own_columns

_SUFFIXES = (".density.tif", ".density.qml", ".csv", ".html")


def result_files(geopackage: Path) -> list[Path]:
    return [geopackage, *(geopackage.with_suffix(suffix) for suffix in _SUFFIXES)]


def check_geopackage(path: Path) -> None:
    if path.suffix.lower() != ".gpkg":
        raise OutputError(f"{path} must end in .gpkg: the result is a GeoPackage.")
    gdal_path(path)
    if path.with_name(f"{path.name}-wal").exists():
        raise OutputError(f"{path} is open in QGIS or another program. Close it there, or choose another name.")


def check_result_files(geopackage: Path, overwrite: bool, inputs: Iterable[PathLike | None] = ()) -> None:
    check_geopackage(geopackage)
    check_targets(result_files(geopackage), overwrite, inputs)


def write_result(result: Result, overwrite: bool, progress: Progress) -> None:
    progress("Writing", 0, 1)
    with staged(*result_files(result.path)) as (geopackage, *others), ThreadPoolExecutor(1) as thread:
        side_files = thread.submit(_write_side_files, result, *others)
        write_geopackage(result, geopackage)
        side_files.result()
        check_result_files(result.path, overwrite)  # again, since a count can take hours
    progress("Writing", 1, 1)


def update_result(old: Result, census: Census) -> Result:
    """Bring a result's files up to an edited census. The GeoPackage is changed where it lies, never replaced."""
    new = Result.of(old.path, census, old.grid.size, None if old.plots is None else own_columns(old.plots))
    with updating(old, new), staged(*result_files(old.path)[1:]) as drafts:
        _write_side_files(new, *drafts)
    return new


def _write_side_files(result: Result, raster: Path, style: Path, table: Path, page: Path) -> None:
    page.write_text(report_html(result), encoding="utf-8")
    bands = density_bands(result)
    raster.write_bytes(cloud_optimized_geotiff(bands, result.grid, result.census.crs))
    style.write_text(raster_style(bands["density"]), encoding="utf-8")
    write_csv(_table(result.cells if result.plots is None else result.plots), table)
    result.path.with_suffix(".density.tif.aux.xml").unlink(missing_ok=True)  # QGIS's statistics of the old raster


def write_comparison(comparison: Comparison, facts: dict[str, Any], path: Path) -> None:
    layers = {"points": comparison.points, "cells": comparison.cells}
    styles = {"layer_styles": comparison_styles(comparison.points.crs)}
    write_with_table(layers | styles, facts | comparison.summary, comparison.cells, path)


def write_with_table(layers: dict[str, Any], facts: dict[str, Any], zones: gpd.GeoDataFrame, path: Path) -> None:
    """A GeoPackage of the layers that are not None, and `zones` as a table beside it."""
    with staged(path, path.with_suffix(".csv")) as (geopackage, table):
        write_with_provenance(layers, facts, geopackage)
        write_csv(_table(zones), table)


def write_with_provenance(layers: dict[str, Any], facts: dict[str, Any], path: Path) -> None:
    provenance = provenance_table({"format_version": FORMAT_VERSION, **facts})
    write_layers({name: one for name, one in layers.items() if one is not None} | {"provenance": provenance}, path)


def _table(zones: gpd.GeoDataFrame) -> pd.DataFrame:
    """The zones' columns, and their centres."""
    x, y = shapely.get_coordinates(shapely.centroid(zones.geometry.to_numpy())).round(3).T
    return pd.DataFrame(zones.drop(columns="geometry")).assign(x=x, y=y)
