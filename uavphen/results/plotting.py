"""Results as Matplotlib figures, for notebooks."""

from typing import Any

import geopandas as gpd

from uavphen.learn.charts import new_figure


def density_map(zones: gpd.GeoDataFrame, organs: gpd.GeoDataFrame | None, axes: Any, **style: Any) -> Any:
    axes = axes or new_figure(width=7)[1][0]
    look = {"cmap": "YlGnBu", "legend": True, "legend_kwds": {"label": "per m²", "shrink": 0.7}}
    zones.plot("density", ax=axes, missing_kwds={"color": "lightgrey"}, **look | style)
    if organs is not None:
        axes.plot(organs.geometry.x, organs.geometry.y, ".", color="#d62778", markersize=2)
    return _as_map(axes)


def stand_map(rows: gpd.GeoDataFrame, gaps: gpd.GeoDataFrame, weeds: gpd.GeoDataFrame, axes: Any) -> Any:
    axes = axes or new_figure(width=8, height=5)[1][0]
    rows.plot(ax=axes, color="#006e3c", linewidth=0.7, label="rows")
    if len(gaps):
        gaps.plot(ax=axes, color="#d62728", linewidth=2.5, label="gaps")
    axes.plot(weeds.geometry.x, weeds.geometry.y, ".", color="#e67800", markersize=3, label="between rows")
    axes.legend(frameon=False, ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1))
    return _as_map(axes)


def _as_map(axes: Any) -> Any:
    axes.set(xlabel="east (m)", ylabel="north (m)", aspect="equal")
    return axes.figure
