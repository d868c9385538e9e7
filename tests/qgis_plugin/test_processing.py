"""Each algorithm through `qgis_process`, with the plugin and the engine that the visit installed."""

import json
import shutil
import subprocess

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
from affine import Affine
from PIL import Image
from rasterio.plot import reshape_as_raster
from sown import sow

import uavphen
from uavphen.sample.pictures import draw_flowers, draw_maize, draw_quadrat


@pytest.fixture(scope="module")
def process(visit, new_user):
    def process(*arguments, succeeds=True, **parameters):
        words = [
            *arguments,
            *(["--", *(f"{name}={value}" for name, value in parameters.items())] if parameters else []),
        ]
        done = subprocess.run(
            ["qgis_process", "--json", *words], env=new_user, cwd=visit, capture_output=True, text=True, timeout=300
        )
        assert (done.returncode == 0) == succeeds, done.stderr[-2000:]
        return json.loads(done.stdout) if succeeds else done.stderr

    subprocess.run(["qgis_process", "plugins", "enable", "uavphen_qgis"], env=new_user, capture_output=True)
    return process


@pytest.fixture(scope="module")
def both(process, run, visit):
    """Run an algorithm and its command. They write `NAME-qgis` and `NAME-cli`."""

    def both(algorithm, suffix, command, **parameters):
        ours, theirs = (visit / f"{algorithm}-{side}{suffix}" for side in ("qgis", "cli"))
        results = process("run", f"uavphen:{algorithm}", OUTPUT=ours.name, **parameters)["results"]
        done = run(*command.split(), "-o", theirs, cwd=visit)
        assert done.returncode == 0, done.stderr
        return results, ours, theirs

    return both


def assert_same_layers(ours, theirs, *layers):
    for layer in layers:
        first, second = (gpd.read_file(path, layer=layer) for path in (ours, theirs))
        assert len(first)
        pd.testing.assert_frame_equal(
            first.to_wkt(rounding_precision=3), second.to_wkt(rounding_precision=3), atol=0.02
        )


@pytest.fixture(scope="module")
def counted(both):
    command = "count flight/flight.psx --model cotton-bolls --dsm flight/dsm.tif --plots flight/plots.geojson --cell 2"
    return both(
        "count",
        ".gpkg",
        command,
        SOURCE="flight/flight.psx",
        DSM="flight/dsm.tif",
        PLOTS="flight/plots.geojson",
        CELL=2,
    )


def test_every_algorithm_has_help(process):
    algorithms = process("list")["providers"]["uavphen"]["algorithms"]
    assert len(algorithms) == 12
    assert all(len(details["short_description"]) > 40 for details in algorithms.values())


def test_count(counted):
    results, ours, theirs = counted
    assert_same_layers(ours, theirs, "organs", "cells", "plots")
    assert results["COUNT"] == uavphen.open_result(theirs).count
    assert results["ORGANS_LAYER"] == f"{ours}|layername=organs"


def test_a_result_is_not_replaced_unasked(process, counted):
    assert "exists already" in process("run", "uavphen:count", succeeds=False, SOURCE="flight", OUTPUT=counted[1])


def test_count_on_an_orthomosaic(both, visit):
    place = {"crs": "EPSG:32614", "transform": Affine(0.002, 0, 500_000, 0, -0.002, 3_720_000)}
    with rasterio.open(visit / "mosaic.tif", "w", width=1280, height=960, count=3, dtype="uint8", **place) as mosaic:
        mosaic.write(reshape_as_raster(Image.open(visit / "flight" / "images" / "SIM_0025.JPG")))
    _, ours, theirs = both("countorthomosaic", ".gpkg", "count mosaic.tif --model cotton-bolls", SOURCE="mosaic.tif")
    assert_same_layers(ours, theirs, "organs", "cells")


def test_density(both, counted):
    _, ours, theirs = both(
        "density", ".gpkg", "density count-qgis.gpkg --cell 0.5", RESULT=counted[0]["CELLS_LAYER"], CELL=0.5
    )
    assert_same_layers(ours, theirs, "cells", "plots")


def test_plots(both):
    command = "plots flight/field.geojson --ranges 2 --rows 3 --row-alley 0.2 --serpentine"
    _, ours, theirs = both(
        "plots", ".gpkg", command, CORNERS="flight/field.geojson", RANGES=2, ROWS=3, ROW_ALLEY=0.2, SERPENTINE="true"
    )
    assert_same_layers(ours, theirs, "plots")


def test_plots_on_their_raw_frames(both):
    command = "to-frames flight/flight.psx flight/plots.geojson"
    _, ours, theirs = both("toframes", ".csv", command, SOURCE="flight/flight.psx", PLACES="flight/plots.geojson")
    pd.testing.assert_frame_equal(pd.read_csv(ours), pd.read_csv(theirs))
    assert len(list(ours.with_suffix(".crops").iterdir())) == 4


def test_compare(both, counted, visit):
    truth = pd.read_csv(visit / "flight" / "truth.csv")
    gpd.GeoSeries.from_xy(truth.x, truth.y, crs=32614).to_file(visit / "truth.gpkg")
    results, ours, theirs = both("compare", ".gpkg", "compare count-qgis.gpkg truth.gpkg", A=counted[1], B="truth.gpkg")
    assert_same_layers(ours, theirs, "points", "cells")
    assert results["F1"] > 0.99


def test_report(both, counted):
    _, ours, theirs = both("report", ".html", "report count-qgis.gpkg", RESULT=counted[1])
    assert ours.read_text(encoding="utf-8").split("<img")[0] == theirs.read_text(encoding="utf-8").split("<img")[0]


def test_quadrat(both, visit):
    draw_quadrat(visit / "photos" / "a.jpg")
    command = "quadrat photos --side 0.4 --grains-per-ear 40 --thousand-grain-weight 45"
    parameters = {"PHOTOS": "photos", "SIDE": 0.4, "GRAINS_PER_EAR": 40, "THOUSAND_GRAIN_WEIGHT": 45}
    results, ours, theirs = both("quadrat", ".csv", command, **parameters)
    columns = ["image", "count", "density", "yield_t_ha"]
    pd.testing.assert_frame_equal(pd.read_csv(ours)[columns], pd.read_csv(theirs)[columns])
    assert results["COUNTED"] == 1


def test_yield(both, counted):
    command = "yield count-qgis.gpkg --grains-per-ear 40 --thousand-grain-weight 45"
    _, ours, theirs = both("yield", ".gpkg", command, RESULT=counted[1], GRAINS_PER_EAR=40, THOUSAND_GRAIN_WEIGHT=45)
    assert_same_layers(ours, theirs, "cells", "plots")


def test_rows_on_a_map(both, visit):
    field = sow(np.random.default_rng(0), 8, 20, gaps=1)
    gpd.GeoSeries.from_xy(*(field.xy + 500_000).T, crs=32614).to_file(visit / "plants.gpkg")
    results, ours, theirs = both(
        "rows", ".gpkg", "rows plants.gpkg --seeding-rate 75000", SOURCE="plants.gpkg", SEEDING_RATE=75_000
    )
    assert_same_layers(ours, theirs, "rows", "gaps", "cells")
    assert results["ROWS"] == 8


def test_rows_in_images(both, visit):
    draw_maize(visit / "camera" / "a.jpg")
    results, ours, theirs = both("rowsinimages", "", "rows camera", SOURCE="camera")
    assert (ours / "guidance.csv").read_text() == (theirs / "guidance.csv").read_text()
    assert results["ROWS"] == 4


def test_training_needs_an_engine_with_pytorch(process, visit, new_user, monkeypatch):
    parameters = {"DATA": draw_flowers(visit / "flowers", 5, 128), "MINUTES": 0.02, "OUTPUT": "flowers.onnx"}
    assert "needs PyTorch" in process("run", "uavphen:train", succeeds=False, **parameters)
    monkeypatch.setitem(new_user, "UAVPHEN_PROGRAM", shutil.which("uavphen"))
    results = process("run", "uavphen:train", **parameters)["results"]
    assert results["CONFIDENCE"] == uavphen.models(visit / "flowers.onnx")[0]["confidence"]
