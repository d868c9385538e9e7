"""A person's corrections. They are places on the ground, not organ numbers, so they outlive a recount."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS
from scipy.spatial import KDTree

from uavphen.traits.census import Census

ADD, DELETE = "add", "delete"
_NUMBERS = ("z", "u", "v", "box_u", "box_v", "width_m", "length_m", "radius_m")
_COLUMNS = {
    "id": int,
    "action": object,
    "organ": "Int64",
    "class": object,
    "frame": object,
    **dict.fromkeys(_NUMBERS, float),
}
_COLUMNS |= {"neighbours": int, "made": object}
_LEAST_RADIUS_M = 0.03


def edits_of(census: Census) -> gpd.GeoDataFrame:
    return _table([], [], census.crs) if census.edits is None else census.edits


def machine_organs(census: Census) -> gpd.GeoDataFrame:
    """The organs as they were counted, before any edit."""
    kept = census.organs[census.organs["id"] > 0]
    if census.deleted is None or census.deleted.empty:
        return kept
    return pd.concat([kept, census.deleted]).sort_values("id").reset_index(drop=True)


def one_more(census: Census, action: str, point: np.ndarray, facts: dict[str, Any]) -> gpd.GeoDataFrame:
    """The census's edits and a new one at (x, y, z)."""
    edits, radius = edits_of(census), float(np.fmax(facts["length_m"] / 2, _LEAST_RADIUS_M))
    near = np.linalg.norm(_xy(machine_organs(census)) - point[:2], axis=1) <= radius
    row = facts | {"id": edits["id"].to_numpy().max(initial=0) + 1, "action": action, "z": point[2], "radius_m": radius}
    row |= {"neighbours": near.sum() - (action == DELETE), "made": datetime.now(UTC).isoformat(timespec="seconds")}
    new = _table([row], [shapely.Point(point[:2])], census.crs)
    return pd.concat([edits, new], ignore_index=True) if len(edits) else new


def with_edits(census: Census, edits: gpd.GeoDataFrame) -> Census:
    """The machine's organs, corrected. Added organs take the negative of their edit's id.

    Each edit knows how many other organs the machine had around it. If a recount has more there, it has found
    the organ in question: a deletion then applies, and an addition is no longer needed.
    """
    machine = machine_organs(census)
    tree, places = KDTree(_xy(machine)), _xy(edits)
    around = tree.query_ball_point(places, edits["radius_m"].to_numpy(float)) if len(edits) else []
    is_found = np.array([len(near) for near in around], int) > edits["neighbours"].to_numpy(int)
    is_deleted = np.zeros(len(machine), bool)
    target = edits["organ"].fillna(0).to_numpy(int)  # negative where a deletion takes back an addition
    for index in np.flatnonzero(is_found & (edits["action"] == DELETE) & (target > 0)):
        if near := [organ for organ in around[index] if not is_deleted[organ]]:
            is_deleted[near[np.linalg.norm(tree.data[near] - places[index], axis=1).argmin()]] = True

    stands = (edits["action"] == ADD) & ~edits["id"].isin(-target)
    added = edits[~is_found & stands & edits["class"].isin(census.classes) & edits.within(census.covered)]
    organs = machine[~is_deleted]
    if len(added):
        points = shapely.points(np.column_stack([_xy(added), added["z"]]))
        own = pd.DataFrame(added[["class", "width_m", "length_m", "frame", "u", "v"]]).assign(id=-added["id"], views=1)
        organs = pd.concat([organs, gpd.GeoDataFrame(own, geometry=points, crs=census.crs)])
    return replace(census, organs=organs.reset_index(drop=True), edits=edits, deleted=machine[is_deleted])


def _xy(points: gpd.GeoDataFrame) -> np.ndarray:
    return shapely.get_coordinates(points.geometry.to_numpy())


def _table(rows: list[dict[str, Any]], points: list[shapely.Point], crs: CRS) -> gpd.GeoDataFrame:
    return gpd.GeoDataFrame(pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS), geometry=points, crs=crs)
