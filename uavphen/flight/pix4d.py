"""Read the `params` folder of a Pix4Dmapper project."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pyproj import CRS

from uavphen.errors import InputError
from uavphen.flight.cameras import Cameras
from uavphen.flight.crs import height_unit, parse_crs
from uavphen.flight.easyidp_bridge import import_easyidp
from uavphen.flight.flight import Flight
from uavphen.flight.georeference import Georeference
from uavphen.flight.sensor import Sensor

CAMERAS_SUFFIX = "calibrated_camera_parameters.txt"
MAX_CAMERAS_BYTES = 100_000_000
_HEADER_LINES, _LINES_A_FRAME = 7, 10
_Frame = dict[str, np.ndarray]  # as EasyIDP's read_ccp gives it


def read_pix4d(path: Path) -> Flight:
    """`path` is the project's `*_calibrated_camera_parameters.txt`."""
    prefix = path.name.removesuffix(CAMERAS_SUFFIX)
    offset_file, crs_file = path.with_name(f"{prefix}offset.xyz"), path.with_name(f"{prefix}wkt.prj")
    if not offset_file.is_file():
        raise InputError(f"{offset_file} is missing, and places the cameras on the map. Copy the whole params folder.")
    crs = parse_crs(crs_file.read_text(encoding="utf-8-sig").strip(), crs_file) if crs_file.is_file() else None
    if crs is not None and not crs.is_projected:
        raise InputError(
            f"{crs_file} names {crs.name}, which is not projected. Choose a projected output CRS in Pix4D."
        )
    if path.stat().st_size > MAX_CAMERAS_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_CAMERAS_BYTES // 10**6} MB. Split the project.")

    lines = [line.strip() for line in path.read_text(encoding="utf-8-sig").splitlines() if line.strip()]
    if len(lines) <= _HEADER_LINES:
        raise ValueError("it lists no cameras")
    if not any("camera matrix" in line for line in lines[:_HEADER_LINES]):
        raise InputError(f"{path} describes a fisheye or other camera model. Only perspective lenses are supported.")
    body = lines[_HEADER_LINES:]
    titles = [line.rsplit(maxsplit=2) for line in body[::_LINES_A_FRAME]]
    frames, offset = _parse(body, offset_file.read_text(encoding="utf-8-sig"))

    sensors = [_sensor(int(w), int(h), frame) for (_, w, h), frame in zip(titles, frames, strict=True)]
    return _flight(path, crs, offset, [name for name, _, _ in titles], sensors, frames)


def read_easyidp_pix4d(project: Any) -> Flight:
    """From EasyIDP's `Pix4D` object, which does not remember its files."""
    photos, sensor = list(project.photos.values()), project.sensors[0]
    lens = sensor.calibration
    distortion = {"rad_distort": np.array([lens.k1, lens.k2, lens.k3]), "tan_distort": np.array([lens.t1, lens.t2])}
    frames = [{"cam_matrix": p.cam_matrix, "cam_pos": p.location, "cam_rot": p.rotation, **distortion} for p in photos]
    sensors = [_sensor(sensor.width, sensor.height, frame) for frame in frames]
    labels = [photo.label for photo in photos]
    flight = _flight(Path(project.label), parse_crs(project.crs), project.offset_np, labels, sensors, frames)
    return replace(flight, photos=[str(photo.path or photo.label) for photo in photos])


def _flight(
    path: Path, crs: CRS | None, offset: np.ndarray, names: list[str], sensors: list[Sensor], frames: list[_Frame]
) -> Flight:
    distinct = {sensor: index for index, sensor in enumerate(dict.fromkeys(sensors))}
    unit = 1.0 if crs is None else np.array([crs.axis_info[0].unit_conversion_factor] * 2 + [height_unit(crs)])
    centres = (np.array([frame["cam_pos"] for frame in frames]) + offset) * unit
    origin = np.median(centres, axis=0)
    cameras = Cameras(
        tuple(distinct),
        np.array([distinct[sensor] for sensor in sensors]),
        centres - origin,
        np.array([frame["cam_rot"] for frame in frames]).reshape(-1, 3, 3),
    )
    folder = path.absolute().parent
    while folder.name in ("params", "1_initial"):
        folder = folder.parent
    return Flight(path, folder, "Pix4D", names, names, cameras, Georeference(crs, origin), cameras.aligned)


def _parse(body: list[str], offset: str) -> tuple[list[_Frame], np.ndarray]:
    """EasyIDP's parsers take single spaces and names without any, so they are given a tidy, numbered copy."""
    parsers = import_easyidp().pix4d
    tidy = [f"{n} 0 0" if n % _LINES_A_FRAME == 0 else line for n, line in enumerate(body)]
    with tempfile.TemporaryDirectory() as folder:
        cameras_copy, offset_copy = Path(folder, "cameras.txt"), Path(folder, "offset.xyz")
        cameras_copy.write_text("\n" * (_HEADER_LINES + 1) + "\n".join(tidy) + "\n", encoding="ascii")
        offset_copy.write_text(" ".join(offset.split()), encoding="ascii")
        frames = parsers.read_ccp(cameras_copy)
        return [frames[str(n)] for n in range(0, len(body), _LINES_A_FRAME)], parsers.read_xyz(offset_copy)


def _sensor(width: int, height: int, frame: _Frame) -> Sensor:
    (fx, skew, cx), (_, fy, cy), _ = frame["cam_matrix"].tolist()
    (k1, k2, k3), (t1, t2) = frame["rad_distort"].tolist(), frame["tan_distort"].tolist()
    return Sensor(f"{width} x {height}", width, height, fx, fy, cx, cy, skew, k1, k2, k3, p1=t2, p2=t1)
