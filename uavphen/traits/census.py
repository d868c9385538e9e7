"""What a survey found, on the map."""

from dataclasses import dataclass
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from uavphen.survey.fuse import Sightings
from uavphen.survey.groups import group_sums


@dataclass(frozen=True)
class Census:
    """All that cells and plots are made from. Everything is in one CRS, in metres."""

    organs: gpd.GeoDataFrame
    sightings: pd.DataFrame
    frames: gpd.GeoDataFrame  # the ground that each answered for
    field: shapely.Geometry  # the ground that was asked for
    covered: shapely.Geometry  # the part of it that was looked at
    classes: list[str]
    provenance: dict[str, Any]
    edits: gpd.GeoDataFrame | None = None  # a person's corrections, which `organs` already shows
    deleted: gpd.GeoDataFrame | None = None  # the machine's organs that those took out

    @property
    def crs(self) -> CRS:
        return self.organs.crs


def organ_tables(
    points: np.ndarray, seen: Sightings, keep: np.ndarray, frame_names: list[str], classes: dict[int, str], crs: CRS
) -> tuple[gpd.GeoDataFrame, pd.DataFrame]:
    """The `organs` and `sightings` of the points (n, 3) to keep. `classes` must name every class that was seen."""
    count, boxes = len(points), seen.boxes
    views = np.bincount(seen.organs, minlength=count)
    score, width, length = (
        group_sums(seen.organs, np.column_stack([boxes.scores, seen.sizes]), count) / views[:, None]
    ).T
    main = np.empty(count, int)
    main[seen.organs[seen.is_main]] = np.flatnonzero(seen.is_main)
    # Views may disagree on the class. Their scores decide.
    kind, most = boxes.classes[main], np.zeros(count)
    for key in np.unique(boxes.classes):
        support = group_sums(seen.organs, boxes.scores * (boxes.classes == key), count)
        kind, most = np.where(support > most, key, kind), np.maximum(support, most)

    # Numbered by where their frames show them, which no rounding in the matching can change.
    order = np.flatnonzero(keep)
    order = order[np.argsort(main[order])]
    ids, names = np.zeros(count, int), np.array(frame_names, dtype=object)
    ids[order] = np.arange(1, len(order) + 1)
    u, v = boxes.centres[main].round(2).T
    columns = {"id": ids, "class": _named(kind, classes), "score": score.round(4), "views": views}
    columns |= {
        "width_m": width.round(4),
        "length_m": length.round(4),
        "frame": names[seen.frames[main]],
        "u": u,
        "v": v,
    }
    organs = gpd.GeoDataFrame(
        {k: column[order] for k, column in columns.items()}, geometry=shapely.points(points[order]), crs=crs
    )

    rows = np.flatnonzero(keep[seen.organs])
    rows = rows[np.argsort(ids[seen.organs[rows]], kind="stable")]
    sightings = {"organ": ids[seen.organs[rows]], "frame": names[seen.frames[rows]]}
    sightings |= dict(zip(("u_min", "v_min", "u_max", "v_max"), boxes.corners[rows].round(2).T, strict=True))
    sightings |= {"class": _named(boxes.classes[rows], classes), "score": boxes.scores[rows].round(4)}
    return organs, pd.DataFrame(sightings)


def all_classes(named: dict[int, str], seen: np.ndarray) -> dict[int, str]:
    """Classes without a name go by their number."""
    return dict(sorted(({key: str(key) for key in np.unique(seen).tolist()} | named).items()))


def _named(keys: np.ndarray, classes: dict[int, str]) -> np.ndarray:
    return np.array(list(classes.values()), dtype=object)[np.searchsorted(list(classes), keys)]
