"""Grain yield for a result's cells and plots."""

from pathlib import Path
from typing import Any

import geopandas as gpd

from uavphen.detect.settings import require_between
from uavphen.errors import InputError
from uavphen.outputs import check_targets
from uavphen.paths import PathLike
from uavphen.results.files import check_geopackage, write_with_table
from uavphen.results.geopackage import read_geopackage, result_file
from uavphen.results.result import Result
from uavphen.results.styles import zone_styles
from uavphen.traits.grain import is_number, yield_t_ha


def grain_yield(
    result: PathLike | Result,
    output: PathLike | None = None,
    *,
    grains_per_ear: float | str,
    thousand_grain_weight: float | str,
    factor: float = 1.0,
    overwrite: bool = False,
) -> dict[str, gpd.GeoDataFrame]:
    """The layers `cells` and `plots` with `yield_t_ha`. With components from the plots' columns there are only plots.

    `factor` is from visible ears to true ones, as `evaluate` fits it.
    """
    require_between("--factor", factor, 0.1, 20)
    result = result if isinstance(result, Result) else read_geopackage(result_file(result))
    if output is not None:
        check_geopackage(Path(output))
        check_targets(
            [Path(output), Path(output).with_suffix(".csv")], overwrite, [result.path, result.path.with_suffix(".csv")]
        )
    if len(classes := result.organs["class"].unique()) > 1:
        raise InputError(f"{result.path} has several classes ({', '.join(classes)}), and yield is from ears alone.")
    components: dict[str, Any] = {"grains_per_ear": grains_per_ear, "thousand_grain_weight": thousand_grain_weight}
    zones = {"cells": result.cells} if result.plots is None or all(map(is_number, components.values())) else {}
    zones |= {} if result.plots is None else {"plots": result.plots}
    layers = {
        name: table.assign(yield_t_ha=yield_t_ha(table.assign(density=table["density"] * factor), **components))
        for name, table in zones.items()
    }
    if output is not None:
        facts = {"result": str(result.path.absolute()), "factor": factor, **components}
        write_with_table(layers | {"layer_styles": zone_styles(layers)}, facts, [*layers.values()][-1], Path(output))
    return layers
