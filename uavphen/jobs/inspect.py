"""What a project holds, and what it lacks for a count."""

from pathlib import Path
from typing import Any

import numpy as np
import shapely
from scipy.spatial import KDTree

from uavphen.errors import InputError, some_of
from uavphen.flight.crs import WGS84, describe
from uavphen.flight.dsm import Dsm
from uavphen.flight.flight import Flight
from uavphen.flight.markers import triangulate_markers
from uavphen.flight.projects import find_dsm, find_orthomosaic, open_flight
from uavphen.jobs.frames import check_frame_size, with_photos
from uavphen.jobs.surface import under_cameras, wrong_datum
from uavphen.paths import PathLike
from uavphen.survey.site import Site


def inspect(
    source: Any,
    *,
    dsm: PathLike | None = None,
    altitude: float | None = None,
    images: PathLike | None = None,
    chunk: str | None = None,
    crs: Any = None,
) -> dict[str, Any]:
    """Facts as plain values, None where unknown. Missing frames, DSM or CRS are listed in `problems`, not raised."""
    flight = open_flight(source, chunk=chunk, crs=crs)
    problems = list(flight.notes)
    photos: list[Path | None] = []
    try:
        flight, photos = with_photos(flight, images)
        problems += _photo_problems(flight, photos)
    except InputError as error:
        problems.append(str(error))
    cameras = flight.cameras
    markers, errors = triangulate_markers(cameras, flight.marks)
    dsm_path = Path(dsm) if dsm else None if altitude else find_dsm(flight)
    site, height_from = None, None
    try:
        if dsm_path is not None:
            model = Dsm.open(dsm_path)
            flight = flight.assuming(model.crs)
            site, height_from = Site(flight.cameras, flight.usable, model.surface_under(flight)), "DSM"
            if flight.usable.any() and site.altitude <= 0:
                raise wrong_datum(model, f"lies {-site.altitude:.1f} m above the cameras")
        elif altitude is None:
            problems.append("No DSM was found. Give one with --dsm, or the flight's height with --altitude.")
    except InputError as error:
        site = None
        problems.append(str(error))
    if site is None and flight.usable.any() and (altitude or len(markers)):
        height = altitude or np.median(flight.cameras.centres[flight.usable, 2]) - np.median(markers[:, 2])
        if height > 0:
            site = Site(flight.cameras, flight.usable, under_cameras(flight, height))
            height_from = "--altitude" if altitude else "markers"
    if not flight.has_scale:
        problems.append("The project has no scale. Reference it with GPS, markers or scale bars.")
    elif flight.crs is None:
        problems.append("The project names no CRS. If its coordinates are a map's, give that with --crs.")
    if not flight.usable.any():
        site = None
        problems.append("All aligned cameras are disabled.")

    orthomosaic = find_orthomosaic(flight)
    return {
        "project": str(flight.path),
        "program": flight.program,
        "chunk": flight.chunk,
        "date": flight.date,
        "crs": None if flight.crs is None and flight.program != "Metashape" else describe(flight.crs),
        "result_crs": flight.crs and describe(flight.georeference.result_crs(flight.crs)),
        "frames": len(cameras),
        "aligned": int(cameras.aligned.sum()),
        "usable": int(flight.usable.sum()),
        "images_found": sum(photo is not None for photo in photos),
        "sensors": [
            {"label": s.label, "width": s.width, "height": s.height, "focal_px": s.fy} for s in cameras.sensors
        ],
        "rolling_shutter": cameras.shutter is not None,
        "dsm": dsm_path and str(dsm_path),
        "orthomosaic": orthomosaic and str(orthomosaic),
        "markers": len(markers),
        "marker_rms_px": round(float(np.sqrt((errors**2).mean())), 3) if len(errors) else None,
        "altitude_m": site and round(site.altitude, 2),
        "altitude_from": site and height_from,
        "resolution_mm": site and round(1000 * site.resolution, 2),
        **_overlaps(site),
        "outline": _outline(flight),
        "problems": problems,
    }


def _photo_problems(flight: Flight, photos: list[Path | None]) -> list[str]:
    problems = []
    if missing := [flight.names[frame] for frame in np.flatnonzero(flight.usable) if photos[frame] is None]:
        problems.append(
            f"{len(missing)} frames were not found: {some_of(missing, 3)}. Give their folder with --images."
        )
    faults = []
    for frame in np.flatnonzero(flight.usable):
        try:
            if photo := photos[frame]:
                check_frame_size(photo, flight.cameras.sizes[frame])
        except InputError as error:
            faults.append(str(error))
    problems += faults[:3] + [f"{len(faults) - 3} more frames are damaged or of another size."] * (len(faults) > 3)
    return problems


def _overlaps(site: Site | None) -> dict[str, float | None]:
    """The median share of a frame that its nearest neighbour along the flight line, and beside it, also shows."""
    overlaps: dict[str, float | None] = {"front_overlap": None, "side_overlap": None}
    frames = np.empty(0, int) if site is None else site.upright
    if site is None or len(frames) < 2:
        return overlaps
    nadirs = site.cameras.centres[frames, :2]
    near = KDTree(nadirs).query(nadirs, range(2, min(len(frames), 40) + 1))[1]
    steps = np.pad(nadirs[near] - nadirs[:, None], ((0, 0), (0, 0), (0, 1)))
    footprints = site.cameras.sizes[frames] * site.resolutions[frames, None]
    shifts = np.abs(np.einsum("nij,nkj->nki", site.cameras.rotations[frames, :2], steps))  # along the image's axes
    along = int(np.median(shifts[:, 0].argmax(axis=1)))
    for name, axis in (("front_overlap", along), ("side_overlap", 1 - along)):
        gaps = np.where(shifts[..., axis] > 1.5 * shifts[..., 1 - axis], shifts[..., axis], np.inf).min(axis=1)
        overlaps[name] = round(max(0.0, 1 - float(np.median(gaps / footprints[:, axis]))), 2)
    return overlaps


def _outline(flight: Flight) -> list[list[float]] | None:
    """Longitude and latitude around the cameras."""
    if flight.crs is None:
        return None
    hull = shapely.multipoints(flight.cameras.centres[flight.cameras.aligned, :2]).convex_hull
    return flight.georeference.plan_to_map(shapely.get_coordinates(hull), WGS84).round(7).tolist()
