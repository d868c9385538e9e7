"""Accuracy against the independent simulator, and under the real flight paths, in ../shared."""

import json
import subprocess
import sys

import geopandas as gpd
import numpy as np
import pytest
import shapely

import uavphen

EXACT = "--scatter 0 --jitter 0 --density 10"
LOW = "--density 10 --dsm-low 0.3"
WINDY = "--dsm-low 0.3 --wind 0.01 --miss 0.1 --false 0.05"


@pytest.fixture
def score(shared, tmp_path):
    def tool(name, *arguments):
        command = [sys.executable, shared / "tools" / name, tmp_path, *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def score(flight, **options):
        tool("simulate_flight.py", "--size", "20", *flight.split())
        field = (
            {"plots": tmp_path / "plots.geojson"} if "--trial" in flight else {"boundary": tmp_path / "field.geojson"}
        )
        result = uavphen.count(tmp_path, tmp_path / "out.gpkg", detections=tmp_path / "detections", **field, **options)
        assert result.covered_m2 == pytest.approx(result.census.field.area)
        return json.loads(tool("score_flight.py", result.path))

    return score


@pytest.mark.parametrize(
    "flight", ["--seed 41 --heading 0", "--seed 42 --heading 233 --frame 4000 3000 --lonlat -58.4 -34.6 --epsg 32721"]
)
def test_exact_boxes_land_within_3_mm(score, flight):
    scored = score(f"{EXACT} {flight}")
    assert scored["f1"] >= 0.998
    assert scored["xy_rmse_mm"] <= 3


@pytest.mark.parametrize(
    ("flight", "options", "count_error", "f1"),
    [
        (f"{LOW} --seed 43 --heading 71", {}, 0.5, 0.95),
        (f"{LOW} --seed 44 --heading 301", {"views": 4}, 0.2, 0.995),
        (f"{WINDY} --density 30 --seed 45 --heading 150", {"views": 4}, 1.5, 0.98),
        (f"{LOW} --seed 46 --heading 12", {"views": 4, "altitude": 12.5}, 0.3, 0.99),
        (f"{LOW} --seed 47 --slope 0.15", {"altitude": 11.5}, 0.5, 0.95),
        (f"{LOW} --seed 48 --rows 0.76 --heading 0", {}, 0.5, 0.95),
        (f"{WINDY} --density 10 --seed 49 --rows 0.76 --heading 0", {"views": 4}, 1.5, 0.98),
        (f"{LOW} --seed 50 --overlap 0.6 0.6", {"views": 4}, 0.2, 0.995),
        ("--density 0.1 --dsm-low 0.3 --seed 51 --size 40", {"views": 4}, 0.7, 0.99),
        ("--density 150 --dsm-low 0.3 --seed 52 --size 8", {}, 0.5, 0.95),
        ("--density 150 --dsm-low 0.3 --seed 53 --size 8", {"views": 4}, 0.2, 0.995),
    ],
)
def test_each_organ_is_counted_once(score, flight, options, count_error, f1):
    scored = score(flight, **options)
    assert abs(scored["count_error_pct"]) <= count_error
    assert scored["f1"] >= f1
    if options.get("views") and "--wind" not in flight:
        assert scored["z_median_error_mm"] <= 10


@pytest.mark.parametrize("front", [0.75, 0.8, 0.9])
def test_more_overlap_needs_no_more_frames_and_keeps_near_nadir(score, tmp_path, front):
    assert abs(score(f"{LOW} --seed 54 --heading 25 --overlap {front} 0.7")["count_error_pct"]) <= 0.5
    frames = gpd.read_file(tmp_path / "out.gpkg", layer="frames")
    assert len(frames) <= 25
    nadirs = shapely.points(frames[["camera_x", "camera_y"]])
    assert (shapely.hausdorff_distance(frames.geometry, nadirs) < np.tan(np.radians(25)) * frames["altitude_m"]).all()


def test_a_tall_variety_counts_as_a_short_one(score):
    scored = score("--density 30 --trial 0.5 --seed 55 --heading 110")
    assert scored["plot_rms_pct"] <= 1
    assert scored["plot_worst_pct"] <= 4
    assert scored["f1"] >= 0.99


@pytest.mark.parametrize("flight", ["--density 60 --trial 1.5 --seed 56", "--density 40 --trial 2.5 --seed 57"])
def test_a_plot_far_taller_than_its_neighbours_keeps_its_organs_in_a_wind(score, flight):
    scored = score(f"{flight} --wind 0.01 --miss 0.1 --false 0.05 --heading 35")
    assert scored["plot_rms_pct"] <= 3  # some plots have under 20 organs
    assert scored["f1"] >= 0.99


def test_dense_ears_are_matched_in_a_wind(score):
    scored = score("--density 300 --organ 0.02 --trial 0.3 --wind 0.015 --miss 0.1 --size 6 --seed 58 --heading 75")
    assert scored["plot_worst_pct"] <= 5


def test_ears_that_cannot_be_told_apart_are_counted_from_one_view(score, tmp_path):
    scored = score("--density 500 --organ 0.02 --trial 0.2 --jitter 4 --size 6 --seed 59 --heading 160")
    assert scored["plot_worst_pct"] <= 3
    assert "could not be matched" in (tmp_path / "out.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "altitude"),
    [("metashape-1.7-wheat", 34), ("metashape-2.0-export", 120), ("odm-shots", 30), ("pix4d-with-plots", 15)],
)
@pytest.mark.parametrize("views", [1, 4])
def test_made_up_organs_under_real_flight_paths(projects, tmp_path, name, altitude, views):
    """Real paths turn, hover, climb and tilt as no simulator's does."""
    flight, rng = uavphen.open_flight(projects / name, crs="EPSG:32654"), np.random.default_rng(0)
    cameras, crs = flight.cameras, flight.georeference.result_crs()
    middle = np.median(cameras.centres[flight.usable & (cameras.axes[:, 2] < -0.95)], axis=0) - [0, 0, altitude]
    organs = middle + np.column_stack([rng.uniform(-1.5, 1.5, (20_000, 2)), rng.normal(0, 0.003, 20_000)]) * altitude
    for frame in np.flatnonzero(flight.usable):
        pixels = cameras.world_to_pixel(frame, organs)
        pixels = pixels[cameras.inside(frame, pixels)]
        path = tmp_path / "boxes" / f"{flight.names[frame]}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        shares = (pixels + rng.normal(0, 0.7, pixels.shape)) / cameras.sizes[frame]
        path.write_text("".join(f"0 {u:.6f} {v:.6f} 0.002 0.002\n" for u, v in shares.tolist()))
    truth = gpd.GeoSeries(shapely.points(flight.georeference.world_to_map(organs, crs)), crs=crs)
    field = gpd.GeoSeries(
        [shapely.Point(flight.georeference.world_to_map(middle[None], crs)[0, :2]).buffer(0.6 * altitude)], crs=crs
    )
    options = {"detections": tmp_path / "boxes", "altitude": 1.05 * altitude, "views": views, "boundary": field}
    result = uavphen.count(flight, tmp_path / "out.gpkg", **options)
    assert result.covered_m2 == pytest.approx(field.area[0], rel=0.001)
    summary = uavphen.compare(result, truth, radius=0.003 * altitude).summary
    assert abs(summary["count_error"]) < 0.003
    assert summary["f1"] > 0.98
