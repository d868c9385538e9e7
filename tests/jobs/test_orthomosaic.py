import geopandas as gpd
import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from pyproj import CRS
from rasterio.warp import Resampling, calculate_default_transform, reproject

import uavphen
from uavphen.sample.scene import Scene, _paste

STEP, SHAPE = 0.002, (1200, 2800)
TRANSFORM = Affine(STEP, 0, 500_000, 0, -STEP, 6_000_000)
UTM = CRS(32632).to_wkt()


@pytest.fixture(scope="module")
def mosaic():
    """Two windows wide, with bolls on every seam. Its western 400 px are what the files leave out."""
    scene = Scene.grow(np.random.default_rng(1))
    pixels = scene.ground[: SHAPE[0], : SHAPE[1]].clip(1, 255)
    centres = np.stack(np.meshgrid(np.arange(450, 2760, 97.0), np.arange(50, 1160, 101.0)), axis=-1).reshape(-1, 2)
    centres[:, 0] += centres[:, 1] / 40
    for centre, sprite in zip(centres, scene.sprites, strict=False):
        _paste(pixels, sprite, centre, 0.5)
    truth = gpd.GeoSeries(shapely.points(np.column_stack(TRANSFORM @ tuple(centres.T))), crs=UTM)
    return pixels.transpose(2, 0, 1), truth


def blanked(bands):
    return np.where(np.arange(SHAPE[1]) < 400, 0, bands).astype(bands.dtype)


def in_degrees(bands):
    transform, width, height = calculate_default_transform(
        UTM, "EPSG:4326", *SHAPE[::-1], *rasterio.transform.array_bounds(*SHAPE, TRANSFORM), resolution=1.8e-8
    )
    warped = np.zeros((3, height, width), np.uint8)
    reproject(
        bands,
        warped,
        TRANSFORM,
        src_crs=UTM,
        dst_transform=transform,
        dst_crs="EPSG:4326",
        resampling=Resampling.cubic,
        src_nodata=0,
    )
    return warped, {"crs": "EPSG:4326", "transform": transform, "nodata": 0}


FORMS = {
    "nodata, striped": lambda bands: (blanked(bands), {"nodata": 0}),
    "RGBA, tiled": lambda bands: (
        np.vstack([bands, blanked(np.full_like(bands[:1], 255))]),
        {"tiled": True, "alpha": "yes"},
    ),
    "16-bit": lambda bands: (blanked(bands).astype(np.uint16) * 257, {"nodata": 0}),
    "degrees": lambda bands: in_degrees(blanked(bands)),
}


@pytest.mark.parametrize("form", FORMS)
def test_any_mosaic_gives_the_same_organs(mosaic, form, tmp_path):
    (bands, options), truth = FORMS[form](mosaic[0]), mosaic[1]
    layout = {"count": len(bands), "height": bands.shape[1], "width": bands.shape[2], "dtype": bands.dtype}
    with rasterio.open(
        tmp_path / "o.tif", "w", **{"crs": UTM, "transform": TRANSFORM, "photometric": "rgb"} | layout | options
    ) as file:
        file.write(bands)
    result = uavphen.count(tmp_path / "o.tif", tmp_path / "o.gpkg", model="cotton-bolls", cell=1)
    assert result.count == len(truth) == result.cells["count"].sum()
    assert uavphen.compare(result, truth, radius=0.01).summary["f1"] == 1
    assert result.covered_m2 == pytest.approx(2400 * 1200 * STEP**2, rel=0.01)
    assert "data:image/jpeg" in result.path.with_suffix(".html").read_text(encoding="utf-8")
