"""A census with its cells and plots."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import geopandas as gpd

from uavphen.errors import InputError
from uavphen.tables import summary_html
from uavphen.traits.bias import describe_bias
from uavphen.traits.census import Census
from uavphen.traits.grid import Grid
from uavphen.traits.zones import count_cells, count_plots

_MOST_DOTS = 5000


@dataclass(frozen=True)
class Result:
    path: Path  # of its GeoPackage
    census: Census
    grid: Grid
    cells: gpd.GeoDataFrame
    plots: gpd.GeoDataFrame | None

    @classmethod
    def of(cls, path: Path, census: Census, cell: float, plots: gpd.GeoDataFrame | None) -> "Result":
        grid = Grid.over(census.field, cell)
        return cls(path, census, grid, count_cells(census, grid), None if plots is None else count_plots(census, plots))

    @property
    def organs(self) -> gpd.GeoDataFrame:
        return self.census.organs

    @property
    def count(self) -> int:
        return len(self.organs)

    @property
    def covered_m2(self) -> float:
        return self.census.covered.area

    @property
    def density(self) -> float:
        return self.count / self.covered_m2

    @property
    def notes(self) -> list[str]:
        """What a user should know before relying on the counts."""
        notes = list(self.census.provenance.get("notes", []))
        if self.census.edits is not None and len(self.census.edits):
            added, deleted = (
                (self.organs["id"] < 0).sum(),
                0 if self.census.deleted is None else len(self.census.deleted),
            )
            notes.append(f"The counts include corrections by hand: {added} added and {deleted} deleted.")
        if "check" in self.census.provenance:
            notes.append(describe_bias(self.census.provenance["check"]))
        if (unseen := self.census.field.area - self.covered_m2) > 0.01:
            notes.append(f"{unseen:,.2f} m² of the field were not looked at. Counts there are empty, not zero.")
        if self.plots is not None:
            share = self.plots["covered_m2"] / self.plots["area_m2"]
            if partial := int((share < 0.999).sum()):
                notes.append(f"{partial} of {len(share)} plots were not wholly looked at. Compare them by density.")
        return notes

    def plot(self, layer: str = "cells", axes: Any = None, **style: Any) -> Any:
        """A Matplotlib figure of the density in `cells` or `plots`, with the organs if they are few enough to see."""
        from uavphen.results.plotting import density_map

        zones = {"cells": self.cells, "plots": self.plots}.get(layer)
        if zones is None:
            raise InputError(f"{self.path} has no layer {layer} to plot.")
        return density_map(zones, self.organs if self.count <= _MOST_DOTS else None, axes, **style)

    def _repr_html_(self) -> str:
        zones = self.cells if self.plots is None else self.plots
        return summary_html(f"{self.path.name}: {self}", self.notes, zones.loc[:, :"density"])

    def __str__(self) -> str:
        return f"{self.count:,} organs on {self.covered_m2:,.1f} m², {self.density:.4g} per m²"

    def __repr__(self) -> str:
        return f"<Result {self.path.name}: {self}>"
