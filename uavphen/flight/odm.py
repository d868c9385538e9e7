"""Read an OpenDroneMap or WebODM project: `reconstruction.json`, or `shots.geojson` with `cameras.json`."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from pyproj import CRS
from scipy.spatial.transform import Rotation

from uavphen.errors import InputError
from uavphen.flight.cameras import Cameras
from uavphen.flight.crs import WGS84, Reprojection, parse_crs, utm_zone
from uavphen.flight.flight import Flight
from uavphen.flight.georeference import Georeference
from uavphen.flight.sensor import Sensor

MAX_JSON_BYTES = 2_000_000_000
_SUBFOLDERS = ("opensfm", "odm_report")


def read_reconstruction(path: Path) -> Flight:
    """ODM leaves these poses in UTM, less the reference point, and not in OpenSfM's own tangent plane."""
    reconstruction, *others = _load(path)
    reference = reconstruction["reference_lla"]
    crs = _crs(path, reference["longitude"], reference["latitude"])
    origin = Reprojection(WGS84, crs).forward(np.array([[reference["longitude"], reference["latitude"]]]))[0]
    offset_file = _project_folder(path) / "odm_georeferencing" / "coords.txt"
    if offset_file.is_file():
        origin = np.array(offset_file.read_text(encoding="utf-8-sig").splitlines()[1].split()[:2], dtype=float)
    shots = [{"filename": name, **shot} for name, shot in reconstruction["shots"].items()]
    turns = Rotation.from_rotvec([shot["rotation"] for shot in shots])
    centres = turns.inv().apply([shot["translation"] for shot in shots]) * -1 + [*origin, reference["altitude"]]
    notes = [f"Only the first of its {len(others) + 1} separate reconstructions is used."] if others else []
    return _flight(path, crs, shots, centres, reconstruction["cameras"], notes)


def read_shots(path: Path) -> Flight:
    features = _load(path)["features"]
    lens_files = [folder / "cameras.json" for folder in (path.parent, _project_folder(path))]
    if not (lens_file := next(filter(Path.is_file, lens_files), None)):
        raise InputError(f"{path} holds no lens. Put the project's cameras.json beside it.")
    shots = [feature["properties"] for feature in features]
    crs = _crs(path, *features[0]["geometry"]["coordinates"][:2])
    return _flight(path, crs, shots, np.array([shot["translation"] for shot in shots], float), _load(lens_file), [])


def _load(path: Path) -> Any:
    if path.stat().st_size > MAX_JSON_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_JSON_BYTES / 1e9:g} GB. Give odm_report/shots.geojson.")
    return json.loads(path.read_bytes())


def _project_folder(path: Path) -> Path:
    return path.absolute().parent.parent if path.absolute().parent.name in _SUBFOLDERS else path.parent


def _crs(path: Path, lon: float, lat: float) -> CRS:
    named = _project_folder(path) / "odm_georeferencing" / "proj.txt"
    crs = parse_crs(named.read_text(encoding="utf-8-sig").strip(), named) if named.is_file() else None
    return crs or utm_zone(lon, lat)


def _flight(
    path: Path, crs: CRS, shots: list[dict[str, Any]], centres: np.ndarray, lenses: dict[str, Any], notes: list[str]
) -> Flight:
    lenses = {key.removeprefix("v2 "): lens for key, lens in lenses.items()}
    only = next(iter(lenses)) if len(lenses) == 1 else ""
    keys = [(shot.get("camera") or only).removeprefix("v2 ") for shot in shots]
    if missing := [shot["filename"] for shot, key in zip(shots, keys, strict=True) if key not in lenses]:
        raise InputError(f"{path} does not say which camera took {missing[0]}. Give opensfm/reconstruction.json.")
    used = {key: index for index, key in enumerate(dict.fromkeys(keys))}
    origin = np.median(centres, axis=0)
    cameras = Cameras(
        tuple(_sensor(key, lenses[key], path) for key in used),
        np.array([used[key] for key in keys]),
        centres - origin,
        Rotation.from_rotvec([shot["rotation"] for shot in shots]).as_matrix(),
    )
    names = [str(shot["filename"]) for shot in shots]
    times = [shot["capture_time"] for shot in shots if shot.get("capture_time")]
    return Flight(
        path=path,
        folder=_project_folder(path),
        program="OpenDroneMap",
        labels=names,
        photos=[f"images/{name}" for name in names],  # ODM keeps undistorted copies under the same names
        cameras=cameras,
        georeference=Georeference(crs, origin),
        usable=cameras.aligned,
        date=datetime.fromtimestamp(min(times), UTC).date().isoformat() if times else None,
        notes=tuple(notes),
    )


def _sensor(label: str, lens: dict[str, Any], path: Path) -> Sensor:
    kind = lens.get("projection_type", "perspective")
    if kind not in ("perspective", "brown", "radial", "simple_radial"):
        raise InputError(
            f"{path}: the camera {label} has a {kind} model, which is not supported. "
            "Process the flight with --camera-lens brown."
        )
    width, height = int(lens["width"]), int(lens["height"])
    unit = max(width, height)
    return Sensor(
        label,
        width,
        height,
        fx=unit * lens["focal_x" if "focal_x" in lens else "focal"],
        fy=unit * lens["focal_y" if "focal_y" in lens else "focal"],
        cx=width / 2 + unit * lens.get("c_x", 0.0),
        cy=height / 2 + unit * lens.get("c_y", 0.0),
        k1=lens.get("k1", 0.0),
        k2=lens.get("k2", 0.0),
        k3=lens.get("k3", 0.0),
        p1=lens.get("p2", 0.0),
        p2=lens.get("p1", 0.0),
    )
