"""Open a project of any supported program, and find the files that lie with it."""

import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from pyproj.exceptions import ProjError

from uavphen.errors import InputError, some_of
from uavphen.flight.crs import parse_crs
from uavphen.flight.easyidp_bridge import is_easyidp
from uavphen.flight.flight import Flight
from uavphen.flight.metashape import read_metashape
from uavphen.flight.odm import read_reconstruction, read_shots
from uavphen.flight.pix4d import CAMERAS_SUFFIX, read_easyidp_pix4d, read_pix4d

# In order of preference: the first line that has a match names a folder's project.
_PROJECT_PATTERNS = (
    ("*.psx", "*.psz"),
    tuple(f"{folder}*{CAMERAS_SUFFIX}" for folder in ("", "params/", "1_initial/params/", "*/1_initial/params/")),
    ("reconstruction.json", "opensfm/reconstruction.json"),
    ("shots.geojson", "odm_report/shots.geojson"),
    ("*.xml",),
)
_DSM_FOLDERS = ("", "odm_dem", "3_dsm_ortho/1_dsm")
_ORTHOMOSAIC_FOLDERS = ("", "odm_orthophoto", "3_dsm_ortho/2_mosaic")
# What parsing a damaged file can raise.
_DAMAGE = (
    *(ArithmeticError, AttributeError, EOFError, LookupError, RuntimeError, TypeError, ValueError),
    *(ParseError, ProjError, zipfile.BadZipFile, zlib.error),
)


def open_flight(source: Any, *, chunk: str | None = None, crs: Any = None) -> Flight:
    """Open a Metashape, Pix4D or OpenDroneMap project: its file, its folder, or EasyIDP's object for it.

    `crs` is the CRS of a project that names none.
    """
    if is_easyidp(source, "Metashape"):
        chunk = chunk or (None if source.chunk_id is None else str(source.chunk_id))
        flight = _read(Path(source.project_folder, f"{source.project_name}.psx"), chunk)
        moved = {photo.label: str(photo.path) for photo in source.photos.values() if photo.path}
        photos = [moved.get(name, photo) for name, photo in zip(flight.names, flight.photos, strict=True)]
        return replace(flight, photos=photos).assuming(parse_crs(crs))
    if is_easyidp(source, "Pix4D"):
        return read_easyidp_pix4d(source).assuming(parse_crs(crs))
    if isinstance(source, Flight):
        return source.assuming(parse_crs(crs))
    flight, named = _read(_project_file(Path(source)), chunk), Path(source).absolute()
    if named in flight.folder.absolute().parents:
        flight = replace(flight, outer_folder=named)
    return flight.assuming(parse_crs(crs))


def find_dsm(flight: Flight) -> Path | None:
    """The DSM that lies with the project, if there is just one."""
    return _only_raster(flight.folder, _DSM_FOLDERS, ("dsm", "dem"))


def find_orthomosaic(flight: Flight) -> Path | None:
    return _only_raster(flight.folder, _ORTHOMOSAIC_FOLDERS, ("ortho", "mosaic", "dom"))


def _only_raster(folder: Path, subfolders: tuple[str, ...], words: tuple[str, ...]) -> Path | None:
    rasters = [path for name in subfolders for path in _visible(folder / name, "*.[tT][iI][fF]*")]
    rasters = [path for path in rasters if path.suffix.lower() in (".tif", ".tiff")]
    named = [path for path in rasters if set(words) & set(_words(path.stem))]
    return named[0] if len(named) == 1 else None


def _words(name: str) -> list[str]:
    name = name.lower().replace("orthophoto", "ortho").replace("orthomosaic", "ortho")
    return "".join(letter if letter.isalpha() else " " for letter in name).split()


def _visible(folder: Path, pattern: str) -> list[Path]:
    return sorted(path for path in folder.glob(pattern) if not path.name.startswith("."))


def _project_file(source: Path) -> Path:
    if source.suffix.lower() == ".p4d":
        source = source.with_suffix("")  # Pix4D keeps its results in a folder of the project's name
    if not source.exists():
        raise InputError(f"{source} does not exist. Check the path.")
    if not source.is_dir():
        return source
    for patterns in _PROJECT_PATTERNS:
        found = [path for pattern in patterns for path in _visible(source, pattern)]
        found = [path for path in found if not path.name.endswith(".aux.xml")]
        if len(found) > 1:
            raise InputError(f"{source} holds several projects: {some_of([p.name for p in found])}. Name one.")
        if found:
            return found[0]
    raise InputError(f"{source} holds no Metashape, Pix4D or OpenDroneMap project. Name the project's file or folder.")


def _read(path: Path, chunk: str | None) -> Flight:
    suffix = path.suffix.lower()
    try:
        if suffix in (".psx", ".psz", ".xml"):
            return read_metashape(path, chunk)
        if path.name.endswith(CAMERAS_SUFFIX):
            return read_pix4d(path)
        if suffix in (".json", ".geojson"):
            return read_shots(path) if suffix == ".geojson" else read_reconstruction(path)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror or error}.") from error
    except _DAMAGE as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is damaged or is no project ({cause}). Save or export it again.") from error
    raise InputError(
        f"{path} is no project. Give a Metashape .psx or camera XML, or the folder of a Pix4D or OpenDroneMap project."
    )
