"""What a season's table needs of each flight."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from uavphen.traits.census import Census
from uavphen.traits.zones import class_columns, count_plots, own_columns, plot_ids, unclashed

_QUALITY = ["resolution_mm", "view_angle", "sharpness"]
_OURS = ["flight", "date", "plot", "class", "count", "covered_m2", "density", *_QUALITY, "edits", "model_sha256"]


def long_table(flight: str, date: str | None, census: Census, plots: gpd.GeoDataFrame | None) -> pd.DataFrame:
    """One row a plot and class. Without plots the whole field is the one plot."""
    if plots is None:
        plots = count_plots(census, gpd.GeoDataFrame({"plot": ["field"]}, geometry=[census.field], crs=census.crs))
    own = own_columns(plots)
    ids = plot_ids(own)
    own = pd.DataFrame(own.drop(columns="geometry"))
    own = own.drop(columns=[name for name in own if name.casefold() == "plot" and np.array_equal(own[name], ids)])
    own.columns = unclashed(own.columns, _OURS, "plot_")
    model = (census.provenance["model"] or {}).get("sha256")
    covered = plots["covered_m2"].where(plots["density"].notna())
    tables = []
    for name, column in (
        zip(census.classes, class_columns(census.classes), strict=True) if census.classes else [(None, "count")]
    ):
        edited = [] if census.edits is None else census.edits.geometry[census.edits["class"] == name].to_numpy()
        edits = np.bincount(
            shapely.STRtree(edited).query(plots.geometry.to_numpy(), "intersects")[0], minlength=len(plots)
        )
        head = pd.DataFrame({"flight": flight, "date": date, "plot": ids})
        figures = pd.DataFrame(
            {"class": name, "count": plots[column].astype("Int64"), "covered_m2": plots["covered_m2"]}
        )
        figures = figures.assign(density=plots[column] / covered, **plots[_QUALITY], edits=edits, model_sha256=model)
        tables.append(pd.concat([head, own, figures], axis=1))
    return pd.concat(tables, ignore_index=True)
