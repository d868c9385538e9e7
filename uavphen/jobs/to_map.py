"""From pixels of raw frames to the map."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from uavphen.errors import InputError
from uavphen.flight.crs import parse_crs, vertical
from uavphen.flight.dsm import Dsm
from uavphen.flight.flight import Flight
from uavphen.flight.markers import Marks, triangulate_markers
from uavphen.flight.projects import find_dsm, open_flight
from uavphen.jobs.frames import in_files_pixels
from uavphen.jobs.surface import wrong_datum
from uavphen.outputs import check_targets, staged
from uavphen.paths import PathLike
from uavphen.tables import as_table, numbers, write_csv

_DATUM_GAP_M = 3.0


def to_map(
    project: Any,
    pixels: PathLike | pd.DataFrame,
    output: PathLike | None = None,
    *,
    dsm: PathLike | None = None,
    crs: Any = None,
    images: PathLike | None = None,
    chunk: str | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """A table of id, frame, u, v to one of id, x, y, z in `crs`, which defaults to the project's.

    x, y and z are empty where a ray misses the DSM or ends in one of its holes.
    """
    if output is not None:
        check_targets([Path(output)], overwrite, [pixels if isinstance(pixels, str | Path) else None, dsm])
    flight, model = with_dsm(in_files_pixels(open_flight(project, chunk=chunk, crs=crs), images), dsm)
    table, name = as_table(pixels, ["frame", "u", "v"], ["id"])
    frames, uv = flight.frame_indices(table["frame"].tolist()), numbers(table, ["u", "v"], name)
    for is_bad, fault in (
        (~flight.cameras.aligned[frames], "is not aligned. Use another frame"),
        (~flight.cameras.inside(frames, uv, -1), "has no such pixel. u runs right and v down, in the frame as stored"),
    ):
        if is_bad.any():
            raise InputError(f"{name}, line {table.index[is_bad][0]}: {flight.names[frames[is_bad][0]]} {fault}.")
    check_datum(flight, model, Marks(pd.factorize(table["id"])[0], frames, uv))
    points = model.intersect(flight, *flight.cameras.pixel_to_ray(frames, uv))
    x, y, z = flight.georeference.world_to_map(points, parse_crs(crs)).T
    located = pd.DataFrame({"id": table["id"].to_numpy(), "x": x.round(10), "y": y.round(10), "z": z.round(5)})
    if output is not None:
        with staged(Path(output)) as (draft,):
            write_csv(located, draft)
    return located


def with_dsm(flight: Flight, dsm: PathLike | None) -> tuple[Flight, Dsm]:
    path = Path(dsm) if dsm is not None else find_dsm(flight)
    if path is None:
        raise InputError(f"No DSM lies with {flight.path}, and heights are needed. Give one with --dsm.")
    model = Dsm.open(path)
    return flight.assuming(model.crs), model


def check_datum(flight: Flight, dsm: Dsm, *more_marks: Marks) -> None:
    """Refuse a DSM that the cameras, or points marked in several frames, show to be on another vertical datum."""
    surface = dsm.surface_under(flight)
    centres = flight.cameras.centres[flight.cameras.aligned]
    if (altitude := np.median(centres[:, 2] - surface.height(centres))) <= 0:
        raise wrong_datum(dsm, f"lies {-altitude:.1f} m above the cameras")
    for marks in (flight.marks, *more_marks):
        some = marks.marker < 50
        points, errors = triangulate_markers(
            flight.cameras, Marks(marks.marker[some], marks.frame[some], marks.pixels[some])
        )
        points = points[surface.is_known(points)]
        if len(points) and np.median(errors) < 10:
            gap = np.median(points[:, 2] - surface.height(points))
            if abs(gap) > max(_DATUM_GAP_M, 0.05 * altitude):
                raise wrong_datum(dsm, f"lies {abs(gap):.1f} m {'below' if gap > 0 else 'above'} the marked points")
            return
    if (heights := vertical(dsm.crs)) is not None and heights.datum != getattr(vertical(flight.crs), "datum", None):
        raise wrong_datum(dsm, f"has its heights as {heights.name}, which the project does not")
