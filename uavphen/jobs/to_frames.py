"""From points and plots on the map to pixels of raw frames."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image
from scipy.spatial import KDTree

from uavphen.detect.images import read_image
from uavphen.errors import InputError, some_of
from uavphen.flight.areas import name_of, read_features
from uavphen.flight.crs import describe
from uavphen.flight.flight import Flight
from uavphen.flight.projects import open_flight
from uavphen.jobs.frames import check_frame_size, in_files_pixels, with_photos
from uavphen.jobs.places import layer_vertices, table_vertices
from uavphen.outputs import check_targets, staged
from uavphen.paths import PathLike, without_suffix
from uavphen.progress import Progress, silent
from uavphen.survey.groups import group_ranks
from uavphen.tables import TABLE_SUFFIXES, write_csv
from uavphen.threads import cancelling_threads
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
    flight = open_flight(project, chunk=chunk, crs=crs)
    is_table = (
        Path(places).suffix.lower() in TABLE_SUFFIXES
        if isinstance(places, str | Path)
        else type(places) is pd.DataFrame
    )
    flight, photos = (in_files_pixels(flight, images), []) if is_table else with_photos(flight, images)
    flight, vertices = table_vertices(flight, places, crs, dsm) if is_table else layer_vertices(flight, places, dsm)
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
