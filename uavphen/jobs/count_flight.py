"""Count on a flight's raw frames: plan, look, fuse, and carry the organs to the map."""

from concurrent.futures import Future
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import geopandas as gpd
import numpy as np
import shapely
from pyproj import CRS

from uavphen.errors import InputError, some_of
from uavphen.flight.areas import clipped, only_polygons
from uavphen.flight.crs import describe, horizontal, parse_crs
from uavphen.flight.dsm import Dsm
from uavphen.flight.flight import Flight
from uavphen.flight.projects import find_dsm
from uavphen.jobs.box_sources import BoxSource, DetectedBoxes, GivenBoxes
from uavphen.jobs.field import Field, FieldFiles, surroundings
from uavphen.jobs.frames import first_date, with_photos
from uavphen.jobs.options import CountOptions
from uavphen.jobs.surface import find_footing, terrain_under
from uavphen.jobs.surveying import Survey, run_survey
from uavphen.progress import Progress
from uavphen.survey.ground import outline, outlines
from uavphen.survey.plan import ground_of, well_covered
from uavphen.traits.census import Census, all_classes, organ_tables
from uavphen.traits.grid import Grid

if TYPE_CHECKING:
    from uavphen.detect.slicing import SlicedDetector


def count_flight(
    flight: Flight, output: Path, options: CountOptions, detector: "Future[SlicedDetector] | None", progress: Progress
) -> tuple[Census, Field]:
    flight, dsm, crs, field = _open(flight, options)
    flight, boxes = _box_source(flight, options, detector, output)
    with closing(boxes):
        footing = find_footing(flight, flight.usable & boxes.available, dsm, options, boxes.points, progress)
        if detector is not None:
            detector.result().suit(1000 * footing.site.resolution, footing.site.altitude)
        terrain = options.dtm and terrain_under(flight, footing.site, Dsm.open(options.dtm))
        flight = flight.shifted(options.shift, crs)  # only now, since the DSM lies where the flight did
        shape = field.shape or _on_map(flight, crs, well_covered(replace(footing.site, usable=flight.usable)))
        if shape.is_empty:
            raise InputError(f"No frame of {flight.path} looks down on the surface. Check the alignment and the DSM.")
        Grid.over(shape, options.cell)  # refuse too many cells before the long work
        ground = ground_of(
            footing.site, shapely.transform(shape, lambda xy: flight.georeference.plan_to_world(xy, crs))
        )
        survey = run_survey(footing.site, ground, options.view_count, boxes, field, progress)
    fusion = survey.fusion
    if footing.is_doubtful and fusion.agreed is False:
        raise InputError(
            f"The frames of {flight.path} agree at no height on where the organs are. The frames or boxes may be "
            "another flight's, the alignment poor, or the wind strong. To count from one view on the surface as it "
            "is given, add --trust-surface."
        )

    covered = clipped(_on_map(flight, crs, outline(ground.raster(survey.owners >= 0, False), ground.to_world)), shape)
    points = flight.georeference.world_to_map(fusion.points, crs)
    shapely.prepare(covered)
    keep = shapely.contains_xy(covered, *points[:, :2].T)
    named = {key: name for seen in survey.seen.values() for key, name in seen.classes.items()}
    classes = all_classes(named, fusion.sightings.boxes.classes)
    organs, sightings = organ_tables(points, fusion.sightings, keep, flight.names, classes, crs)
    inside = fusion.points[keep]
    if terrain:
        organs["height_m"] = np.where(terrain.is_known(inside), inside[:, 2] - terrain.height(inside), np.nan).round(4)

    lifts = inside[:, 2] - footing.given.height(inside)
    provenance = {
        "inputs": {
            "project": flight.path.absolute(),
            "chunk": flight.chunk,
            "images": flight.outer_folder,
            "dsm": dsm and dsm.path.absolute(),
        },
        "flight_date": flight.date or first_date(boxes.photos),
        "settings": {"project_crs": flight.crs and flight.crs.to_string()},
        "model": boxes.provenance,
        "surface": "the DSM" if dsm else "the given altitude",
        "height_above_surface_m": round(float(np.median(lifts)), 3) if len(lifts) else None,
        "datum_changes": flight.georeference.datum_changes(crs, dsm.crs if dsm else None) + field.datum_changes,
        "notes": [*flight.notes, *field.notes, *footing.notes, *_frame_notes(flight, boxes, survey)],
    }
    frames = _frames_layer(flight, crs, survey, boxes, shape)
    return Census(organs, sightings, frames, shape, covered, list(dict.fromkeys(classes.values())), provenance), field


def _open(flight: Flight, options: CountOptions) -> tuple[Flight, Dsm | None, CRS, Field]:
    if not flight.has_scale:
        raise InputError(f"{flight.path} has no scale. Reference the chunk with GPS, markers or scale bars.")
    if not flight.usable.any():
        raise InputError(f"All aligned cameras of {flight.path} are disabled. Enable them and save again.")
    dsm_path = options.dsm or (None if options.altitude else find_dsm(flight))
    dsm, files = Dsm.open(dsm_path) if dsm_path else None, FieldFiles(options.boundary, options.plots)
    asked, dsm_crs = parse_crs(options.crs), dsm.crs if dsm else None
    names_own_crs = flight.crs is not None
    flight = flight.assuming(asked, dsm_crs, *files.declared_crs)
    if flight.crs is None and np.abs(flight.georeference.origin[:2]).max() > 50_000:
        raise InputError(f"{flight.path} is in map coordinates but names no CRS. Give it with --crs, as in EPSG:32651.")
    crs = flight.georeference.result_crs(asked, dsm_crs)
    if asked is not None and names_own_crs and crs != horizontal(asked):
        raise InputError(
            f"--crs {describe(asked)} is not in ground metres at this field. Leave it out, or give a UTM zone."
        )
    return flight, dsm, crs, files.placed(crs, surroundings(flight, crs), [dsm_crs, flight.crs])


def _box_source(
    flight: Flight, options: CountOptions, detector: "Future[SlicedDetector] | None", output: Path
) -> tuple[Flight, BoxSource]:
    photos: list[Path | None] = [None] * len(flight.cameras)
    with suppress(*() if detector or options.images else (InputError,)):  # given boxes need frames only for the report
        flight, photos = with_photos(flight, options.images, options.resized_frames)
    if detector is None:
        return flight, GivenBoxes(flight, photos, options, options.detections or Path())
    return flight, DetectedBoxes(flight, photos, options, detector, output)


def _on_map(flight: Flight, crs: CRS, shapes: Any) -> Any:
    """Valid, though outlines of cells may touch themselves at a corner."""
    moved = shapely.transform(shapes, lambda xy: flight.georeference.plan_to_map(xy, crs))
    return shapely.make_valid(moved, method="structure")


def _frames_layer(
    flight: Flight, crs: CRS, survey: Survey, boxes: BoxSource, field: shapely.Geometry
) -> gpd.GeoDataFrame:
    shares = outlines(survey.ground.raster(survey.owners, -1), survey.ground.to_world)
    frames = survey.looks.frames[list(shares)]
    shapes = _on_map(flight, crs, np.array(list(shares.values())))
    shapely.prepare(field)
    cut = ~shapely.covers(field, shapes)
    shapes[cut] = only_polygons(shapely.intersection(shapes[cut], field))
    x, y, z = flight.georeference.world_to_map(flight.cameras.centres[frames], crs).round(3).T
    columns = {
        "frame": [flight.names[frame] for frame in frames],
        "path": np.array([boxes.photos[frame] and str(boxes.photos[frame]) for frame in frames], dtype=object),
        "camera_x": x,
        "camera_y": y,
        "camera_z": z,
        "altitude_m": survey.site.heights[frames].round(3),
        "resolution_mm": (1000 * survey.site.resolutions[frames]).round(3),
        "sharpness": [survey.seen[frame].sharpness for frame in frames],
    }
    return gpd.GeoDataFrame(columns, geometry=shapes, crs=crs)[shapely.area(shapes) > 0].reset_index(drop=True)


def _frame_notes(flight: Flight, boxes: BoxSource, survey: Survey) -> list[str]:
    def named(frames: Any) -> str:
        return some_of([flight.names[frame] for frame in frames])

    notes = []
    if len(missing := np.flatnonzero(flight.usable & ~boxes.available)):
        notes.append(f"{len(missing)} frames {boxes.lack}: {named(missing)}. Their ground went to their neighbours.")
    if survey.damaged:
        notes.append(
            f"{len(survey.damaged)} frames are damaged: {named(sorted(survey.damaged))}. Their ground went to their "
            f"neighbours. {survey.damaged[min(survey.damaged)]}"
        )
    if survey.fusion.agreed is False:
        notes.append(
            "The views agree no better than chance, as in a strong wind, so organs were counted from one view and "
            "their height is uncertain. Each 1% of the altitude that it is off changes the count by 2%."
        )
    elif len(unreconciled := survey.fusion.unreconciled):
        notes.append(
            f"The ground of {named(unreconciled)} was counted from one view, so what the detector missed there stays "
            "missed. The other views could not be matched, as happens in a wind and among very dense organs."
        )
    return notes
