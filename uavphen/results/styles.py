"""QGIS styles, so that a result looks right when it is dropped onto the map."""

import numpy as np
import pandas as pd
from pyproj import CRS

from uavphen.results.grades import UNSEEN_COLOUR, Grades, class_colour, ramp
from uavphen.results.result import Result
from uavphen.results.templating import render


def layer_styles(result: Result) -> pd.DataFrame:
    """The table in which QGIS looks for each layer's default style."""
    classes = result.census.classes
    colours = [class_colour(index) for index in range(len(classes))]
    styles = {
        "organs": _dots("class", classes, colours, result.census.crs),
        "cells": render("zones.qml", grades=Grades.of(result.cells, result.grid.size**2), unseen=UNSEEN_COLOUR),
        "frames": render("outline.qml"),
        "coverage": render("outline.qml"),
    }
    if result.plots is not None:
        styles["plots"] = render("zones.qml", grades=Grades.of(result.plots), unseen=UNSEEN_COLOUR)
    return _style_table(styles)


def comparison_styles(crs: CRS) -> pd.DataFrame:
    colours = [(0, 130, 70), (214, 39, 40), (31, 90, 220)]
    return _style_table(
        {"points": _dots("status", ["matched", "error", "omission"], colours, crs), "cells": render("outline.qml")}
    )


def stand_styles(zones: dict[str, pd.DataFrame], crs: CRS) -> pd.DataFrame:
    kind = "CASE WHEN row IS NULL THEN 'between rows' ELSE 'in a row' END"
    styles = {
        "rows": render("line.qml", colour=(0, 110, 60), width=0.2),
        "gaps": render("line.qml", colour=(214, 39, 40), width=0.9),
        "plants": _dots(kind, ["in a row", "between rows"], [(0, 130, 70), (230, 120, 0)], crs),
    }
    return zone_styles(zones, styles)


def zone_styles(zones: dict[str, pd.DataFrame], others: dict[str, str] | None = None) -> pd.DataFrame:
    """By density."""
    graded = {name: render("zones.qml", grades=Grades.of(table), unseen=UNSEEN_COLOUR) for name, table in zones.items()}
    return _style_table(graded | (others or {}))


def _dots(column: str, values: list[str], colours: list[tuple[int, int, int]], crs: CRS) -> str:
    return render("dots.qml", column=column, values=values, colours=colours, on_earth=crs.is_projected)


def _style_table(styles: dict[str, str]) -> pd.DataFrame:
    columns: dict[str, object] = {
        "f_table_catalog": "",
        "f_table_schema": "",
        "f_table_name": list(styles),
        "f_geometry_column": "geom",
    }
    columns |= {"styleName": list(styles), "styleQML": list(styles.values()), "styleSLD": "", "useAsDefault": True}
    return pd.DataFrame(columns | {"description": "uavphen", "owner": "", "ui": "", "update_time": pd.Timestamp.now()})


def raster_style(*densities: np.ndarray) -> str:
    """One colour scale for all of the rasters, without their most extreme cells."""
    known = np.concatenate([np.empty(0, np.float32), *(density[np.isfinite(density)] for density in densities)])
    low, high = np.percentile(known, [1, 99]) if len(known) else (0, 1)
    shares = np.linspace(0, 1, 5)
    return render("raster.qml", stops=(low + shares * max(high - low, 0.01)).tolist(), colours=ramp(shares).tolist())
