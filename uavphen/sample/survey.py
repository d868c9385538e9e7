"""Fly over the drawn trial, and write what a user would have: project, frames, DSM, mosaic and plots."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import geopandas as gpd
import numpy as np
import rasterio
import shapely
import simplejpeg
from affine import Affine
from pyproj import CRS, Transformer
from scipy.spatial.transform import Rotation

from uavphen.flight.cameras import Cameras
from uavphen.flight.crs import WGS84
from uavphen.flight.georeference import Georeference
from uavphen.flight.sensor import Sensor
from uavphen.progress import Progress
from uavphen.sample.mosaic import write_mosaic
from uavphen.sample.psx import write_psx
from uavphen.sample.scene import FIELD_M, PLOT_BOLLS_PER_M2, Scene
from uavphen.threads import cores

_CRS = CRS.from_epsg(32614)
_MIDDLE = np.array([500_003.0, 3_720_002.0, 400.0])  # on the zone's meridian, where grid north is north
_SENSOR = Sensor("Simulated camera", 1280, 960, 2000.0, 2000.0, 644.0, 477.0, k1=-0.06, k2=0.02, p1=0.0004, p2=-0.0003)
_ALTITUDE_M = 4.6
_README = """# A simulated cotton flight

Nothing here is real: `uavphen demo` drew the frames and wrote the cameras in Metashape's format. The camera is small
and flies low to keep the files small. The DSM is the ground, so the bolls stand about 0.2 m above it.

`truth.csv` has the position of every boll inside `field.geojson`, in EPSG:32614.

    uavphen count flight.psx -o bolls.gpkg --model cotton-bolls --boundary field.geojson --plots plots.geojson --cell 1
    uavphen compare bolls.gpkg truth.csv
"""


def draw_flight(folder: Path, seed: int, progress: Progress) -> int:
    """Returns the number of bolls in the field."""
    rng = np.random.default_rng(seed)
    scene, cameras = Scene.grow(rng), _fly(rng)
    origin = Transformer.from_crs(_CRS.to_3d(), "EPSG:4978").transform(*_MIDDLE)
    georeference = Georeference.tangent(WGS84, np.array(origin))
    names = [f"SIM_{frame + 1:04d}" for frame in range(len(cameras))]
    (folder / "images").mkdir(parents=True)
    write_psx(folder / "flight.psx", cameras, georeference, names)

    def photograph(frame: int) -> None:
        jpeg = simplejpeg.encode_jpeg(scene.photograph(cameras, frame), 75, colorsubsampling="420")
        (folder / "images" / f"{names[frame]}.JPG").write_bytes(jpeg)

    with ThreadPoolExecutor(cores()) as threads:
        for done, _ in enumerate(threads.map(photograph, range(len(cameras))), 1):
            progress("Drawing", done, len(cameras))

    write_mosaic(folder / "ortho.tif", sorted((folder / "images").iterdir()), cameras, _MIDDLE, _CRS)
    transform = Affine(0.25, 0, _MIDDLE[0] - 6, 0, -0.25, _MIDDLE[1] + 6)
    with rasterio.open(folder / "dsm.tif", "w", "GTiff", 48, 48, 1, _CRS.to_wkt(), transform, "float32") as dsm:
        dsm.write(np.full((1, 48, 48), _MIDDLE[2], np.float32))
    (west, south), (east, north) = _MIDDLE[:2] - FIELD_M / 2, _MIDDLE[:2] + FIELD_M / 2
    field, edges = shapely.box(west, south, east, north), np.linspace(west, east, len(PLOT_BOLLS_PER_M2) + 1)
    plots = {
        "plot": range(1, len(edges)),
        "variety": list("ABCD"),
        "geometry": shapely.box(edges[:-1], south, edges[1:], north),
    }
    gpd.GeoDataFrame(geometry=[field], crs=_CRS).to_file(folder / "field.geojson")
    gpd.GeoDataFrame(plots, crs=_CRS).to_file(folder / "plots.geojson")
    truth = georeference.world_to_map(scene.bolls, _CRS)
    truth = truth[shapely.contains_xy(field, *truth[:, :2].T)]
    np.savetxt(folder / "truth.csv", truth, "%.4f", ",", header="x,y,z", comments="")
    (folder / "README.md").write_text(_README, encoding="utf-8")
    return len(truth)


def _fly(rng: np.random.Generator) -> Cameras:
    """Lines to the north and back, with about 70% and 60% overlap."""
    lines, along = np.arange(-2.9, 3, 1.16), np.arange(-2.1, 2.2, 0.7)
    centres = np.array([(x, y, _ALTITUDE_M) for n, x in enumerate(lines) for y in along[:: (-1) ** n]])
    headings = np.repeat(np.arange(len(lines)) % 2 * np.pi, len(along))
    down = Rotation.from_rotvec([np.pi, 0, 0]) * Rotation.from_rotvec(headings[:, None] * [0, 0, 1])
    rotations = (Rotation.from_rotvec(rng.normal(0, 0.015, centres.shape)) * down).as_matrix()
    return Cameras((_SENSOR,), np.zeros(len(centres), int), centres + rng.normal(0, 0.04, centres.shape), rotations)
