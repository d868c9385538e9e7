"""A census with its cells and plots."""

from dataclasses import dataclass
from pathlib import Path

import geopandas as gpd

from uavphen.traits.bias import describe_bias
from uavphen.traits.census import Census
from uavphen.traits.grid import Grid
from uavphen.traits.zones import count_cells, count_plots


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

    def __str__(self) -> str:
        return f"{self.count:,} organs on {self.covered_m2:,.1f} m², {self.density:.4g} per m²"

    def __repr__(self) -> str:
        return f"<Result {self.path.name}: {self}>"
