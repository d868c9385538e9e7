"""Read a Metashape project (.psx, .psz) or camera export (.xml)."""

import os
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import Element

import numpy as np
from pyproj import CRS
from scipy.spatial.transform import Rotation

from uavphen.errors import InputError
from uavphen.flight.cameras import Cameras
from uavphen.flight.crs import height_unit, parse_crs, vertical
from uavphen.flight.flight import Flight
from uavphen.flight.georeference import EARTH_RADIUS_M, Georeference
from uavphen.flight.markers import Marks
from uavphen.flight.metashape_files import is_enabled, read_chunk
from uavphen.flight.sensor import Sensor


def read_metashape(path: Path, chunk_name: str | None = None) -> Flight:
    chunk = read_chunk(path.absolute(), chunk_name)
    frame, frame_folder = chunk.frame()
    elements = [camera for camera in chunk.xml.iterfind("cameras//camera") if camera.get("type") != "keyframe"]
    index_of = {camera.attrib["id"]: index for index, camera in enumerate(elements)}
    sensor_xml = {sensor.attrib["id"]: sensor for sensor in chunk.xml.iterfind("sensors/sensor")}
    sensors, notes = _sensors(sensor_xml, elements, path)

    reference = (chunk.xml.findtext("reference") or "").strip()
    has_scale = _similarity(chunk.xml.find("transform")) is not None or any(_components(chunk.xml).values())
    crs = parse_crs(reference, path) if has_scale else None
    centres, rotations, shutter = _poses(chunk.xml, elements, index_of, sensor_xml, on_earth=crs is not None)
    centres[[camera.get("sensor_id") not in sensors for camera in elements]] = np.nan
    aligned = np.isfinite(centres).all(axis=1)
    if not aligned.any():
        raise InputError(f"{path} has no aligned cameras. Align the photos in Metashape and save again.")

    middle = np.median(centres[aligned], axis=0)
    if crs is None:  # Metashape keeps local chunks in metres, whatever unit it shows
        unit = CRS(reference).axis_info[0].unit_conversion_factor if reference.startswith("LOCAL_CS") else 1.0
        georeference, axes = Georeference(None, middle, local_unit=unit), np.eye(3)
    else:
        georeference = Georeference.tangent(crs, middle)
        axes = np.asarray(georeference.axes)
    order = {key: index for index, key in enumerate(sensors)}
    cameras = Cameras(
        tuple(sensors.values()),
        np.array([order.get(camera.get("sensor_id", ""), 0) for camera in elements]),
        (centres - middle) @ axes.T,
        rotations @ axes.T,
        shutter if shutter.any() else None,
    )
    if vertical(crs) is not None and chunk.xml.find("camera_reference") is None:
        georeference = replace(georeference, geoid_m=_geoid(georeference, cameras, elements))

    dates = [item.attrib["value"] for item in frame.iterfind(".//property[@name='Exif/DateTimeOriginal']")]
    return Flight(
        path=path,
        folder=path.absolute().parent,
        program="Metashape",
        labels=[camera.get("label") or camera.attrib["id"] for camera in elements],
        photos=_photos(chunk.xml, elements, frame, frame_folder),
        cameras=cameras,
        georeference=georeference,
        usable=_usable(elements, sensor_xml, cameras.aligned),
        disabled=frozenset(index for index, camera in enumerate(elements) if not is_enabled(camera)),
        marks=_marks(frame, index_of),
        chunk=chunk.label,
        date=min(dates)[:10].replace(":", "-") if dates else None,
        has_scale=has_scale,
        notes=tuple(notes),
    )


def _numbers(element: Element, tag: str, *shape: int) -> np.ndarray:
    return np.array((element.findtext(tag) or "").split(), dtype=float).reshape(shape)


def _sensors(sensor_xml: dict[str, Element], cameras: list[Element], path: Path) -> tuple[dict[str, Sensor], list[str]]:
    """The sensors that can be modelled, by id, and why the others cannot."""
    used = {c.get("sensor_id") for c in cameras if c.find("transform") is not None or "master_id" in c.attrib}
    sensors, problems = {}, []
    for key, xml in sensor_xml.items():
        if key not in used:
            continue
        label = xml.get("label") or key
        calibration = min(xml.findall("calibration"), key=lambda c: c.get("class") != "adjusted", default=None)
        kind = xml.get("type", "frame") if calibration is None else calibration.get("type", "frame")
        if kind != "frame":
            problems.append(f"The sensor {label} has a {kind} camera model, and only frame cameras are supported.")
        elif calibration is None:
            problems.append(f"The sensor {label} has no calibration.")
        else:
            sensors[key] = _sensor(label, xml, calibration)
    if problems and not sensors:
        raise InputError(f"{path}: {' '.join(problems)} Align the photos with the camera type Frame, and save again.")
    return sensors, [f"{problem} Its frames are left out." for problem in problems]


def _sensor(label: str, xml: Element, calibration: Element) -> Sensor:
    size = [*calibration.findall("resolution"), *xml.findall("resolution")][0]
    width, height = int(size.attrib["width"]), int(size.attrib["height"])
    terms = {child.tag: float(child.text) for child in calibration if child.text and child.text.strip()}
    lens = {name: terms.get(name, 0.0) for name in ("k1", "k2", "k3", "k4", "p1", "p2", "p3", "p4")}
    if "fx" in terms:  # files from 2016 and before
        return Sensor(
            label, width, height, terms["fx"], terms["fy"], terms["cx"], terms["cy"], terms.get("skew", 0.0), **lens
        )
    cx, cy = width / 2 + terms.get("cx", 0.0), height / 2 + terms.get("cy", 0.0)
    fx = terms["f"] + terms.get("b1", 0.0)
    return Sensor(label, width, height, fx, terms["f"], cx, cy, terms.get("b2", 0.0), **lens)


Similarity = tuple[np.ndarray, np.ndarray, float]


def _similarity(transform: Element | None) -> Similarity | None:
    if transform is None or transform.find("rotation") is None:
        return None
    shift = np.zeros(3) if transform.find("translation") is None else _numbers(transform, "translation", 3)
    return _numbers(transform, "rotation", 3, 3), shift, float(transform.findtext("scale") or 1)


def _components(chunk: Element) -> dict[str, Similarity | None]:
    return {c.attrib["id"]: _similarity(c.find("transform")) for c in chunk.iterfind("components/component")}


def _placements(chunk: Element, on_earth: bool) -> dict[str | None, Similarity | None]:
    """How each component lies. One that was aligned apart, and not referenced, lies nowhere."""
    components = _components(chunk)
    holder = chunk.find("components")
    active = next(iter(components), "") if holder is None else holder.get("active_id", next(iter(components), ""))
    main = _similarity(chunk.find("transform")) or components.get(active)
    if not on_earth:
        main = main or (np.eye(3), np.zeros(3), 1.0)
    placements: dict[str | None, Similarity | None] = {
        key: own if on_earth else None for key, own in components.items()
    }
    placements[active] = placements[None] = main
    if not on_earth:
        return placements
    return {
        key: placed if placed and abs(np.linalg.norm(placed[1]) / EARTH_RADIUS_M - 1) < 0.01 else None
        for key, placed in placements.items()
    }


def _poses(
    chunk: Element, cameras: list[Element], index_of: dict[str, int], sensors: dict[str, Element], on_earth: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Centres, world-to-camera rotations and shutter motions, in geocentric or local metres."""
    placements = _placements(chunk, on_earth)
    centres, rotations = np.full((len(cameras), 3), np.nan), np.full((len(cameras), 3, 3), np.nan)
    shutter = np.zeros((len(cameras), 6))
    for index, camera in enumerate(cameras):
        is_slave = camera.find("transform") is None and camera.get("master_id") in index_of
        master = cameras[index_of[camera.attrib["master_id"]]] if is_slave else camera
        placed = placements.get(master.get("component_id"), placements[None])
        if placed is None or master.find("transform") is None:
            continue
        turn, shift, scale = placed
        pose = _numbers(master, "transform", 4, 4)
        to_world, centre = turn @ pose[:3, :3], scale * turn @ pose[:3, 3] + shift
        if not np.allclose(to_world @ to_world.T, np.eye(3), atol=1e-3):
            raise ValueError(f"the pose of {camera.get('label')} is no rotation")
        sensor = sensors.get(camera.get("sensor_id", ""))
        if is_slave and sensor is not None:
            if sensor.find("location") is not None:
                centre = centre + to_world @ _numbers(sensor, "location", 3)
            if sensor.find("rotation") is not None:
                to_world = to_world @ _numbers(sensor, "rotation", 3, 3)
        centres[index], rotations[index] = centre, to_world.T
        if camera.find("rolling_shutter/rotation") is not None:
            shutter[index, :3] = Rotation.from_matrix(_numbers(camera, "rolling_shutter/rotation", 3, 3)).as_rotvec()
        if camera.find("rolling_shutter/translation") is not None:
            shutter[index, 3:] = scale * _numbers(camera, "rolling_shutter/translation", 3)
    return centres, rotations, shutter


def _geoid(georeference: Georeference, cameras: Cameras, elements: list[Element]) -> float:
    """The geoid's height, which needs no grid: the cameras' reference heights are above it."""
    references = [camera.find("reference[@z]") for camera in elements]
    given = np.array([float(r.attrib["z"]) if r is not None and is_enabled(r) else np.nan for r in references])
    gaps = (georeference.world_to_map(cameras.centres)[:, 2] - given) * height_unit(georeference.crs)
    return float(np.nanmedian(gaps)) if np.isfinite(gaps).any() else 0.0


def _usable(cameras: list[Element], sensors: dict[str, Element], aligned: np.ndarray) -> np.ndarray:
    """Enabled frames: those in colour if there are any, and otherwise one band of each rig."""
    enabled = aligned & np.array([is_enabled(camera) for camera in cameras])
    in_colour = {key for key, sensor in sensors.items() if len(sensor.findall("bands/band")) not in (1, 2)}
    colour = np.array([camera.get("sensor_id") in in_colour for camera in cameras])
    master = np.array([camera.get("master_id", camera.get("id")) == camera.get("id") for camera in cameras])
    for preferred in (colour & master, colour, master):
        if (enabled & preferred).any():
            return enabled & preferred
    return enabled


def _photos(chunk: Element, cameras: list[Element], frame: Element, folder: Path) -> list[str]:
    """Each frame's recorded path. An export has none, so its groups stand in for folders."""
    photos: dict[str | None, str] = {}
    for group in chunk.iterfind("cameras//group"):
        photos |= {c.get("id"): f"{group.get('label', '')}/{c.get('label', '')}" for c in group.iterfind("camera")}
    for camera in frame.iterfind("cameras/camera"):
        if (photo := camera.find("photo[@path]")) is not None:
            path = photo.attrib["path"].replace("\\", "/")
            is_absolute = PureWindowsPath(path).anchor
            photos[camera.get("camera_id")] = path if is_absolute else os.path.normpath(folder / path)
    return [photos.get(camera.get("id")) or camera.get("label", "") for camera in cameras]


def _marks(frame: Element, index_of: dict[str, int]) -> Marks:
    rows = [
        (number, index_of[mark.attrib["camera_id"]], float(mark.attrib["x"]), float(mark.attrib["y"]))
        for number, marker in enumerate(frame.iterfind("markers/marker"))
        for mark in marker.iterfind("location")
        if mark.get("pinned") in ("true", "1") and mark.get("camera_id") in index_of and "x" in mark.attrib
    ]
    table = np.array(rows).reshape(-1, 4)
    return Marks(table[:, 0].astype(int), table[:, 1].astype(int), table[:, 2:])
