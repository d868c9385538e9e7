"""Choose the frames, and the window in each, that show the field the wanted number of times."""

import numpy as np
import shapely
from scipy import ndimage
from scipy.spatial import KDTree

from uavphen.survey.ground import Ground, outline
from uavphen.survey.looks import Looks
from uavphen.survey.site import Site
from uavphen.survey.windows import windows_around

# Lengths are shares of the altitude, so that they hold for any flight.
_STRIP = 0.009  # a window reaches this far into its neighbour's ground
_STAND_IN = 0.22  # with one view, a frame takes over half of another's share if the middle of that is this near
_LEAST_BASELINE = 0.07  # with several views, nearer frames would add little parallax
_STEEPEST_DEGREES = 42
_WELL_DEGREES = 23
_SCRAP = 0.45  # of a usual share: decoding a frame for less costs more than looking at it
_CHUNK = 200_000


def ground_of(site: Site, field: shapely.Geometry | None) -> Ground:
    """The planning grid over a field in world coordinates."""
    step = 2.0 ** round(np.log2(site.altitude / 48))  # round, so that a slightly other height keeps the grid
    return Ground.within(site.bounds(site.reach(_STEEPEST_DEGREES)), step, field)


def well_covered(site: Site) -> shapely.Geometry:
    """The ground near enough under the flight's path, in three frames or more, where the surface is known."""
    step = site.altitude / 24
    reach = site.reach(_WELL_DEGREES)
    ground = Ground.within(site.bounds(reach), step)
    points, frames = site.surface.under(ground.points), np.flatnonzero(site.usable)
    seeing = _nearest_seeing(site, frames, points, points, 3, 0.0)
    views = (seeing >= 0).sum(axis=1)
    is_near = np.linalg.norm(site.cameras.centres[seeing[:, 0], :2] - points[:, :2], axis=1) <= reach
    is_near &= (views > 0) & site.surface.is_known(points)
    enough = np.median(views[is_near]) if is_near.any() else 1
    well = ndimage.binary_fill_holes(ground.raster(is_near & (views >= enough), False))
    return shapely.make_valid(shapely.simplify(outline(well, ground.to_world), step))


def plan_looks(site: Site, ground: Ground, views: int, earlier: Looks | None = None) -> Looks:
    """`earlier` is a plan to stay close to, since its frames have been looked at."""
    points = site.surface.under(ground.points)
    points = points[site.surface.is_known(points)]
    usable = np.flatnonzero(site.usable)
    regular = _regular(site)
    footprint = site.resolution * np.median(site.cameras.sizes[regular].min(axis=1))
    radius = (_STAND_IN if views == 1 else _LEAST_BASELINE) * min(site.altitude, footprint)
    halves = _halves(site, regular) if views == 1 else site.cameras.centres[None, regular, :2]
    chosen = _thin(site, regular, halves, radius, np.empty(0, int) if earlier is None else earlier.frames)

    anchors = points
    if views == 1 and len(points):  # each half goes whole to one frame, so that shares stay rectangles
        middles = halves.reshape(-1, 2)
        anchors = middles[KDTree(middles).query(points[:, :2], workers=-1)[1]]
    margin = (ground.step / 2 + _STRIP * site.altitude) / site.resolution
    frames = _nearest_seeing(site, chosen, points, anchors, views, margin)
    if views == 1:
        frames[:, 0] = _without_scraps(site, points, frames[:, 0], margin)
    short = frames[:, -1] < 0
    frames[short] = _nearest_seeing(site, usable, points[short], points[short], views, 0.0)
    return windows_around(site, points, frames, margin)


def _regular(site: Site) -> np.ndarray:
    """The survey's own frames: not its oblique passes, nor those taken on the way up or home."""
    frames = site.upright
    nadirs, resolutions = site.cameras.centres[frames, :2], site.resolutions[frames]
    usual = np.median(resolutions[KDTree(nadirs).query(nadirs, range(1, min(len(frames), 41) + 1))[1]], axis=1)
    is_regular = np.abs(resolutions - usual) <= 0.25 * usual
    return frames[is_regular] if is_regular.any() else frames


def _halves(site: Site, frames: np.ndarray) -> np.ndarray:
    """(2, n, 2): the middles of the front and back half of each frame's share, so that two others can divide it."""
    nadirs = site.cameras.centres[frames, :2]
    nearest = KDTree(nadirs).query(nadirs, [min(2, len(frames))])[1][:, 0]
    quarter = (nadirs[nearest] - nadirs) / 4
    return np.stack([nadirs + quarter, nadirs - quarter])


def _thin(site: Site, frames: np.ndarray, middles: np.ndarray, radius: float, first: np.ndarray) -> np.ndarray:
    """Few of `frames`, such that each of their `middles` has one within `radius` that looks the same way."""
    leans = site.cameras.axes[frames, :2] * site.altitude / 2
    places = np.hstack([site.cameras.centres[frames, :2], leans])
    needs = np.vstack([np.hstack([middle, leans]) for middle in middles])
    serves, servers = KDTree(needs).query_ball_point(places, radius), KDTree(places).query_ball_point(needs, radius)
    is_chosen, is_served = np.isin(frames, first), np.zeros(len(needs), bool)
    for frame in np.flatnonzero(is_chosen):
        is_served[serves[frame]] = True
    corner = places[:, :2].min(axis=0)  # sweeping from there, it is no matter how frames are ordered
    sweep = np.linalg.norm(places[:, :2] - corner, axis=1)
    for need in np.argsort(np.linalg.norm(needs[:, :2] - corner, axis=1)):
        if not is_served[need]:
            choices = servers[need] or [need % len(frames)]
            best = max(choices, key=lambda other: ((~is_served[serves[other]]).sum(), -sweep[other]))
            is_chosen[best], is_served[serves[best]] = True, True
    return frames[is_chosen]


def _without_scraps(site: Site, points: np.ndarray, frames: np.ndarray, margin: float) -> np.ndarray:
    """Hand the small shares along the field's edge to neighbours that still see them well."""
    used, sizes = np.unique(frames[frames >= 0], return_counts=True)
    if len(used) < 2:
        return frames
    is_scrap = sizes < _SCRAP * np.percentile(sizes, 75)
    rows = np.flatnonzero(np.isin(frames, used[is_scrap]))
    takers = _nearest_seeing(site, used, points[rows], points[rows], 4, margin)
    distances = np.linalg.norm(site.cameras.centres[takers, :2] - points[rows, None, :2], axis=2)
    can_take, frames = (takers >= 0) & (distances <= site.reach(_WELL_DEGREES)), frames.copy()
    for scrap in used[is_scrap][np.argsort(sizes[is_scrap], kind="stable")]:
        own, others = frames[rows] == scrap, can_take & (takers != scrap)
        if others[own].any(axis=1).all():
            frames[rows[own]], can_take = takers[own, others[own].argmax(axis=1)], others
    return frames


def _nearest_seeing(
    site: Site, frames: np.ndarray, points: np.ndarray, anchors: np.ndarray, count: int, margin: float
) -> np.ndarray:
    """For each point, the `count` frames nearest its anchor that show it; -1 where there are fewer."""
    tree = KDTree(site.cameras.centres[frames, :2])
    best = np.full((len(points), count), -1)
    for start in range(0, len(points), _CHUNK):
        pending = np.arange(start, min(start + _CHUNK, len(points)))
        for tries in (count, 3 * count + 3, 16 * count + 48):
            near = tree.query(
                anchors[pending, :2], range(1, tries + 1), distance_upper_bound=site.reach(_STEEPEST_DEGREES)
            )[1]
            row, column = np.nonzero(near < len(frames))
            frame = frames[near[row, column]]
            shows = np.zeros(near.shape, bool)
            pixels = site.cameras.world_to_pixel(frame, points[pending[row]])
            shows[row, column] = site.cameras.inside(frame, pixels, margin)
            place = shows.cumsum(axis=1)
            taken = (shows & (place <= count))[row, column]
            best[pending[row[taken]], place[row, column][taken] - 1] = frame[taken]
            pending = pending[(place[:, -1] < count) & (near[:, -1] < len(frames))]
    return best
