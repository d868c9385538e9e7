"""Open a user's raster."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import rasterio
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from uavphen.errors import InputError

CACHE_BYTES = 400_000_000
# Formats that hold their own pixels. Others, such as VRT, can point at a server.
_DRIVERS = ["GTiff", "AAIGrid", "EHdr", "ENVI", "HFA", "GPKG", "JP2OpenJPEG", "JPEG", "PNG"]


@contextmanager
def open_raster(path: Path) -> Iterator[rasterio.io.DatasetReader]:
    """A georeferenced raster. Failures to read it, at once or later, name the file."""
    if not path.is_file():
        raise InputError(f"{path} does not exist. Check the path.")
    try:
        with rasterio.Env(GDAL_CACHEMAX=CACHE_BYTES, GTIFF_REPORT_COMPD_CS=True):
            with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
                raster = rasterio.io.DatasetReader(path.absolute(), driver=_DRIVERS)
            with raster:
                if raster.transform.is_identity:
                    raise InputError(f"{path} is not georeferenced. Export it as a GeoTIFF.")
                yield raster
    except RasterioError as error:
        raise InputError(f"Cannot read {path} ({error.__cause__ or error}). Export it again as a GeoTIFF.") from error
