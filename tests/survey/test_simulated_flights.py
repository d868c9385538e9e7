"""Accuracy against the independent simulator in ../shared."""

import json
import subprocess
import sys

import pytest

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


def test_a_tall_variety_counts_as_a_short_one(score):
    scored = score("--density 30 --trial 0.5 --seed 55 --heading 110")
    assert scored["plot_rms_pct"] <= 1
    assert scored["plot_worst_pct"] <= 4
    assert scored["f1"] >= 0.99
