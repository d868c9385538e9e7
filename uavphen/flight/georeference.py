"""The way between world coordinates, in which all geometry is done, and the map."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from pyproj import CRS, Transformer

from uavphen.flight.crs import LOCAL, WGS84, Reprojection, height_unit, horizontal, metric_crs

EARTH_RADIUS_M = 6_371_000.0


@dataclass(frozen=True)
class Georeference:
    """World coordinates are Cartesian metres about `origin`, with z up.

    With `axes`, they are east, north and up at a geocentric origin, so no projection bends a ray. Without, they
    are the project's own projected or local coordinates, less the origin. Heights never change datum here: on the
    map they are the project's, in the unit of the CRS asked for.
    """

    crs: CRS | None  # the project's; None if it is local or unknown
    origin: np.ndarray
    axes: np.ndarray | None = None  # rows are east, north and up
    geoid_m: float = 0.0  # ellipsoidal height less the project's height
    local_unit: float = 1.0  # metres in one unit of a project with no CRS
    _reprojections: dict[CRS, Reprojection] = field(default_factory=dict, init=False, repr=False, compare=False)

    @classmethod
    def tangent(cls, crs: CRS, geocentric: np.ndarray) -> "Georeference":
        """World coordinates about a geocentric point on the datum of `crs`."""
        lon, lat, _ = np.radians(_columns(_geodetic_to_geocentric(crs), geocentric[None], "INVERSE")).ravel()
        east = np.array([-np.sin(lon), np.cos(lon), 0.0])
        up = np.array([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
        return cls(crs, geocentric, np.array([east, np.cross(up, east), up]))

    def world_to_map(self, points: np.ndarray, crs: CRS | None = None) -> np.ndarray:
        """(n, 3) to x, y and height in `crs`, which is the project's if None."""
        if self.axes is None:
            xy, z = (points[:, :2] + self.origin[:2]) / self._plane_unit, points[:, 2] + self.origin[2]
        else:
            lon, lat, z = _columns(self._geocentric, points @ self.axes + self.origin, "INVERSE")
            xy, z = self._projection.forward(np.column_stack([lon, lat])), z - self.geoid_m
        if self.crs is not None and crs is not None:
            xy = self._reprojection(crs).forward(xy)
        return np.column_stack([xy / self._rescale(crs), z / self._height_unit(crs)])

    def map_to_world(self, points: np.ndarray, crs: CRS | None = None) -> np.ndarray:
        """x, y and height (n, 3) in `crs`, which is the project's if None, to the world. NaN off the Earth."""
        xy, z = points[:, :2] * self._rescale(crs), points[:, 2] * self._height_unit(crs)
        if self.crs is not None and crs is not None:
            xy = self._reprojection(crs).backward(xy)
        if self.axes is None:
            return np.column_stack([xy * self._plane_unit, z]) - self.origin
        geodetic = np.column_stack([self._projection.backward(xy), z + self.geoid_m])
        geocentric = np.column_stack(_columns(self._geocentric, geodetic, "FORWARD"))
        return (np.where(np.isfinite(geocentric), geocentric, np.nan) - self.origin) @ self.axes.T

    def plan_to_world(self, xy: np.ndarray, crs: CRS | None = None) -> np.ndarray:
        """Map x, y (n, 2) to world x, y, at the cameras' height. At 100 m below, that is off by 16 ppm."""
        height = self.world_to_map(np.zeros((1, 3)), crs)[0, 2]
        return self.map_to_world(np.column_stack([xy, np.full(len(xy), height)]), crs)[:, :2]

    def plan_to_map(self, xy: np.ndarray, crs: CRS | None = None) -> np.ndarray:
        """The inverse of `plan_to_world`."""
        return self.world_to_map(np.column_stack([xy, np.zeros(len(xy))]), crs)[:, :2]

    def height_to_world(self, x: np.ndarray, y: np.ndarray, heights: np.ndarray, crs: CRS | None) -> np.ndarray:
        """World z of heights in `crs` at world x, y: much quicker than `map_to_world` for a raster."""
        level = (heights - self.world_to_map(np.zeros((1, 3)), crs)[0, 2]) * self._height_unit(crs)
        return level if self.axes is None else level - (x * x + y * y) / (2 * EARTH_RADIUS_M)

    def result_crs(self, *preferred: CRS | None) -> CRS:
        """A CRS in ground metres: the first such of `preferred`, else the local UTM zone."""
        if self.crs is None:
            return LOCAL
        lon, lat = Reprojection(self.crs, WGS84).forward(self.plan_to_map(np.zeros((1, 2))))[0]
        return metric_crs(list(preferred), lon, lat)

    def datum_changes(self, *others: CRS | None) -> list[str]:
        """In words, each change of datum between the project and `others`."""
        if self.crs is None:
            return []
        centre = self.plan_to_map(np.zeros((1, 2)))[0]
        changes = (self._reprojection(crs).datum_change(centre) for crs in others if crs is not None)
        return list(dict.fromkeys(filter(None, changes)))

    def _reprojection(self, crs: CRS) -> Reprojection:
        if crs not in self._reprojections:
            self._reprojections[crs] = Reprojection(self.crs or crs, crs)
        return self._reprojections[crs]

    def _height_unit(self, crs: CRS | None) -> float:
        return self.local_unit * self._rescale(crs) if self.crs is None else height_unit(crs or self.crs)

    def _rescale(self, crs: CRS | None) -> float:
        """A result in local coordinates is in metres, whatever the project's unit."""
        return 1 / self.local_unit if self.crs is None and crs is LOCAL else 1.0

    @cached_property
    def _plane_unit(self) -> float:
        return self.local_unit if self.crs is None else self.crs.axis_info[0].unit_conversion_factor

    @cached_property
    def _geocentric(self) -> Transformer:
        return _geodetic_to_geocentric(self.crs or WGS84)

    @cached_property
    def _projection(self) -> Reprojection:
        flat = horizontal(self.crs or WGS84)
        flat = flat.source_crs if flat.is_bound and flat.source_crs else flat
        return Reprojection(flat.geodetic_crs or flat, flat)


def _geodetic_to_geocentric(crs: CRS) -> Transformer:
    ellipsoid = horizontal(crs).ellipsoid
    if ellipsoid is None:
        raise ValueError(f"{crs.name} has no ellipsoid")
    return Transformer.from_pipeline(f"+proj=cart +a={ellipsoid.semi_major_metre} +b={ellipsoid.semi_minor_metre}")


def _columns(transformer: Transformer, points: np.ndarray, direction: str) -> list[np.ndarray]:
    x, y, z = points.T.tolist() if len(points) == 1 else points.T  # pyproj unwraps one point
    return [np.asarray(column) for column in transformer.transform(x, y, z, direction=direction)]
