"""Read a vector file through GDAL: zipped or not, and never from the network."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import geopandas as gpd
import pandas as pd
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError
from pyogrio.util import vsi_path

from uavphen.errors import InputError, some_of

MAX_FEATURES = 5_000_000
MAX_UNZIPPED_BYTES = 2_000_000_000
_KML_NOISE = ("timestamp", "begin", "end", "altitudeMode", "tessellate", "extrude", "visibility", "drawOrder", "icon")


def gdal_path(path: Path) -> str:
    """pyogrio takes a path for a URL, and on Linux and macOS would open another file than the one named."""
    if vsi_path(str(path.absolute())) != str(path.absolute()):
        raise InputError(f"GDAL cannot take the ! or ; in {path.absolute()}. Rename the file or its folder.")
    return str(path.absolute())


def read_vector_file(path: Path, layer: str | None, kind: str) -> gpd.GeoDataFrame:
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if path.suffix.lower() == ".vrt":
        raise InputError(f"{path} only points at other data, which may be on a server. Give the data itself.")
    try:
        with _quiet_and_offline():
            source = _inside_zip(path) if path.suffix.lower() in (".zip", ".kmz") else gdal_path(path)
            layers = [layer] if layer else _layers(source, path, kind)
            tables = [
                pyogrio.read_dataframe(source, name, max_features=MAX_FEATURES + 1, on_invalid="fix") for name in layers
            ]
    except (DataSourceError, DataLayerError, zipfile.BadZipFile, UnicodeDecodeError, OSError) as error:
        raise InputError(f"Cannot read {path}: {str(error).split(';')[0]} Save it again as a GeoPackage.") from error
    tables = [table for table in tables if isinstance(table, gpd.GeoDataFrame)]
    if not tables:
        raise InputError(f"{path} has no {kind.lower()}s. Give a layer of {kind.lower()}s.")
    table = pd.concat(tables, ignore_index=True)
    if len(table) > MAX_FEATURES:
        raise InputError(f"{path} has over {MAX_FEATURES:,} features. Keep only this field's.")
    is_kml = path.suffix.lower() in (".kml", ".kmz")
    return table.drop(columns=list(_KML_NOISE), errors="ignore") if is_kml else table


@contextmanager
def _quiet_and_offline() -> Iterator[None]:
    """GDAL remarks on what it mends, and fetches a CRS or a schema that a file links to."""
    proxies = {name: pyogrio.get_gdal_config_option(name) for name in ("GDAL_HTTP_PROXY", "GDAL_HTTPS_PROXY")}
    pyogrio.set_gdal_config_options(dict.fromkeys(proxies, "offline://none"))  # no such scheme, so no connection
    try:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            yield
    finally:
        pyogrio.set_gdal_config_options(proxies)


def _layers(source: str | bytes, path: Path, kind: str) -> list[str]:
    """The one layer that fits. KML's folders are layers too, and belong together."""
    listed = [(name, str(shape)) for name, shape in pyogrio.list_layers(source) if shape is not None]
    if path.suffix.lower() == ".kml" or isinstance(source, bytes):
        return [name for name, _ in listed]
    fitting = [name for name, shape in listed if kind in shape or shape == "Unknown"] or [name for name, _ in listed]
    if len(fitting) > 1:
        raise InputError(
            f'{path} has several layers: {some_of(fitting)}. Name one, as in "{path}|layername={fitting[0]}".'
        )
    return fitting


def _inside_zip(path: Path) -> str | bytes:
    """The data in an archive, which people often zip together with its folder."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNZIPPED_BYTES:
            raise InputError(f"{path} unzips to over {MAX_UNZIPPED_BYTES / 1e9:g} GB. Keep only this field's features.")
        names = [name for name in archive.namelist() if not Path(name).name.startswith(".")]
        data = [name for name in names if Path(name).suffix.lower() in (".shp", ".kml", ".geojson", ".gpkg")]
        if len(data) != 1:
            raise InputError(f"{path} must hold one layer, but holds {some_of(data) or 'none'}. Unzip it and name one.")
        return archive.read(data[0]) if data[0].lower().endswith(".kml") else f"/vsizip/{{{path.absolute()}}}/{data[0]}"
