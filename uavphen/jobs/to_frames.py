"""From points and plots on the map to pixels of raw frames."""

import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely
from PIL import Image
from scipy.spatial import KDTree

from uavphen.detect.images import read_image
from uavphen.errors import InputError, some_of
from uavphen.flight.areas import NoFeaturesError, name_of, place, read_features
from uavphen.flight.crs import describe, height_unit, parse_crs
from uavphen.flight.flight import Flight
from uavphen.flight.projects import open_flight
from uavphen.jobs.field import surroundings
from uavphen.jobs.frames import check_frame_size, with_photos
from uavphen.jobs.threads import cancelling_threads
from uavphen.jobs.to_map import check_datum, with_dsm
from uavphen.outputs import check_targets, staged
from uavphen.paths import PathLike, without_suffix
from uavphen.progress import Progress, silent
from uavphen.survey.groups import group_ranks
from uavphen.tables import TABLE_SUFFIXES, as_table, numbers, write_csv
from uavphen.traits.zones import plot_ids, unclashed


def to_frames(
    project: Any,
    places: Any,
    output: PathLike | None = None,
    *,
    crs: Any = None,
    dsm: PathLike | None = None,
    best: int | None = None,
    images: PathLike | None = None,
    chunk: str | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> pd.DataFrame:
    """A table of id, frame, u, v for a table of id, x, y, z in `crs`, or for a layer of points or polygons.

    Points are listed in every frame that shows them, and polygons vertex by vertex in the one frame that shows them
    nearest to nadir. `best` asks for that many frames. Polygons' crops go to the folder `OUTPUT.crops`.
    Remarks are in the table's `attrs["notes"]`.
    """
    targets = [] if output is None else [Path(output), Path(output).with_suffix(".crops")]
    if targets:
        check_targets(targets, overwrite, [places if isinstance(places, str | Path) else None, dsm])
    if best is not None and best < 1:
        raise InputError(f"--best is {best}, but must be 1 or more.")
    flight, photos = with_photos(open_flight(project, chunk=chunk, crs=crs), images)
    is_table = (
        Path(places).suffix.lower() in TABLE_SUFFIXES
        if isinstance(places, str | Path)
        else type(places) is pd.DataFrame
    )
    flight, vertices = _from_table(flight, places, crs, dsm) if is_table else _from_layer(flight, places, dsm)
    has_polygons = "part" in vertices
    seen = _in_frames(flight, vertices, best or (1 if has_polygons else None))
    if has_polygons:
        cut = _in_part(flight, vertices[~vertices["feature"].isin(seen["feature"])])
        seen = pd.concat([seen.assign(whole=True), cut.assign(whole=False)]).sort_values("feature", kind="stable")
    if seen.empty and len(vertices):
        raise InputError(
            f"Nothing in {name_of(places)} is seen by any frame. Check that x is the easting or longitude, that "
            f"the heights are the project's, and the CRS: without --crs it is {describe(flight.crs)}."
        )
    table = seen.assign(frame=np.array(flight.names, dtype=object)[seen["frame"]])
    table = table[["id", "frame", "u", "v", *["part", "whole"] * has_polygons]].reset_index(drop=True)
    table.attrs["notes"] = list(flight.notes)
    if len(unseen := vertices["id"][~vertices["feature"].isin(seen["feature"])].unique()):
        table.attrs["notes"].append(f"{len(unseen)} places are in no frame: {some_of(unseen.tolist())}.")
    if has_polygons and not any(photos):
        table.attrs["notes"].append("The frames were not found, so there are no crops. Give --images.")
    if targets:
        with staged(*targets) as (draft, crops):
            write_csv(table.round(4), draft)
            if has_polygons:
                _write_crops(flight, seen, photos, crops, progress)
    return table


def back2raw(project: Any, roi: Any, *, best: int = sys.maxsize, **options: Any) -> dict[str, dict[str, np.ndarray]]:
    """As EasyIDP's: for each polygon's name, its outline (n, 2) by the label of each frame that shows all of it."""
    table = to_frames(project, roi, best=best, **options)
    outlines: dict[str, dict[str, np.ndarray]] = {name: {} for name in plot_ids(read_features(roi))}
    for (name, frame), rows in table[table["whole"]].groupby(["id", "frame"], sort=False):
        outlines[name][without_suffix(frame)] = rows[["u", "v"]].to_numpy()
    return outlines


def _from_table(flight: Flight, source: Any, crs: Any, dsm: PathLike | None) -> tuple[Flight, pd.DataFrame]:
    table, name = as_table(source, ["x", "y"], ["id", "z"])
    if "z" in table and dsm is None:
        points = flight.georeference.map_to_world(numbers(table, ["x", "y", "z"], name), parse_crs(crs))
    else:
        flight, model = with_dsm(flight, dsm)
        check_datum(flight, model)
        xy = flight.georeference.plan_to_world(numbers(table, ["x", "y"], name), parse_crs(crs))
        points = model.under(flight, xy)
        flight = replace(flight, notes=(*flight.notes, f"Heights were taken from {model.path}."))
    return flight, _vertices(table["id"].to_numpy(), np.arange(len(table)), points)


def _from_layer(flight: Flight, source: Any, dsm: PathLike | None) -> tuple[Flight, pd.DataFrame]:
    try:
        layer, has_polygons = read_features(source), True
    except NoFeaturesError:
        layer, has_polygons = read_features(source, "Point"), False
    heights = shapely.get_coordinates(layer.geometry.to_numpy(), include_z=True)[:, 2]
    has_heights = dsm is None and np.isfinite(heights).all() and heights.any()  # KML has zeros for "on the ground"
    flight, model = (flight, None) if has_heights else with_dsm(flight, dsm)
    own_crs = parse_crs(layer.crs, name_of(source))
    flight = flight.assuming(own_crs)
    crs = flight.georeference.result_crs(own_crs, flight.crs)
    shapes = place(layer, name_of(source), crs, surroundings(flight, crs), [flight.crs]).features.geometry.to_numpy()

    parts, feature = shapely.get_parts(shapes, return_index=True)
    xy, part = shapely.get_coordinates(parts, return_index=True)
    if model is None:
        points = flight.georeference.map_to_world(
            np.column_stack([xy, heights * height_unit(own_crs or flight.crs)]), crs
        )
    else:
        check_datum(flight, model)
        xy = flight.georeference.plan_to_world(xy, crs)
        if has_polygons:  # at the height of the plot's canopy, not of the alley along its edge
            inner = flight.georeference.plan_to_world(_inner_points(shapes).reshape(-1, 2), crs)
            levels = pd.DataFrame(model.under(flight, inner)[:, 2].reshape(len(shapes), -1)).median(axis=1).to_numpy()
            points = np.column_stack([xy, levels[feature[part]]])
        else:
            points = model.under(flight, xy)
    vertices = _vertices(plot_ids(layer), feature[part], points)
    if not has_polygons:
        return flight, vertices
    is_outer = (
        group_ranks(part, np.arange(len(part))) < shapely.get_num_coordinates(shapely.get_exterior_ring(parts))[part]
    )
    return flight, vertices.assign(part=group_ranks(feature, np.arange(len(feature)))[part] + 1)[is_outer]


def _inner_points(polygons: np.ndarray) -> np.ndarray:
    """(polygons, 49, 2) on a grid over each, with those outside it moved to one that is inside."""
    bounds, shares = shapely.bounds(polygons), (np.indices((7, 7)).reshape(2, -1).T + 0.5) / 7
    grid = bounds[:, None, :2] + shares * (bounds[:, None, 2:] - bounds[:, None, :2])
    is_inside = shapely.contains_xy(polygons[:, None], grid[..., 0], grid[..., 1])
    grid[~is_inside] = np.nan
    grid[:, 0] = shapely.get_coordinates(shapely.point_on_surface(polygons))
    return grid


def _vertices(ids: np.ndarray, feature: np.ndarray, points: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(
        {"id": ids[feature], "feature": feature, "x": points[:, 0], "y": points[:, 1], "z": points[:, 2]}
    )


def _in_frames(flight: Flight, vertices: pd.DataFrame, best: int | None) -> pd.DataFrame:
    """The vertices with frame, u and v, in each frame that shows all of their feature."""
    points, feature = vertices[["x", "y", "z"]].to_numpy(), vertices["feature"].to_numpy()
    frames = flight.enabled if best is None else np.flatnonzero(flight.usable)
    found = [(np.empty(0, int), np.empty(0, int), np.empty((0, 2))), *_projections(flight, frames, points)]
    vertex, frame, pixels = map(np.concatenate, zip(*found, strict=True))
    keys, view = np.unique(feature[vertex] * len(flight.cameras) + frame, return_inverse=True)
    viewed = keys // len(flight.cameras)
    keep = np.bincount(view) == np.bincount(feature)[viewed]
    rank = keys
    if best is not None:
        rays = points[vertex] - flight.cameras.centres[frame]
        off_nadir = np.bincount(view, np.arctan2(np.hypot(rays[:, 0], rays[:, 1]), -rays[:, 2]))
        rank = group_ranks(viewed, np.where(keep, off_nadir, np.inf))
        keep &= rank < best
    rows = np.lexsort((vertex, rank[view], feature[vertex]))
    rows = rows[keep[view][rows]]
    return (
        vertices.iloc[vertex[rows]]
        .assign(frame=frame[rows], u=pixels[rows, 0], v=pixels[rows, 1])
        .reset_index(drop=True)
    )


def _in_part(flight: Flight, vertices: pd.DataFrame) -> pd.DataFrame:
    """Polygons too large for any frame, each in the frame that shows its middle best."""
    middles = _in_frames(flight, vertices.groupby("feature", as_index=False)[["x", "y", "z"]].mean(), 1)
    seen = vertices.merge(middles[["feature", "frame"]], on="feature")
    u, v = flight.cameras.world_to_pixel(seen["frame"].to_numpy(int), seen[["x", "y", "z"]].to_numpy(float)).T
    return seen.assign(u=u, v=v)[~seen["feature"].isin(seen["feature"][np.isnan(u)])]


def _projections(flight: Flight, frames: np.ndarray, points: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    cameras, known = flight.cameras, np.flatnonzero(np.isfinite(points).all(axis=1))
    tree, lowest = KDTree(points[known, :2]), points[known, 2].min(initial=np.inf)
    # A generous cone around each frame's view spares it most of a large field's points.
    cones = np.arccos(-cameras.axes[:, 2].clip(-1, 1)) + np.arctan(0.8 * np.hypot(*cameras.sizes.T) / cameras.focal)
    for frame in frames:
        near = known
        if cones[frame] < 1.4:
            reach = max(cameras.centres[frame, 2] - lowest, 0) * np.tan(cones[frame])
            near = known[tree.query_ball_point(cameras.centres[frame, :2], reach)]
        pixels = cameras.world_to_pixel(frame, points[near])
        inside = cameras.inside(frame, pixels)
        yield near[inside], np.full(inside.sum(), frame), pixels[inside]


def _write_crops(
    flight: Flight, seen: pd.DataFrame, photos: list[Path | None], folder: Path, progress: Progress
) -> None:
    """The box around each outline, as `ID_FRAME.png`."""
    boxes = seen.groupby(["frame", "feature"]).agg(
        id=("id", "first"), u0=("u", "min"), v0=("v", "min"), u1=("u", "max"), v1=("v", "max")
    )
    boxes = boxes.reset_index()
    names = (
        f"{name}_{without_suffix(flight.names[frame])}" for name, frame in zip(boxes["id"], boxes["frame"], strict=True)
    )
    boxes["file"] = unclashed((re.sub(r"[^\w-]", "_", name)[:150] for name in names), [], "_")

    def crop(frame: int, photo: Path) -> None:
        check_frame_size(photo, flight.cameras.sizes[frame])
        pixels = read_image(photo)
        folder.mkdir(exist_ok=True)
        for box in boxes[boxes["frame"] == frame].itertuples():
            cut = pixels[max(int(box.v0), 0) : int(box.v1) + 1, max(int(box.u0), 0) : int(box.u1) + 1]
            Image.fromarray(cut).save(folder / f"{box.file}.png", compress_level=1)

    frames = [frame for frame in boxes["frame"].unique() if photos[frame]]
    with cancelling_threads() as threads:
        for done, _ in enumerate(threads.map(crop, frames, [photos[frame] for frame in frames]), 1):
            progress("Cropping", done, len(frames))
