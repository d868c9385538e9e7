"""Settle the surface that a flight is planned on: a DSM or an altitude, checked by parallax."""

from dataclasses import dataclass, replace

import numpy as np

from uavphen.errors import InputError
from uavphen.flight.dsm import REACH_M, Dsm
from uavphen.flight.flight import Flight
from uavphen.flight.surface import Surface
from uavphen.jobs.options import CountOptions
from uavphen.progress import Progress
from uavphen.survey.probe import PointSource, common_offset, offset_field
from uavphen.survey.site import Site

_TALLEST_CROP_M = 5.0
_LEAST_ALTITUDE_M = 0.5


@dataclass(frozen=True)
class Footing:
    site: Site
    given: Surface  # before parallax corrected it
    is_doubtful: bool  # there was texture, or boxes, enough to check it, and the views agreed on no height
    notes: list[str]


def under_cameras(flight: Flight, altitude: float) -> Surface:
    """The plane that the cameras fly in, lowered by the altitude."""
    centres = flight.cameras.centres[flight.usable]
    middle = np.median(centres, axis=0)
    level = centres[np.abs(centres[:, 2] - middle[2]) <= 3 * np.median(np.abs(centres[:, 2] - middle[2]))] - middle
    xy = level[:, :2] - level[:, :2].mean(axis=0)
    slope = np.linalg.solve(
        xy.T @ xy + 0.01 * altitude**2 * len(xy) * np.eye(2), xy.T @ level[:, 2]
    )  # level across one line
    margin = min(3 * altitude, REACH_M)
    bounds = np.concatenate([centres[:, :2].min(axis=0) - margin, centres[:, :2].max(axis=0) + margin])
    step = max(altitude / 30, np.prod(bounds[2:] - bounds[:2]) ** 0.5 / 2000)
    return Surface.sampled(lambda at: middle[2] - altitude + (at - middle[:2]) @ slope, bounds, step)


def find_footing(
    flight: Flight, usable: np.ndarray, dsm: Dsm | None, options: CountOptions, points: PointSource, progress: Progress
) -> Footing:
    progress("Finding the surface", 0, 1)
    if dsm is not None:
        footing = _on_dsm(flight, Site(flight.cameras, usable, dsm.surface_under(flight)), dsm, options, points)
    elif options.altitude is not None:
        site = Site(flight.cameras, usable, under_cameras(flight, options.altitude))
        offsets = None if options.trust_surface else offset_field(site, points, site.bounds(0), progress)
        if offsets is None:
            note = (
                "Parallax could not find the surface, so the counts rest on --altitude: 1% of error there is 2% here."
            )
            footing = Footing(site, site.surface, not options.trust_surface, [note])
        else:
            footing = Footing(replace(site, surface=site.surface.raised(offsets)), site.surface, False, [])
    else:
        raise InputError(
            f"No DSM lies with {flight.path}. Give one with --dsm, or the flight's height with --altitude."
        )
    progress("Finding the surface", 1, 1)
    return footing


def _on_dsm(flight: Flight, site: Site, dsm: Dsm, options: CountOptions, points: PointSource) -> Footing:
    given = site.surface
    around = max(abs(site.altitude), 5.0)
    if not given.bridged(min(around, 30)).is_known(flight.cameras.centres[site.usable]).any() and site.tilt < 0.2:
        raise InputError(f"{dsm.path} lies beside the flight, not under it. Export the DSM from {flight.path.name}.")
    sounding = None if options.trust_surface else common_offset(site, points)
    offset = np.nan if sounding is None else sounding.offset
    site = replace(site, surface=given.raised(np.nan_to_num(offset)))
    if site.altitude < _LEAST_ALTITUDE_M:
        raise wrong_datum(dsm, f"lies {-site.altitude:.1f} m above the cameras")
    notes = []
    if not -1 < np.nan_to_num(offset) < _TALLEST_CROP_M:
        notes.append(
            f"{dsm.path} lies {abs(offset):.2f} m {'below' if offset > 0 else 'above'} the crop, so it is probably on "
            "another vertical datum (geoid against ellipsoid). It was moved to where the frames show the crop to be."
        )
    elif sounding is not None and np.isnan(offset):
        notes.append(f"The frames have too little in common to check the height of {dsm.path}. It was taken as it is.")
    site = replace(site, surface=site.surface.bridged(min(site.altitude / 2, 30)))
    return Footing(site, given, sounding is not None and np.isnan(offset) and sounding.had_points, notes)


def wrong_datum(dsm: Dsm, symptom: str) -> InputError:
    return InputError(
        f"{dsm.path} {symptom}, so it is on another vertical datum (geoid against ellipsoid) or in another unit. "
        "Export it in the project's own CRS."
    )


def terrain_under(flight: Flight, site: Site, dtm: Dsm) -> Surface:
    terrain = dtm.surface_under(flight)
    nadirs = flight.cameras.centres[site.usable]
    crop = np.median(site.surface.height(nadirs) - terrain.height(nadirs))
    if not -1 < crop < _TALLEST_CROP_M + 1:
        raise wrong_datum(dtm, f"lies {abs(crop):.1f} m {'below' if crop > 0 else 'above'} the crop")
    return terrain.bridged(0)
