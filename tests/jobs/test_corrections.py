import shutil
import sqlite3
from contextlib import closing

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from made_up import MIDDLE, MadeUp, square

import uavphen
from uavphen import InputError, OutputError
from uavphen.traits.bias import estimate_bias


def totals(path):
    """The count as each export has it."""
    with rasterio.open(path.with_suffix(".density.tif")) as raster:
        in_raster = round(float(np.nansum(raster.read(1) * raster.read(raster.count)) * raster.res[0] ** 2))
    layers = [gpd.read_file(path, layer=name)["count"].sum() for name in ("cells", "plots")]
    indexed = len(gpd.read_file(path, layer="organs", bbox=square().bounds))
    in_report = int(path.with_suffix(".html").read_text(encoding="utf-8").split("<div><b>")[1].split("<")[0])
    return {indexed, *layers, pd.read_csv(path.with_suffix(".csv"))["count"].sum(), in_raster, in_report}


def test_edits_reach_every_export_survive_a_recount_and_can_be_undone(made_up):
    options = {"plots": made_up.write_layer("plots.gpkg", [square()]), "cell": 1}
    result = made_up.count(**options)
    path, count, inode = result.path, result.count, result.path.stat().st_ino
    missed = MIDDLE + np.array([0.31, -0.77, 0.1])
    uavphen.edit(path, delete=[3, 4])
    edited = uavphen.edit(path, add=[("DJI_0023", *made_up.pixels(22, missed)[0])])
    assert edited.organs.geometry.iloc[-1].distance(shapely.Point(missed)) < 0.005
    assert totals(path) == {count - 1}
    assert path.stat().st_ino == inode
    assert uavphen.density(path, cell=2).cells["count"].sum() == count - 1

    recounted = made_up.count(views=1, **options)
    assert totals(path) == {count - 1}
    assert recounted.organs.distance(result.organs.geometry[2]).min() > 0.02
    assert "1 added and 2 deleted" in recounted.notes[-1]
    assert [uavphen.edit(path, undo=True).count for _ in range(3)] == [count - 2, count - 1, count]
    assert totals(path) == {count}
    with pytest.raises(InputError, match="no edit to undo"):
        uavphen.edit(path, undo=True)


def test_deleting_an_added_organ_is_an_edit_that_can_be_undone(made_up):
    options = {"plots": made_up.write_layer("plots.gpkg", [square()]), "cell": 1}
    result = made_up.count(**options)
    uavphen.edit(result.path, delete=[3])
    uavphen.edit(result.path, add=[("DJI_0023", 1000, 750)])
    assert uavphen.edit(result.path, delete=[-2]).count == made_up.count(**options).count == result.count - 1
    undone = uavphen.edit(result.path, undo=True).organs.id.tolist()
    assert (-2 in undone, 3 in undone) == (True, False)
    assert totals(result.path) == {result.count}


def test_a_recount_that_mends_a_fault_itself_is_not_corrected_twice(made_up):
    false, missed = MIDDLE + np.array([[1.02, 1.53, 0.1], [0.31, -0.77, 0.1]])
    real, made_up.classes = made_up.organs, np.append(made_up.classes, 0)
    made_up.organs = np.vstack([real, false])
    result = made_up.save().count(views=4)
    uavphen.edit(result.path, delete=[int(result.organs.id[result.organs.distance(shapely.Point(false)).idxmin()])])
    uavphen.edit(result.path, add=[("DJI_0023", *made_up.pixels(22, missed)[0])])
    made_up.organs = np.vstack([real, missed])
    made_up.assert_exact(made_up.save().count(views=4))


def test_another_flight_cannot_overwrite_corrections(made_up, tmp_path):
    path, other = made_up.count().path, MadeUp(tmp_path / "other", seed=1)
    uavphen.edit(path, delete=[1])
    with pytest.raises(OutputError, match="1 corrections of another flight"):
        uavphen.count(other.project, path, detections=other.boxes, overwrite=True)


def test_corrections_follow_a_moved_flight_but_not_its_namesake(tmp_path):
    july, august, path = MadeUp(tmp_path / "july"), MadeUp(tmp_path / "august", seed=1), tmp_path / "a.gpkg"
    whole = uavphen.count(july.project, path, detections=july.boxes).count
    uavphen.edit(path, delete=[1])
    archive = (tmp_path / "july").rename(tmp_path / "archive")
    with pytest.raises(OutputError, match="1 corrections of another flight"):
        uavphen.count(august.project, path, detections=august.boxes, overwrite=True)
    moved = uavphen.count(archive / july.project.name, path, detections=archive / july.boxes.name, overwrite=True)
    assert moved.count == whole - 1


def test_a_failed_edit_changes_nothing(made_up):
    result = made_up.count()
    with closing(sqlite3.connect(result.path)) as database, database:
        database.execute("CREATE TRIGGER refuse BEFORE UPDATE ON cells BEGIN SELECT RAISE(ABORT, 'no'); END")
    with pytest.raises(OutputError, match="Cannot change"):
        uavphen.edit(result.path, delete=[1])
    assert uavphen.open_result(result.path).count == result.count


@pytest.fixture
def counted(sample, tmp_path):
    flight = shutil.copytree(sample, tmp_path / "flight")
    return uavphen.count(flight, tmp_path / "a.gpkg", model="cotton-bolls", plots=flight / "plots.geojson")


def test_an_organ_is_boxed_in_each_frame_and_corrections_become_labels(counted, tmp_path):
    organ = counted.organs.iloc[200]
    shown = uavphen.crops(counted.path, tmp_path / "crops", at=(organ.geometry.x + 0.01, organ.geometry.y))
    assert (shown["organ"], len(shown["views"])) == (organ.id, organ.views)
    first = shown["views"][0]
    box = next(np.reshape(one["box"], (2, 2)) for one in first["boxes"] if one["id"] == organ.id)
    assert box.mean(axis=0) + first["origin"] == pytest.approx([organ.u, organ.v], abs=0.1)

    uavphen.edit(counted.path, delete=[organ.id])
    assert uavphen.export_labels(counted.path, tmp_path / "set") == 1
    (labels,) = (tmp_path / "set" / "labels").iterdir()
    assert np.loadtxt(labels).shape == (len(first["boxes"]) - 1, 5)
    uavphen.label_image(first["image"], [[0, 0, 96, 48]], "flower", tmp_path / "other")
    assert np.loadtxt(next((tmp_path / "other" / "labels").iterdir())).tolist() == [0, 0.125, 0.0625, 0.25, 0.125]


def test_the_guided_check_finds_a_known_bias(counted, sample, tmp_path):
    truth, bolls = uavphen.to_frames(sample, sample / "truth.csv", crs=32614), pd.read_csv(sample / "truth.csv")
    confidence = counted.organs["score"].median()
    halved = uavphen.count(
        sample, tmp_path / "b.gpkg", model="cotton-bolls", boundary=sample / "field.geojson", confidence=confidence
    )
    for result in (counted, halved):
        counts = []
        for patch in uavphen.check_patches(result.path, tmp_path / result.path.stem):
            (low, high), uv = np.add(patch["square"], patch["origin"]), truth[truth.frame == patch["frame"]][["u", "v"]]
            counts.append(int(((uv > low) & (uv < high)).all(axis=1).sum()))
        figures = uavphen.check(result.path, counts)
        side_m = (high - low)[0] * result.census.frames["resolution_mm"].median() / 1000
        inner = result.census.covered.buffer(-0.75 * side_m)  # patches keep off the edge: half of so small a field
        bias = result.organs.within(inner).sum() / shapely.contains_xy(inner, bolls["x"], bolls["y"]).sum() - 1
        assert figures["low"] < bias < figures["high"] < figures["low"] + 0.25
    assert figures["high"] < -0.1
    assert "the detector&#39;s bias is -" in halved.path.with_suffix(".html").read_text(encoding="utf-8")


def test_the_interval_holds_the_true_bias_19_times_in_20():
    rng = np.random.default_rng(0)
    trials = [
        estimate_bias(rng.binomial(true, 0.8) + rng.poisson(0.6, 20), true) for true in rng.poisson(12, (1000, 20))
    ]
    assert np.mean([trial["low"] < -0.15 < trial["high"] for trial in trials]) == pytest.approx(0.95, abs=0.02)
