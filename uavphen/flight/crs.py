"""Coordinate reference systems: reading them, their units, and the choice of one for results."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from pyproj import CRS, Proj, Transformer, network
from pyproj.exceptions import CRSError

from uavphen.errors import InputError

WGS84 = CRS.from_epsg(4326)
LOCAL = CRS.from_wkt('LOCAL_CS["Local coordinates",LOCAL_DATUM["Local",0],UNIT["metre",1]]')
MAX_SCALE_ERROR = 0.005  # beyond this, a projection's metres are not ground metres


def parse_crs(value: Any, where: object = "--crs") -> CRS | None:
    """A CRS from anything that names one. Local coordinates, which are nowhere on Earth, give None."""
    if not value:
        return None
    try:
        crs = CRS.from_user_input(value)
    except CRSError as error:
        raise InputError(f"{where}: {str(value)[:80]} is no known CRS. Give one such as EPSG:32651.") from error
    if crs.is_geocentric:
        raise InputError(f"{where}: {crs.name} is geocentric. Use a geographic or a projected CRS.")
    return None if horizontal(crs).is_engineering else crs


def horizontal(crs: CRS) -> CRS:
    """The CRS without its heights, and without the TOWGS84 clause where PROJ knows the datum better."""
    crs = crs.sub_crs_list[0] if crs.is_compound else crs
    if crs.is_bound and crs.source_crs is not None and "id" in crs.source_crs.to_json_dict():
        crs = crs.source_crs
    return crs.to_2d() if len(crs.axis_info) == 3 else crs


def vertical(crs: CRS | None) -> CRS | None:
    return crs.sub_crs_list[1] if crs is not None and crs.is_compound else None


def height_unit(crs: CRS | None) -> float:
    """Metres in one unit of height. A projected CRS that names no heights has them in its own unit."""
    if crs is None or (crs.is_geographic and len(crs.axis_info) == 2):
        return 1.0
    return crs.axis_info[-1].unit_conversion_factor


def describe(crs: CRS | None) -> str:
    if crs is None:
        return "local"
    parts = [horizontal(crs), *filter(None, [vertical(crs)])]
    codes = [part.to_epsg() for part in parts]
    return "EPSG:" + "+".join(map(str, codes)) if all(codes) else crs.name


def utm_zone(lon: float, lat: float) -> CRS:
    return CRS.from_epsg((32601 if lat >= 0 else 32701) + int((lon + 180) // 6) % 60)


def has_ground_metres(crs: CRS, lon: float, lat: float) -> bool:
    """Whether a metre of the CRS is a metre on the ground there. In Web Mercator it is not."""
    flat = horizontal(crs)
    if not flat.is_projected or flat.axis_info[0].unit_conversion_factor != 1:
        return False
    with warnings.catch_warnings(action="ignore"):  # Proj warns that its short form drops the datum's name
        project = Proj(flat)
    lons, lats, _ = WGS84.get_geod().fwd([lon] * 2, [lat] * 2, [0, 90], [10, 10])  # type: ignore[union-attr]
    with np.errstate(invalid="ignore"):
        scales = np.hypot(*(np.array(project(lons, lats)).T - project(lon, lat)).T) / 10
    return bool((np.abs(scales - 1) < MAX_SCALE_ERROR).all())


def metric_crs(preferred: list[CRS | None], lon: float, lat: float) -> CRS:
    """The first of `preferred` that is in ground metres, else the local UTM zone."""
    usable = (horizontal(crs) for crs in preferred if crs is not None and has_ground_metres(crs, lon, lat))
    return next(usable, None) or utm_zone(lon, lat)


@contextmanager
def _offline() -> Iterator[None]:
    """QGIS and conda turn PROJ's downloads on unasked. Without a network, those turn every point into infinity."""
    was_enabled = network.is_network_enabled()
    network.set_network_enabled(False)
    try:
        yield
    finally:
        network.set_network_enabled(was_enabled)


class Reprojection:
    """Horizontal coordinates from one CRS to another, with a record of any change of datum."""

    @_offline()
    def __init__(self, source: CRS, target: CRS) -> None:
        self.source, self.target = horizontal(source), horizontal(target)
        self._transformer = Transformer.from_crs(self.source, self.target, always_xy=True)

    def forward(self, xy: np.ndarray) -> np.ndarray:
        return self._run(xy, "FORWARD")

    def backward(self, xy: np.ndarray) -> np.ndarray:
        return self._run(xy, "INVERSE")

    @_offline()
    def datum_change(self, at: np.ndarray) -> str | None:
        """In words, the transformation that PROJ uses at a point (x, y) of the source; None within one datum."""
        if _datum(self.source) == _datum(self.target):
            return None
        self._transformer.transform(*at)
        used = self._transformer
        if used.name == "unknown":  # PROJ holds several, and chooses by place
            used = used.get_last_used_operation()
        steps = [step.name for step in used.operations or () if step.type_name != "Conversion"] or [used.description]
        accuracy = f"accurate to {used.accuracy:g} m" if used.accuracy >= 0 else "of unknown accuracy"
        return f'Between {self.source.name} and {self.target.name}, "{" + ".join(steps)}" was used, {accuracy}.'

    @_offline()
    def _run(self, xy: np.ndarray, direction: str) -> np.ndarray:
        x, y = (xy[:, axis].tolist() if len(xy) == 1 else xy[:, axis] for axis in (0, 1))  # pyproj unwraps one point
        out = np.column_stack(self._transformer.transform(x, y, direction=direction))
        return np.where(np.isfinite(out), out, np.nan)


def _datum(crs: CRS) -> str:
    datum = (crs.source_crs if crs.is_bound and crs.source_crs else crs).datum
    return datum.name.removesuffix(" ensemble") if datum else ""
