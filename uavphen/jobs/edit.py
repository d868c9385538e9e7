"""Correct a result by hand."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import shapely

from uavphen.errors import InputError, OutputError
from uavphen.flight.areas import place
from uavphen.jobs.imagery import open_imagery
from uavphen.paths import PathLike
from uavphen.results.files import update_result
from uavphen.results.geopackage import read_edits, read_facts, read_geopackage
from uavphen.results.result import Result
from uavphen.traits.census import Census
from uavphen.traits.edits import ADD, DELETE, edits_of, one_more, with_edits

_USUAL_BOX_PX = 24.0


def edit(
    result: PathLike,
    *,
    delete: Sequence[int] = (),
    add: Sequence[tuple[str, float, float]] = (),
    box: tuple[float, float] | None = None,
    class_name: str | None = None,
    undo: bool = False,
) -> Result:
    """Delete organs by id, add them at (frame, u, v), or undo the last edit. All of the result's files follow.

    `box` is an added organ's width and height in pixels. It defaults to that of the usual organ.
    """
    if undo == bool(delete or add):
        raise InputError("Give --delete or --add, or else --undo.")
    old = read_geopackage(Path(result))
    census = old.census
    if undo:
        if edits_of(census).empty:
            raise InputError(f"{result} has no edit to undo.")
        census = with_edits(census, edits_of(census).iloc[:-1])
    for organ in delete:
        census = with_edits(census, _deleting(census, organ, result))
    for frame, u, v in add:
        census = with_edits(census, _adding(census, frame, np.array([u, v], float), box, class_name))
    return update_result(old, census)


def earlier_edits(output: Path, source: Any, shift: tuple[float, float]) -> gpd.GeoDataFrame | None:
    """The edits of the result that a count of `source`, a project's or mosaic's path, is about to replace."""
    edits, facts = read_edits(output)
    if edits is None:
        return None
    earlier = Path(facts["inputs"].get("project") or facts["inputs"]["orthomosaic"])
    has_moved = not earlier.exists() and earlier.name == Path(source).name
    if earlier.resolve() != Path(source).resolve() and not has_moved:
        raise OutputError(f"{output} holds {len(edits)} corrections of another flight, {earlier}. Choose another name.")
    return edits.set_geometry(edits.translate(*np.subtract(shift, facts["settings"]["shift"])))


def carried_over(census: Census, output: Path, source: Any, shift: tuple[float, float]) -> Census:
    """With the edits of the result that it replaces."""
    if (edits := earlier_edits(output, source, shift)) is None:
        return census
    if not _is_same_flight(output, census):
        raise OutputError(
            f"{output} holds {len(edits)} corrections of another flight, which was named {Path(source).name} too. "
            "Choose another name."
        )
    everywhere = census.field.envelope.buffer(1e6)
    return with_edits(census, place(edits, "The earlier edits", census.crs, everywhere, []).features)


def _is_same_flight(output: Path, new: Census) -> bool:
    """A project that stayed where it was may have been aligned again. One that moved must be just as it was."""
    kind = "orthomosaic" if new.provenance.get("is_orthomosaic") else "project"
    old = read_facts(output)
    if Path(old["inputs"].get(kind, "")).resolve() == Path(new.provenance["inputs"][kind]).resolve():
        return True
    if kind == "orthomosaic":
        return bool(old.get("mosaic_bytes") in (None, new.provenance["mosaic_bytes"]))
    both = read_geopackage(output).census.frames.merge(new.frames[["frame", "camera_z"]], on="frame")
    return len(both) > 0 and np.allclose(both["camera_z_x"], both["camera_z_y"], rtol=0, atol=0.002)


def _deleting(census: Census, organ: int, result: PathLike) -> gpd.GeoDataFrame:
    rows = census.organs[census.organs["id"] == organ]
    if rows.empty:
        raise InputError(f"{result} has no organ with the id {organ}.")
    facts = rows.iloc[0][["class", "frame", "u", "v", "width_m", "length_m"]].to_dict() | {"organ": organ}
    return one_more(census, DELETE, shapely.get_coordinates(rows.geometry.iloc[0], include_z=True)[0], facts)


def _adding(
    census: Census, frame: str, pixel: np.ndarray, box: tuple[float, float] | None, class_name: str | None
) -> gpd.GeoDataFrame:
    class_name = class_name or (census.classes[0] if len(census.classes) == 1 else None)
    if class_name not in census.classes:
        raise InputError(f"Give the organ's class with --class: one of {', '.join(census.classes)}.")
    with open_imagery(replace(census, organs=census.organs[census.organs["id"] > 0])) as imagery:
        point = imagery.to_map(frame, pixel)
        metres_a_pixel = imagery.frame_over(point[:2])["resolution_mm"] / 1000
    if not shapely.contains_xy(census.covered, *point[:2]):
        raise InputError("That organ lies just outside the ground that was counted, so it cannot be added.")
    usual = census.organs[["width_m", "length_m"]].median().mean() / metres_a_pixel
    sides = np.array(box or [np.nan_to_num(usual, nan=_USUAL_BOX_PX)] * 2, float)
    if not ((sides > 0) & (sides < 10_000)).all():
        raise InputError("--box must be a width and a height in pixels, over 0.")
    facts = {"class": class_name, "frame": frame, "u": pixel[0], "v": pixel[1], "box_u": sides[0], "box_v": sides[1]}
    width, length = (np.sort(sides) * metres_a_pixel).round(4)
    return one_more(census, ADD, point, facts | {"width_m": width, "length_m": length})
