"""The field that a user asks for: a boundary, plots, both or neither."""

from dataclasses import dataclass
from typing import Any

import geopandas as gpd
import shapely
from pyproj import CRS

from uavphen.flight.areas import name_of, place, read_features
from uavphen.flight.crs import parse_crs
from uavphen.flight.dsm import REACH_M
from uavphen.flight.flight import Flight


@dataclass(frozen=True)
class Field:
    shape: shapely.Geometry | None  # None if the user left it to the flight
    name: str
    plots: gpd.GeoDataFrame | None
    notes: list[str]
    datum_changes: list[str]
    is_plots: bool = False  # the shape is theirs, for want of a boundary


class FieldFiles:
    """Read before the result's CRS is known, since they may be all that names one."""

    def __init__(self, boundary: Any, plots: Any) -> None:
        self._has_plots = plots is not None
        self._tables = [(name_of(source), read_features(source)) for source in (boundary, plots) if source is not None]

    @property
    def declared_crs(self) -> list[CRS | None]:
        return [parse_crs(table.crs, name) for name, table in self._tables]

    def placed(self, crs: CRS, site: shapely.Geometry, guesses: list[CRS | None]) -> Field:
        """The field is the boundary if there is one, else the plots that lie anywhere near `site`."""
        placed = [place(table, name, crs, site, guesses) for name, table in self._tables]
        if not placed:
            return Field(None, "The field", None, [], [])
        shapes = placed[0].features.geometry.to_numpy()
        return Field(
            shapely.union_all(shapes[shapely.intersects(shapely.envelope(shapes), site)]),
            self._tables[0][0],
            placed[-1].features if self._has_plots else None,
            [note for one in placed for note in one.notes],
            [change for one in placed for change in one.datum_changes],
            self._has_plots and len(placed) == 1,
        )


def surroundings(flight: Flight, crs: CRS) -> shapely.Polygon:
    """A box around all that the flight could have seen, in a CRS in metres."""
    nadirs = flight.georeference.plan_to_map(flight.cameras.centres[flight.cameras.aligned, :2], crs)
    return shapely.box(*nadirs.min(axis=0) - REACH_M, *nadirs.max(axis=0) + REACH_M)
