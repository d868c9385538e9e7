"""The raw pixels behind a result: patches of them, and the way between them and the map."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from uavphen.detect.boxes import Boxes
from uavphen.errors import InputError
from uavphen.flight.crs import LOCAL, parse_crs
from uavphen.flight.orthomosaic import Orthomosaic
from uavphen.flight.projects import open_flight
from uavphen.flight.rasters import open_raster
from uavphen.jobs.frames import with_photos
from uavphen.results.crops import pixels_of, square_around
from uavphen.traits.census import Census
from uavphen.traits.edits import edits_of


@dataclass(frozen=True)
class Patch:
    frame: str
    window: np.ndarray  # left, top, right, bottom in the frame
    pixels: np.ndarray


class Imagery:
    def __init__(self, census: Census, mosaic: Orthomosaic | None) -> None:
        self._census, self._mosaic = census, mosaic
        self._crs = parse_crs(census.crs) or LOCAL
        self._points = shapely.get_coordinates(census.organs.geometry.to_numpy(), include_z=True)
        self._tree = KDTree(self._points[:, :2], balanced_tree=False)
        if mosaic is None:
            inputs, settings = census.provenance["inputs"], census.provenance["settings"]
            flight = open_flight(inputs["project"], chunk=inputs.get("chunk"), crs=settings["project_crs"])
            flight = flight.shifted(settings["shift"], self._crs)
            self._flight, self._photos = with_photos(flight, inputs.get("images"), settings["resized_frames"])

    def organ_near(self, xy: np.ndarray, within: float) -> int | None:
        index = self._tree.query(xy, distance_upper_bound=within)[1]
        return int(self._census.organs["id"].iloc[index]) if index < self._tree.n else None

    def frame_over(self, xy: np.ndarray) -> pd.Series:
        """The row of `frames` that answered for a place."""
        if self._census.covered.distance(shapely.Point(xy)) > 0.05:
            raise InputError("That place lies outside the ground that was counted. Choose one inside it.")
        return self._nearest_frame(xy)

    def on_canopy(self, xy: np.ndarray) -> np.ndarray:
        """The point (x, y, z) at the height of the organs around a place or, without any, of the surface."""
        if self._tree.n:
            near = self._tree.query(xy, range(1, min(self._tree.n, 9) + 1))[1]
            return np.append(xy, np.median(self._points[near, 2]))
        frame = self._nearest_frame(xy)
        return np.append(xy, np.nan_to_num(frame["camera_z"] - frame["altitude_m"]))

    def to_pixels(self, frame: str, points: np.ndarray) -> np.ndarray:
        if self._mosaic is not None:
            return self._mosaic.to_pixels(points[:, :2])
        return self._flight.cameras.world_to_pixel(
            self._index(frame), self._flight.georeference.map_to_world(points, self._crs)
        )

    def to_map(self, frame: str, pixel: np.ndarray) -> np.ndarray:
        """Where a pixel's ray reaches the height of the organs around it."""
        if self._mosaic is not None:
            return np.append(self._mosaic.to_map(pixel[None])[0], 0)
        cameras, index = self._flight.cameras, self._index(frame)
        origin, direction = cameras.pixel_to_ray(index, pixel[None])
        if not (cameras.inside(index, pixel[None])[0] and direction[0, 2] < 0):
            raise InputError(f"The pixel {pixel[0]:g}, {pixel[1]:g} of {frame} shows no ground. Choose another.")
        start, step = self._flight.georeference.world_to_map(origin + direction * [[0], [10]], self._crs)
        point = start
        for _ in range(4):
            point = start + (step - start) * (self.on_canopy(point[:2])[2] - start[2]) / (step - start)[2]
        return point

    def patch(self, frame: str, point: np.ndarray, side: int) -> Patch:
        """A square of a frame around a point (x, y, z)."""
        path = self._census.provenance["inputs"]["orthomosaic"] if self._mosaic else self._photos[self._index(frame)]
        if path is None:
            raise InputError(f"The frame {frame} was not found. Put the frames back where the project has them.")
        with pixels_of(Path(path), self._mosaic is not None) as (read, size):
            window = square_around(self.to_pixels(frame, point[None])[0], side, size)
            return Patch(frame, window, read(window).copy())

    def boxes(self, patch: Patch) -> tuple[np.ndarray, Boxes]:
        """The ids of the organs in a patch, and their boxes in its pixels: as seen there, or else as projected."""
        census, frames = self._census, self._census.frames
        metres_a_pixel = frames["resolution_mm"].median() / 1000
        middle = self.to_map(patch.frame, (patch.window[:2] + patch.window[2:]) / 2)
        near = np.array(self._tree.query_ball_point(middle[:2], 1.5 * len(patch.pixels) * metres_a_pixel + 0.5), int)
        organs = census.organs.iloc[np.sort(near)]
        centres = self.to_pixels(patch.frame, self._points[np.sort(near)])
        sides = organs[["width_m", "length_m"]].to_numpy(float).mean(axis=1, keepdims=True) / metres_a_pixel
        corners = pd.DataFrame(np.hstack([centres - sides / 2, centres + sides / 2]), organs["id"])

        seen = census.sightings[
            (census.sightings["frame"] == patch.frame) & census.sightings["organ"].isin(corners.index)
        ]
        corners.loc[seen["organ"]] = seen[["u_min", "v_min", "u_max", "v_max"]].to_numpy(float)
        drawn = edits_of(census)
        drawn = drawn[(drawn["frame"] == patch.frame) & (-drawn["id"]).isin(corners.index)]
        middles, halves = drawn[["u", "v"]].to_numpy(float), drawn[["box_u", "box_v"]].to_numpy(float) / 2
        corners.loc[-drawn["id"]] = np.hstack([middles - halves, middles + halves])

        kinds = organs["class"].map(census.classes.index).to_numpy(int)
        boxes = Boxes(corners.to_numpy(float), organs["score"].fillna(1).to_numpy(float), kinds).moved(
            -patch.window[:2]
        )
        inside = ((boxes.centres >= 0) & (boxes.centres < len(patch.pixels))).all(axis=1)
        return organs["id"].to_numpy()[inside], boxes[inside]

    def _nearest_frame(self, xy: np.ndarray) -> pd.Series:
        frames = self._census.frames
        return frames.iloc[frames.sindex.nearest(shapely.Point(xy))[1, 0]]

    def _index(self, frame: str) -> int:
        return int(self._flight.frame_indices([frame])[0])


@contextmanager
def open_imagery(census: Census) -> Iterator[Imagery]:
    """Needs the project and its frames, or the orthomosaic, to be where they were at the count."""
    if not census.provenance.get("is_orthomosaic"):
        yield Imagery(census, None)
        return
    with open_raster(Path(census.provenance["inputs"]["orthomosaic"])) as raster:
        yield Imagery(census, Orthomosaic(raster, census.crs, census.provenance["settings"]["shift"]))
