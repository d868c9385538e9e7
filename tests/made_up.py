"""A small flight with boxes and known organs. It uses none of uavphen's geometry."""

import zipfile
from xml.etree import ElementTree as xml

import geopandas as gpd
import numpy as np
import rasterio
import shapely
from affine import Affine
from pyproj import CRS, Transformer
from scipy.spatial import KDTree

import uavphen

UTM = CRS.from_epsg(32632)
MIDDLE = np.array([500_100.0, 5_400_100.0, 200.0])
WIDTH, HEIGHT, FOCAL, ALTITUDE = 2000, 1500, 1600.0, 6.0
HALF_SIDE = 4.0
TO_ECEF = Transformer.from_crs(UTM.to_3d(), 4978)


def ecef(points):
    return np.column_stack(TO_ECEF.transform(*np.atleast_2d(points).T.tolist()))


def text(values):
    return " ".join(map(repr, np.ravel(values).tolist()))


def square(half=HALF_SIDE, east=0.0, north=0.0):
    x, y = MIDDLE[0] + east, MIDDLE[1] + north
    return shapely.box(x - half, y - half, x + half, y + half)


class MadeUp:
    """Change `chunk`, `frame` or `organs`, then `save`."""

    def __init__(self, folder, density=6.0, seed=0):
        self.folder, self.rng = folder, np.random.default_rng(seed)
        folder.mkdir(parents=True)
        grid = np.array([(x, y, ALTITUDE) for x in np.arange(-5, 5.1, 2) for y in np.arange(-5, 5.1, 1.25)])
        self.centres = MIDDLE + grid + self.rng.normal(0, 0.05, grid.shape)
        self.names = [f"DJI_{n + 1:04d}" for n in range(len(grid))]
        xy = self.rng.uniform(-9, 9, (int(density * 18 * 18), 2))
        xy = xy[np.abs(np.abs(xy) - HALF_SIDE).min(axis=1) > 0.02]  # none so near the field's edge that it may cross
        self.organs = MIDDLE + np.column_stack([xy, self.rng.normal(0.1, 0.02, len(xy))])
        self.classes = np.zeros(len(xy), int)
        self.origin = ecef(MIDDLE)[0]
        up, east = (ecef(MIDDLE + step)[0] - self.origin for step in ([0, 0, 1], [1, 0, 0]))
        north = np.cross(up, east) / np.linalg.norm(np.cross(up, east))
        self.axes = np.column_stack([np.cross(north, up), north, up])
        self.chunk, self.frame = self._documents()
        self.project, self.boxes, self.dsm = folder / "flight.psx", folder / "boxes", folder / "dsm.tif"
        self.field = self.write_layer("field.gpkg", [square()])
        self.write_dsm()
        self.save()

    def local(self, points):
        return (ecef(points) - self.origin) @ self.axes

    def pixels(self, frame, points):
        seen = (self.local(points) - self.local(self.centres[frame])) * [1, -1, -1]
        return seen[:, :2] / seen[:, 2:] * FOCAL + [WIDTH / 2, HEIGHT / 2]

    @property
    def truth(self):
        return self.organs[shapely.contains_xy(square(), *self.organs[:, :2].T)]

    def save(self, sway=0.0):
        self.save_project()
        self.boxes.mkdir(exist_ok=True)
        for frame, name in enumerate(self.names):
            uv = self.pixels(frame, self.organs + self.rng.normal(0, sway, self.organs.shape) * [1, 1, 0])
            uv = (uv + self.rng.normal(0, 0.3, uv.shape)) / [WIDTH, HEIGHT]
            rows = np.column_stack([self.classes, uv, np.tile([12 / WIDTH, 16 / HEIGHT, 0.9], (len(uv), 1))])
            np.savetxt(
                self.boxes / f"{name}.txt", rows[((uv > 0) & (uv < 1)).all(axis=1)], "%d %.7f %.7f %.6f %.6f %.2f"
            )
        return self

    def save_project(self, *more_chunks):
        self.project.write_text('<document version="1.2.0" path="{projectname}.files/project.zip"/>')
        chunks = [self.chunk, *more_chunks]
        listed = "".join(f'<chunk id="{n}" path="{n}/chunk.zip"/>' for n in range(len(chunks)))
        documents = {"project.zip": f"<document><chunks>{listed}</chunks></document>".encode()}
        for n, chunk in enumerate(chunks):
            documents |= {f"{n}/chunk.zip": xml.tostring(chunk), f"{n}/0/frame.zip": xml.tostring(self.frame)}
        for name, document in documents.items():
            path = self.folder / "flight.files" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr("doc.xml", document)
        return self.project

    def write_dsm(self, crs=UTM, lift=0.0, unit=1.0, east=0.0, holes=None, nodata=None, name="dsm.tif"):
        corners = MIDDLE[:2] + np.array([[-14 + east, -14], [14 + east, 14]])
        (x0, x1), (y0, y1) = Transformer.from_crs(UTM, crs, always_xy=True).transform(*corners.T)
        heights = np.full((1, 140, 140), (MIDDLE[2] + lift) / unit, "f4")
        if holes is not None:
            heights[0, 60:80, 60:80] = holes
        transform = Affine((x1 - x0) / 140, 0, x0, 0, (y0 - y1) / 140, y1)
        with rasterio.open(
            self.folder / name, "w", "GTiff", 140, 140, 1, CRS(crs).to_wkt(), transform, "float32", nodata
        ) as f:
            f.write(heights)
        return self.folder / name

    def write_layer(self, name, shapes, /, crs=UTM, **columns):
        gpd.GeoDataFrame(columns, geometry=shapes, crs=UTM).to_crs(crs).to_file(
            self.folder / name, driver="KML" if name.endswith(".kml") else None
        )
        return self.folder / name

    def count(self, source=None, **options):
        defaults = {"detections": self.boxes, "boundary": self.field, "overwrite": True}
        return uavphen.count(source or self.project, self.folder / "out" / "result.gpkg", **defaults | options)

    def assert_exact(self, result, within=0.02):
        found = result.organs.to_crs(UTM).get_coordinates().to_numpy()
        assert len(found) == len(self.truth)
        assert KDTree(found).query(self.truth[:, :2])[0].max() < within

    def _documents(self):
        cameras = photos = ""
        for n, (name, centre) in enumerate(zip(self.names, self.local(self.centres), strict=True)):
            pose = np.diag([1.0, -1, -1, 1])
            pose[:3, 3] = centre / 2
            cameras += f'<camera id="{n}" sensor_id="0" label="{name}"><transform>{text(pose)}</transform></camera>'
            photos += f'<camera camera_id="{n}"><photo path="../../../images/{name}.JPG"/></camera>'
        size = f'<resolution width="{WIDTH}" height="{HEIGHT}"/>'
        chunk = f"""<chunk label="Chunk 1" enabled="true">
            <sensors><sensor id="0" label="Camera" type="frame">{size}
            <calibration type="frame" class="adjusted">{size}<f>{FOCAL}</f></calibration></sensor></sensors>
            <cameras>{cameras}</cameras><frames><frame id="0" path="0/frame.zip"/></frames>
            <transform><rotation>{text(self.axes)}</rotation><translation>{text(self.origin)}</translation>
            <scale>2</scale></transform><reference>{CRS(4326).to_wkt("WKT1_GDAL")}</reference></chunk>"""
        return xml.fromstring(chunk), xml.fromstring(f"<frame><cameras>{photos}</cameras></frame>")
