"""A stand's rows, gaps and figures, and their files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import geopandas as gpd

from uavphen.results.files import write_with_table
from uavphen.results.styles import stand_styles
from uavphen.tables import summary_html


@dataclass(frozen=True)
class Stand:
    rows: gpd.GeoDataFrame
    gaps: gpd.GeoDataFrame
    plants: gpd.GeoDataFrame  # all points; a weed has no row
    cells: gpd.GeoDataFrame
    plots: gpd.GeoDataFrame | None
    row_spacing_m: float
    notes: list[str]

    @property
    def count(self) -> int:
        return int(self.plants["row"].notna().sum())

    def __str__(self) -> str:
        return (
            f"{self.count:,} plants in {len(self.rows):,} rows {self.row_spacing_m:.2f} m apart, "
            f"{len(self.gaps):,} gaps, {len(self.plants) - self.count:,} points between the rows"
        )

    def plot(self, axes: Any = None) -> Any:
        """A Matplotlib figure of the rows, gaps and weeds."""
        from uavphen.results.plotting import stand_map

        return stand_map(self.rows, self.gaps, self.plants[self.plants["row"].isna()], axes)

    def save(self, settings: dict[str, Any], path: Path) -> None:
        layers = {name: getattr(self, name) for name in ("rows", "gaps", "plants", "cells", "plots")}
        zones = {name: layers[name] for name in ("cells", "plots") if layers[name] is not None}
        facts = settings | {"row_spacing_m": round(self.row_spacing_m, 4), "notes": self.notes}
        write_with_table(layers | {"layer_styles": stand_styles(zones, self.rows.crs)}, facts, self._table, path)

    @property
    def _table(self) -> gpd.GeoDataFrame:
        return self.rows if self.plots is None else self.plots

    def _repr_html_(self) -> str:
        return summary_html(str(self), self.notes, self._table)

    def __repr__(self) -> str:
        return f"<Stand {self}>"
