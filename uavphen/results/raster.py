"""The density raster."""

import numpy as np
import pandas as pd
import shapely
from pyproj import CRS
from rasterio.io import MemoryFile

from uavphen.results.result import Result
from uavphen.traits.grid import Grid
from uavphen.traits.zones import class_columns


def density_bands(result: Result) -> dict[str, np.ndarray]:
    """Organs per covered m², of all classes and of each, and the share of each cell that was covered."""
    cells, classes = result.cells, result.census.classes
    covered = cells["covered_m2"].where(cells["density"].notna())
    bands = {"density": cells["density"]}
    bands |= {
        f"density_{name}": cells[column] / covered for name, column in zip(classes, class_columns(classes), strict=True)
    }
    bands["covered_share"] = (cells["covered_m2"] / cells["area_m2"]).where(cells["count"].notna())
    return {name: on_grid(result, values) for name, values in bands.items()}


def on_grid(result: Result, values: pd.Series) -> np.ndarray:
    """A value for each cell as (rows, columns), with NaN elsewhere."""
    grid, bounds = result.grid, shapely.bounds(result.cells.geometry.to_numpy())
    raster = np.full(grid.rows * grid.columns, np.nan, np.float32)
    raster[grid.index((bounds[:, :2] + bounds[:, 2:]) / 2)] = values.to_numpy(float, na_value=np.nan)
    return raster.reshape(grid.rows, grid.columns)


def cloud_optimized_geotiff(bands: dict[str, np.ndarray], grid: Grid, crs: CRS) -> bytes:
    """Made in memory, because GDAL does not always say when a disk is full."""
    layout = {"width": grid.columns, "height": grid.rows, "count": len(bands), "transform": grid.transform}
    options = {"dtype": "float32", "nodata": np.nan, "compress": "deflate", "overview_resampling": "average"}
    with MemoryFile() as memory:
        with memory.open(driver="COG", crs=crs.to_wkt(), **layout, **options) as raster:
            raster.write(np.array(list(bands.values())))
            raster.descriptions = tuple(bands)
        return memory.read()
