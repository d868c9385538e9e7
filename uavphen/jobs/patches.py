"""Patches of raw pixels to look at: a preview before a count, and a place or an organ after one."""

from pathlib import Path
from typing import Any

import numpy as np
import shapely
from PIL import Image

from uavphen.detect.boxes import Boxes
from uavphen.detect.settings import ModelSettings, Slicing
from uavphen.errors import InputError
from uavphen.flight.flight import Flight
from uavphen.flight.orthomosaic import Orthomosaic, is_orthomosaic
from uavphen.flight.projects import find_dsm, open_flight
from uavphen.flight.rasters import open_raster
from uavphen.jobs.field import FieldFiles, surroundings
from uavphen.jobs.frames import with_photos
from uavphen.jobs.imagery import Patch, open_imagery
from uavphen.jobs.to_map import with_dsm
from uavphen.outputs import check_targets, staged
from uavphen.paths import PathLike
from uavphen.results.crops import pixels_of, square_around
from uavphen.results.geopackage import read_geopackage
from uavphen.survey.site import Site

PATCH_PX = 640
_LOWEST_CONFIDENCE = 0.05


def preview(
    source: Any,
    output: PathLike,
    *,
    model: str | None = None,
    boundary: Any = None,
    dsm: PathLike | None = None,
    altitude: float | None = None,
    images: PathLike | None = None,
    chunk: str | None = None,
    patch: int = 0,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Write one patch from inside the field as a PNG, and give its boxes down to a low score.

    Patch 0 is from the middle of the field. Other numbers are other places.
    """
    check_targets([Path(output)], overwrite)
    files = FieldFiles(boundary, None)
    if is_orthomosaic(source):
        with open_raster(Path(source)) as raster:
            mosaic = Orthomosaic(raster)
            extent = mosaic.extent
            field = (files.placed(mosaic.crs, extent, [mosaic.own_crs]).shape or extent) & extent
            place = _place_in(field, patch)
            name, photo, centre = Path(source).name, Path(source), mosaic.to_pixels(place)[0]
            resolution_m, height = mosaic.resolution if mosaic.own_crs else None, None
    else:
        flight, photos = with_photos(open_flight(source, chunk=chunk).assuming(*files.declared_crs), images)
        found = {frame: file for frame in np.flatnonzero(flight.usable) if (file := photos[frame])}
        if not found:
            raise InputError(f"None of the frames of {flight.path} was found. Give their folder with --images.")
        crs = flight.georeference.result_crs(flight.crs)
        nadirs = flight.georeference.plan_to_map(flight.cameras.centres[list(found), :2], crs)
        field = files.placed(crs, surroundings(flight, crs), [flight.crs]).shape
        field = field or shapely.multipoints(nadirs).convex_hull.buffer(0.1)
        place = _place_in(field, patch)
        frame = list(found)[np.linalg.norm(nadirs - place, axis=1).argmin()]
        name, photo, centre = flight.names[frame], found[frame], flight.cameras.sizes[frame] / 2
        height = altitude or _height_above_dsm(flight, frame, dsm)
        resolution_m = height and height / flight.cameras.focal[frame]
    with pixels_of(photo, is_orthomosaic(source)) as (read, size):
        window = square_around(centre, PATCH_PX, size)
        shown = Patch(name, window, np.ascontiguousarray(read(window)))

    boxes, confidence = Boxes.empty(), None
    if model is not None:
        from uavphen.detect.slicing import SlicedDetector

        detector = SlicedDetector(model, ModelSettings(_LOWEST_CONFIDENCE), Slicing())
        if resolution_m:
            detector.suit(1000 * resolution_m, height)
        boxes, confidence = detector.detect(shown.pixels), detector.model.confidence
    with staged(Path(output)) as (draft,):
        return save_patch(shown, draft, Path(output), boxes, np.arange(len(boxes))) | {"confidence": confidence}


def _height_above_dsm(flight: Flight, frame: int, dsm: PathLike | None) -> float | None:
    """None where a count would first have to find the surface."""
    if (path := Path(dsm) if dsm else find_dsm(flight)) is None:
        return None
    flight, model = with_dsm(flight, path)
    height = Site(flight.cameras, flight.usable, model.surface_under(flight)).heights[frame]
    return float(height) if height > 1 else None


def _place_in(field: shapely.Geometry, patch: int) -> np.ndarray:
    if patch == 0:
        return shapely.get_coordinates(field.point_on_surface())
    return random_points(field, 1, np.random.default_rng(patch))


def crops(
    result: PathLike,
    output: PathLike,
    *,
    organ: int | None = None,
    at: tuple[float, float] | None = None,
    within: float = 0.05,
    frame: str | None = None,
    side: int = 384,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Write an organ's patch in each frame that saw it into a folder, and give the boxes on each.

    With `at`, in the result's CRS: the organ `within` so many metres or, if there is none, the place itself,
    in `frame` or else in the one that answered for it.
    """
    if (organ is None) == (at is None):
        raise InputError("Give either --organ or --at.")
    census, folder = read_geopackage(Path(result)).census, Path(output).resolve()
    with open_imagery(census) as imagery:
        organ = imagery.organ_near(np.array(at), within) if organ is None else organ
        if organ is None:
            point, frames = imagery.on_canopy(np.array(at)), [frame or imagery.frame_over(np.array(at))["frame"]]
        elif (rows := census.organs[census.organs["id"] == organ]).empty:
            raise InputError(f"{result} has no organ with the id {organ}.")
        else:
            point = shapely.get_coordinates(rows.geometry.iloc[0], include_z=True)[0]
            frames = list(
                dict.fromkeys([*rows["frame"], *census.sightings["frame"][census.sightings["organ"] == organ]])
            )
        names = [f"{number}.png" for number in range(1, len(frames) + 1)]
        check_targets([folder / name for name in names], overwrite)
        views = []
        with staged(*(folder / name for name in names)) as drafts:
            for name, draft in zip(frames, drafts, strict=True):
                patch = imagery.patch(name, point, side)
                ids, boxes = imagery.boxes(patch)
                views.append(save_patch(patch, draft, folder / draft.name, boxes, ids))
    return {"organ": organ, "at": point[:2].tolist(), "classes": census.classes, "views": views}


def save_patch(patch: Patch, draft: Path, final: Path, boxes: Boxes, ids: np.ndarray) -> dict[str, Any]:
    """Write the pixels, and describe them in plain values."""
    Image.fromarray(patch.pixels).save(draft, "PNG", compress_level=1)
    rows = zip(ids.tolist(), boxes.corners.round(1).tolist(), boxes.scores.round(3).tolist(), strict=True)
    listed = [{"id": organ, "box": corners, "score": score} for organ, corners, score in rows]
    return {"image": str(final), "frame": patch.frame, "origin": patch.window[:2].tolist(), "boxes": listed}


def random_points(region: shapely.Geometry, count: int, rng: np.random.Generator) -> np.ndarray:
    """(count, 2), evenly likely anywhere in a region, however thin or scattered."""
    triangles = shapely.get_parts(shapely.constrained_delaunay_triangles(region))
    areas = shapely.area(triangles)
    corners = shapely.get_coordinates(rng.choice(triangles, count, p=areas / areas.sum())).reshape(count, 4, 2)[:, :3]
    return np.einsum("nk,nkj->nj", rng.dirichlet(np.ones(3), count), corners)
