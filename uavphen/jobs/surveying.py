"""Plan, look and fuse, until the field has been seen."""

from dataclasses import dataclass, replace

import numpy as np

from uavphen.errors import InputError
from uavphen.jobs.box_sources import BoxSource
from uavphen.jobs.field import Field
from uavphen.jobs.store import Seen
from uavphen.progress import Progress
from uavphen.survey.fuse import Fusion, fuse
from uavphen.survey.ground import Ground
from uavphen.survey.looks import Looks
from uavphen.survey.plan import plan_looks
from uavphen.survey.site import Site
from uavphen.survey.windows import standing_in

_AROUND_PLOTS_M = 0.5  # looked at too, so that plots can be redrawn or moved without detecting again


@dataclass(frozen=True)
class Survey:
    site: Site  # on the surface that the organs showed
    ground: Ground
    looks: Looks
    seen: dict[int, Seen]
    damaged: dict[int, str]
    fusion: Fusion
    owners: np.ndarray  # the look that answers for each of the ground's cells, or -1


def run_survey(site: Site, ground: Ground, views: int, boxes: BoxSource, field: Field, progress: Progress) -> Survey:
    """Look and fuse. Plan again without damaged frames, and once more if the crop stood too high for the windows."""
    roomy = ground.widened(_AROUND_PLOTS_M if field.is_plots else 0)
    damaged: dict[int, str] = {}
    looks, may_replan = None, True
    while True:
        progress("Planning", 0, 1)
        is_first, looks = looks is None, plan_looks(site, roomy, views, looks)
        if is_first and (windows := boxes.earlier_windows(looks, views)):
            looks = standing_in(site, ground, windows, looks, views) or looks
        progress("Planning", 1, 1)
        planned = _owners(site, ground, looks) >= 0
        if not planned.any():
            raise InputError(f"{field.name} is seen by no frame, or lies off the DSM. Check that it is this flight's.")
        seen, failures = boxes.look(looks, progress)
        if failures:
            damaged |= failures
            site = replace(site, usable=site.usable & ~np.isin(np.arange(len(site.usable)), list(failures)))
            if not site.usable.any():
                raise InputError(next(iter(damaged.values())))
            continue
        fusion = fuse(site, looks, [seen[frame].boxes for frame in looks.frames], views, progress)
        site = replace(site, surface=fusion.surface)
        owners = _owners(site, ground, looks)
        inner = ground.wholly(ground.wholly(planned)) if not planned.all() else planned
        if not (may_replan and (inner & (owners < 0)).any()):
            boxes.finished(looks, views)
            return Survey(site, ground, looks, seen, damaged, fusion, owners)
        may_replan = False


def _owners(site: Site, ground: Ground, looks: Looks) -> np.ndarray:
    points = site.surface.under(ground.points)
    owners = np.where(site.surface.is_known(points), looks.best(points, 1)[:, 0], -1)
    return np.where(ground.wholly(owners >= 0), owners, -1)
