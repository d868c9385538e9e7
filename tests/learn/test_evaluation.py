import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import shapely
from made_up import square

import uavphen
from uavphen import InputError
from uavphen.detect.boxes import Boxes
from uavphen.learn import metrics
from uavphen.learn.metrics import Trial


def boxes(lefts, scores=None, kind=0):
    corners = np.array([[left, 0, left + 10, 10] for left in lefts], float).reshape(-1, 4)
    return Boxes(corners, np.array(scores or [1.0] * len(lefts)), np.full(len(lefts), kind))


def test_figures_of_a_case_worked_by_hand():
    trials = [
        Trial(boxes([0, 20, 40, 60]), boxes([0, 21, 100, 41, 0], [0.9, 0.8, 0.7, 0.6, 0.2])),
        Trial(boxes([0, 20]), boxes([0], [0.95])),
        Trial(boxes([]), boxes([0], [0.55])),
    ]
    found = metrics.figures(trials, 0.5)
    expected = {"precision": 4 / 6, "recall": 4 / 6, "omission_rate": 1 / 3, "counting_error": 0.25, "bias": 0}
    expected |= {"rmse": (2 / 3) ** 0.5, "r2": 0.75, "pearson": 0.75**0.5, "kendall": (2 / 3) ** 0.5}
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert found["ap50"] == pytest.approx((51 + 16 * 0.8) / 101)
    assert metrics.unbiased_confidence(trials) == pytest.approx(0.375)


def test_a_crowded_image_has_no_cap_and_a_wrong_class_is_no_hit():
    crowd = boxes(list(range(0, 20_000, 20)))
    assert metrics.figures([Trial(crowd, crowd)], 0.5)["ap50_95"] == 1
    found = metrics.figures([Trial(boxes([0]), boxes([0], kind=1))], 0.5)
    assert (found["ap50"], found["recall"]) == (0, 0)
    assert metrics.figures([Trial(boxes([0]), boxes([]))], 0.5)["ap50"] == 0


def test_evaluate_agrees_with_an_independent_scorer(shared, tmp_path, run):
    data = shared / "data/labels/cotton-bolls"
    done = run("evaluate", data, "--model", "cotton-bolls", "--json", "-o", tmp_path / "e")
    ours = json.loads(done.stdout)
    uavphen.detect_images(data / "val/images", tmp_path / "boxes", model="cotton-bolls", confidence=0.01)
    scorer = [sys.executable, shared / "tools/score_boxes.py", data / "val", tmp_path / "boxes"]
    theirs = json.loads(subprocess.check_output([*scorer, "--confidence", str(ours["confidence"])]))
    assert (ours["ap50"], ours["counting_error"]) == pytest.approx((theirs["ap50"], theirs["rce"]), abs=0.006)
    assert abs(ours["bias"]) < 0.01
    table = pd.read_csv(tmp_path / "e" / "metrics.csv")
    assert table["by"].tolist() == ["all", "class", "source", "source"]
    assert table["true"].tolist()[0] == sum(table["true"][2:]) == 2085


def test_robustness_shows_what_blur_costs(shared, tmp_path):
    data = uavphen.dataset(shared / "data/labels/maize-residue").only("val")
    found = uavphen.evaluate(data.having(data.pictures[:3]), tmp_path, model="maize-seedlings", robustness=True)
    ap50 = found.robustness.set_index("change")["ap50"]
    assert ap50["none"] > ap50["blur 2 px"] > 0
    assert {path.name for path in tmp_path.glob("*.png")} == {"counts.png", "curves.png", "robustness.png"}


@pytest.fixture
def trial(made_up):
    west, south, east, north = square().bounds
    edges = np.linspace(west, east, 7)
    strips = shapely.box(edges[:-1], south, edges[1:], north)
    return made_up.count(plots=made_up.write_layer("plots.gpkg", strips, plot=[f"{n:03d}" for n in range(1, 7)]))


def test_the_factor_to_true_organs_is_found_with_its_interval(trial, tmp_path):
    true = (1.4 * trial.plots["count"] * [0.95, 1.05, 1, 0.97, 1.03, 1]).round()
    table = pd.DataFrame({"Plot": range(1, 7), "count": true / 2, "area_m2": trial.plots["area_m2"] / 2})
    table.loc[2, "count"] = None
    table[::-1].to_csv(tmp_path / "field.csv", index=False)
    found = uavphen.evaluate(trial.path, tmp_path / "out", field=tmp_path / "field.csv")
    assert found.summary["plots"] == 5
    assert 1.3 < found.summary["low"] < 1.4 < found.summary["high"] < 1.5
    assert found.summary["error_after_factor"] < 0.05 < found.summary["counting_error"]
    with pytest.raises(InputError, match="lacks: 9"):
        uavphen.evaluate(trial, field=pd.DataFrame({"plot": [1, 2, 9], "count": 5}))


def test_yield_of_cells_and_plots(trial, tmp_path, run):
    done = run(
        "yield", trial.path, "-o", tmp_path / "y.gpkg", "--grains-per-ear", "40", "--thousand-grain-weight", "42,5"
    )
    assert done.returncode == 0, done.stderr
    table = pd.read_csv(tmp_path / "y.csv")
    assert table["yield_t_ha"].to_numpy() == pytest.approx(table["density"] * 10_000 * 40 * 42.5 / 1e9, abs=6e-4)
    with pytest.raises(InputError, match="grams"):
        uavphen.grain_yield(trial, grains_per_ear=40, thousand_grain_weight=0.042)
