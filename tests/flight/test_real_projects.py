"""Projection against what real photogrammetry programs measured."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from pyproj import CRS

import uavphen
from uavphen.flight.easyidp_bridge import import_easyidp


def errors_at_marks(folder, **options):
    marks = pd.read_csv(folder / "marks.csv", dtype={"id": str})
    ours = uavphen.to_frames(folder, folder / "points.csv", **options)
    both = marks.merge(ours, on=["id", "frame"])
    assert len(both) == len(marks)
    return np.hypot(both.u_x - both.u_y, both.v_x - both.v_y)


@pytest.mark.parametrize(
    ("name", "rms"), [("metashape-2.2-markers", 0.7), ("metashape-1.7-rolling-shutter", 0.5), ("odm-oblique", 0.05)]
)
def test_points_land_on_their_marks(projects, name, rms):
    assert np.sqrt((errors_at_marks(projects / name) ** 2).mean()) < rms


@pytest.mark.parametrize(
    ("name", "frames", "aligned", "crs"),
    [
        ("metashape-1.7-rolling-shutter", 259, 256, "local"),
        ("metashape-1.7-wheat", 138, 138, "EPSG:4326"),
        ("metashape-2.0-export", 922, 915, "EPSG:4326"),
        ("pix4d-with-plots", 168, 168, None),
        ("pix4d-no-crs", 252, 252, None),
        ("odm-oblique", 4, 4, "EPSG:32651"),
        ("odm-shots", 394, 394, "EPSG:32632"),
    ],
)
def test_inspect_needs_no_frames_dsm_or_crs(projects, name, frames, aligned, crs):
    facts = json.loads(json.dumps(uavphen.inspect(projects / name)))
    assert (facts["frames"], facts["aligned"], facts["crs"]) == (frames, aligned, crs)


def test_marker_rms_allows_for_the_rolling_shutter(projects):
    assert uavphen.inspect(projects / "metashape-1.7-rolling-shutter")["marker_rms_px"] == pytest.approx(0.40, abs=0.01)


def test_easyidp_objects_go_in_and_back2raw_comes_out_the_same(projects):
    easyidp = import_easyidp()
    project = easyidp.Metashape(str(projects / "metashape-1.7-wheat" / "wheat_tanashi.psx"), chunk_id=0)
    lon, lat = np.mean(uavphen.inspect(project)["outline"], axis=0)
    roi = easyidp.ROI()
    roi.crs = CRS(4326)
    ring = np.array([[0, 0, 0], [3e-5, 0, 0.2], [3e-5, 2e-5, 0], [0, 2e-5, 0], [0, 0, 0]])
    height = uavphen.open_flight(project).georeference.world_to_map(np.array([[0, 0, -33.0]]))[0, 2]
    roi["a"], roi["b"] = ring + np.array([lon, lat, height]), ring + np.array([lon + 1e-4, lat - 1e-4, height])
    theirs, ours = roi.back2raw(project), uavphen.back2raw(project, roi)
    for name in ("a", "b"):
        assert len(theirs[name]) > 10
        assert ours[name].keys() == theirs[name].keys()
        assert max(np.abs(ours[name][frame] - theirs[name][frame]).max() for frame in ours[name]) < 0.01


@pytest.mark.parametrize("name", ["pix4d-with-plots", "pix4d-no-crs"])
def test_pix4d_agrees_with_its_pmatrix(projects, name):
    flight = uavphen.open_flight(projects / name, crs="EPSG:32654")
    offset = np.loadtxt(next((projects / name).rglob("*offset.xyz")))
    for line in next((projects / name).rglob("*pmatrix.txt")).read_text().splitlines()[:20]:
        label, *values = line.split()
        frame = flight.frame_indices([label])[0]
        # Near the optical axis the lens, which pmatrix leaves out, bends nothing.
        world = (flight.cameras.centres[frame] + 20 * flight.cameras.axes[frame] + 0.1)[None]
        u, v, w = np.reshape(values, (3, 4)).astype(float) @ [*flight.georeference.world_to_map(world)[0] - offset, 1]
        assert flight.cameras.world_to_pixel(frame, world)[0] == pytest.approx([u / w, v / w], abs=0.02)


def test_easyidps_pix4d_object_projects_as_easyidp_does(projects, tmp_path):
    params = shutil.copytree(projects / "pix4d-with-plots" / "params", tmp_path / "test" / "1_initial" / "params")
    params.chmod(0o755)
    (params / "test_wkt.prj").write_text(CRS(32654).to_wkt("WKT1_GDAL"))
    (params / "test_calibrated_images_position.txt").touch()
    (params / "test_pix4d_calibrated_internal_camera_parameters.cam").unlink()
    (params / "test_pix4d_calibrated_internal_camera_parameters.cam").write_text(
        "Pix4D camera calibration file 0\n#Focal Length mm assuming a sensor width of 12.825x8.55mm\n"
        "F 10.4786650846\nPx 6.578\nPy 3.972\nK1 0.0200658839268\nK2 0.0156293718009\nK3 -0.0209543764371\n"
        "T1 -0.00288771142181\nT2 0.00196521828681\n"
    )
    (params / "test_camera.ssk").write_text(
        "begin camera_parameters Camera\n focal_length: 10.4787\n ppac: 0.1659 0.3033\n ppbs: 0 0\n"
        " film_format: 12.825 8.55\n lens_distortion_flag: off\n io_required: yes\n camera_type: frame\n"
        " media_type: digital\n pixel_size: 2.34375 2.34375\n image_size_in_pixels: 3648 5472\n"
        " scanline_orientation: 4\n photo_coord_sys_orientation: 1\n"
        " photo_coord_sys_origin: 1694.57401670 2806.80399985\n"
        " focal_length_calibration_flag: off\n calibrated_focal_length_stddev: 0.03\nend camera_parameters\n"
    )
    easyidp = import_easyidp()
    project = easyidp.Pix4D(str(tmp_path / "test"))
    roi = easyidp.ROI()
    roi.crs = CRS(32654)
    roi["a"] = np.array([[0, 0, 0], [2, 0, 0], [2, 1, 0], [0, 0, 0]]) + np.array([368120.0, 3956020.0, 96.5])
    theirs = roi.back2raw(project)["a"]
    for source in (project, tmp_path / "test"):
        ours = uavphen.back2raw(source, roi)["a"]
        assert len(ours) > 3
        assert max(np.abs(ours[frame] - theirs[frame]).max() for frame in ours) < 0.01


def test_to_map_returns_to_the_points_of_a_rough_oblique_dsm(projects):
    folder = projects / "odm-oblique"
    found = uavphen.to_map(folder, folder / "marks.csv").merge(
        pd.read_csv(folder / "points.csv", dtype={"id": str}), on="id"
    )
    gaps = np.hypot(found.x_x - found.x_y, found.y_x - found.y_y)
    assert np.median(gaps) < 0.005
    assert (found.z_x[gaps > 2] > found.z_y[gaps > 2] + 2).all()  # those are hidden behind something higher


def test_odm_runs_through_count(projects, tmp_path):
    result = uavphen.count(
        projects / "odm-oblique", tmp_path / "odm.gpkg", model="cotton-bolls", confidence=0.05, scale=1
    )
    assert result.covered_m2 > 20_000
    back = uavphen.to_frames(projects / "odm-oblique", result.organs[result.organs.views == 1][["id", "geometry"]])
    both = back.merge(result.organs, on=["id", "frame"])
    assert len(both) > 20
    assert np.hypot(both.u_x - both.u_y, both.v_x - both.v_y).max() < 0.05


def test_odm_shots_agree_with_their_own_coordinates(projects):
    flight = uavphen.open_flight(projects / "odm-shots")
    shots = json.loads((projects / "odm-shots" / "odm_report" / "shots.geojson").read_text())["features"]
    centres = flight.georeference.world_to_map(flight.cameras.centres, CRS(4326))
    assert centres == pytest.approx(np.array([shot["geometry"]["coordinates"] for shot in shots]), abs=1e-7)
    assert np.median(flight.cameras.axes[:, 2]) < -0.99
