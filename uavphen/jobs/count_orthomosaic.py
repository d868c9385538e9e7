"""Count on an orthomosaic, window by window."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import geopandas as gpd
import numpy as np
import shapely
from affine import Affine
from scipy import ndimage

from uavphen.detect.boxes import Boxes
from uavphen.detect.detector import PAD_GREY
from uavphen.detect.images import sharpness, to_bytes, white_level
from uavphen.detect.slicing import lay_out, slice_cores
from uavphen.errors import InputError
from uavphen.flight.areas import clipped, only_polygons
from uavphen.flight.orthomosaic import Orthomosaic
from uavphen.flight.rasters import CACHE_BYTES, open_raster
from uavphen.jobs.field import Field, FieldFiles
from uavphen.jobs.options import CountOptions
from uavphen.jobs.store import Seen, Store
from uavphen.progress import Progress
from uavphen.survey.fuse import Sightings
from uavphen.survey.ground import outline
from uavphen.threads import cancelling_threads
from uavphen.traits.census import Census, all_classes, organ_tables
from uavphen.traits.grid import Grid

if TYPE_CHECKING:
    from uavphen.detect.slicing import SlicedDetector

_SLICES_A_WINDOW = 4
_MASK_STEP_PX = 4
_LEAST_HOLE_PX = 64  # smaller patches of nodata are just very dark or very bright pixels


def count_orthomosaic(
    path: Path, output: Path, options: CountOptions, detector: "SlicedDetector", progress: Progress
) -> tuple[Census, Field]:
    if (options.views or 1) > 1:
        raise InputError(f"--views is for a flight's raw frames, and {path} is an orthomosaic. Leave it out.")
    unused = [
        f"--{name}" for name in ("dsm", "altitude", "dtm", "images", "chunk", "scheduler") if getattr(options, name)
    ]
    files = FieldFiles(options.boundary, options.plots)
    with open_raster(path) as raster:
        mosaic = Orthomosaic(raster, options.crs, options.shift)
        if mosaic.own_crs is not None:  # without one, its unit may be anything
            detector.suit(1000 * mosaic.resolution)
        extent = mosaic.extent
        field = files.placed(mosaic.crs, extent, [mosaic.own_crs])
        Grid.over(field.shape or extent, options.cell)  # refuse too many cells before the long work
        windows = _windows(mosaic, detector)
        cores = shapely.box(*np.clip(slice_cores(windows, 0), 0, np.tile(mosaic.size, 2)).T)
        wanted = shapely.intersects(shapely.transform(field.shape or extent, mosaic.to_pixels), cores)
        with closing(Store(output, detector.provenance)) as store:
            seen, valid = _look(mosaic, path, windows[wanted], detector, store, progress)

        found = [Boxes.empty()] * len(windows)
        for index, one in zip(np.flatnonzero(wanted), seen, strict=True):
            found[index] = one.boxes
        boxes = detector.join(found, windows, mosaic.size)
        shares = only_polygons(shapely.intersection(cores[wanted], valid))
        covered = shapely.transform(shapely.union_all(shares), mosaic.to_map)
        shares, xy = shapely.transform(shares, mosaic.to_map), mosaic.to_map(boxes.centres)
    if field.shape is not None:
        shares = only_polygons(shapely.intersection(shares, field.shape))
        covered = clipped(covered, field.shape)
    if covered.area == 0:
        raise InputError(
            f"{path} has no pixels in {field.name.replace('The field', 'it')}. Check that they belong together."
        )

    count = len(boxes)
    sizes = np.sort(boxes.sizes, axis=1) * mosaic.resolution
    sightings = Sightings(boxes, np.zeros(count, int), np.arange(count), np.ones(count, bool), sizes)
    classes = all_classes({key: name for one in seen for key, name in one.classes.items()}, boxes.classes)
    keep = shapely.contains_xy(covered, *xy.T)
    tables = organ_tables(np.column_stack([xy, np.zeros(count)]), sightings, keep, [path.name], classes, mosaic.crs)
    columns = {
        "frame": path.name,
        "path": str(path.absolute()),
        "camera_x": np.nan,
        "camera_y": np.nan,
        "camera_z": np.nan,
        "altitude_m": np.nan,
    }
    columns |= {"resolution_mm": round(1000 * mosaic.resolution, 3), "sharpness": [one.sharpness for one in seen]}
    frames = gpd.GeoDataFrame(columns, geometry=shares, crs=mosaic.crs)[shapely.area(shares) > 0].reset_index(drop=True)
    change = mosaic.reprojection and mosaic.reprojection.datum_change(np.array(raster.transform @ (0, 0)))
    provenance = {
        "inputs": {"orthomosaic": path.absolute()},
        "is_orthomosaic": True,
        "mosaic_bytes": path.stat().st_size,
        "flight_date": None,
        "model": detector.provenance,
        "datum_changes": [*filter(None, [change]), *field.datum_changes],
        "notes": field.notes + [f"An orthomosaic makes no use of {', '.join(unused)}."] * bool(unused),
    }
    names = list(dict.fromkeys(classes.values()))
    return Census(*tables, frames, field.shape or covered, covered, names, provenance), field


def _windows(mosaic: Orthomosaic, detector: "SlicedDetector") -> np.ndarray:
    """A few slices wide, and few enough that GDAL can keep a whole row of them from a striped file."""
    overlap = round(detector.overlap_px / detector.scale)
    stride = round(detector.slicing.slice_size / detector.scale) - overlap
    slices = int(np.clip((CACHE_BYTES // 2 // max(mosaic.row_bytes, 1) - overlap) // stride, 1, _SLICES_A_WINDOW))
    return lay_out(mosaic.size, slices * stride + overlap, overlap)


def _look(
    mosaic: Orthomosaic, path: Path, windows: np.ndarray, detector: "SlicedDetector", store: Store, progress: Progress
) -> tuple[list[Seen], list[shapely.Geometry]]:
    """What each window holds, and the outline of its valid pixels."""
    white = white_level(mosaic.sample())

    def look(window: np.ndarray, kept: Seen | None) -> tuple[Seen, shapely.Geometry]:
        patch = mosaic.read(window)
        valid = _without_specks(patch.valid[::_MASK_STEP_PX, ::_MASK_STEP_PX])
        shape = outline(valid, Affine(_MASK_STEP_PX, 0, window[0], 0, _MASK_STEP_PX, window[1]))
        if kept is None and valid.any():
            pixels = to_bytes(patch.pixels, white)
            if not valid.all():
                is_blank = np.kron(~valid, np.ones((_MASK_STEP_PX,) * 2, bool))[: len(pixels), : pixels.shape[1]]
                pixels[is_blank & ~patch.valid] = PAD_GREY
            kept = Seen(detector.detect(pixels).moved(window[:2]), sharpness(pixels), dict(detector.model.classes))
        return kept or Seen(Boxes.empty(), np.nan, {}), shape

    seen, shapes = [], []
    with cancelling_threads() as threads:
        earlier = [store.get(path, window) for window in windows]
        for window, (one, shape) in zip(windows, threads.map(look, windows, earlier), strict=True):
            store.put(path, window, one)
            seen.append(one)
            shapes.append(shape)
            progress("Detecting", len(seen), len(windows))
    return seen, shapes


def _without_specks(valid: np.ndarray) -> np.ndarray:
    if valid.all() or not valid.any():
        return valid
    return ~ndimage.grey_opening(~valid, _LEAST_HOLE_PX // _MASK_STEP_PX + 1, mode="nearest")
