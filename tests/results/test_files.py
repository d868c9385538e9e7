import re
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
from made_up import UTM, MadeUp, square

import uavphen
from uavphen import InputError, OutputError


def snapshot(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_files_agree_with_each_other(made_up):
    result = made_up.count(cell=2, dsm=made_up.write_dsm("EPSG:4326"))
    layers = {name: gpd.read_file(result.path, layer=name) for name in gpd.list_layers(result.path).name}
    assert {"organs", "cells", "sightings", "edits", "frames", "provenance", "layer_styles"} <= layers.keys()
    assert layers["organs"].crs == UTM
    assert layers["organs"].has_z.all()
    assert layers["frames"].area.sum() == pytest.approx(64)
    assert len(layers["organs"]) == layers["cells"]["count"].sum() == len(made_up.truth)
    assert pd.read_csv(result.path.with_suffix(".csv"))["count"].sum() == result.count
    with rasterio.open(result.path.with_suffix(".density.tif")) as raster:
        assert raster.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert raster.descriptions == ("density", "density_0", "covered_share")
        assert np.isnan(raster.nodata)
        at_cells = np.array(list(raster.sample(layers["cells"].centroid.get_coordinates().to_numpy())))
    assert at_cells[:, 0] == pytest.approx(layers["cells"]["density"].to_numpy())
    page = result.path.with_suffix(".html").read_text(encoding="utf-8")
    assert set(re.findall(r'(?:src|href)="(\w+):', page)) == {"data"}


def test_density_gives_what_a_count_at_that_size_gives(made_up):
    plots = made_up.write_layer("plots.gpkg", [square(2, 1), square(1, -3)], Count=["a", "b"])
    direct = made_up.count(cell=1, plots=plots)
    again = uavphen.density(made_up.count(cell=5, plots=plots).path, cell=1)
    assert again.path.name == "result_1m.gpkg"
    for layer in ("cells", "plots"):
        pd.testing.assert_frame_equal(getattr(again, layer), getattr(direct, layer))
    assert uavphen.density(again.path, plots=made_up.field).plots["count"].tolist() == [direct.count]


def test_nothing_is_replaced_unasked_or_while_it_is_open(made_up):
    path = made_up.count().path
    before = snapshot(path.parent)
    with pytest.raises(OutputError, match="--overwrite"):
        made_up.count(overwrite=False, cell=1)
    assert snapshot(path.parent) == before
    with pytest.raises(OutputError, match="one of the inputs"):
        uavphen.count(made_up.project, made_up.field, detections=made_up.boxes, boundary=made_up.field, overwrite=True)
    with closing(sqlite3.connect(path)) as as_qgis_does:
        as_qgis_does.executescript("PRAGMA journal_mode = WAL; SELECT * FROM cells")
        with pytest.raises(OutputError, match="open in QGIS"):
            made_up.count()


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files as POSIX does")
@pytest.mark.parametrize("limit", [20_000, 130_000, 250_000])
def test_a_full_disk_gets_one_message_and_leaves_the_old_result(made_up, run, limit):
    import resource

    path = made_up.count().path
    before = snapshot(path.parent)
    arguments = "count", made_up.project, "--detections", made_up.boxes, "-o", path, "--overwrite"
    failed = run(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert failed.returncode == 1
    assert re.fullmatch(r"Error: Cannot write \S+result\.gpkg: .*disk is not full.*\n", failed.stderr)
    assert snapshot(path.parent) == before


def test_old_and_new_files_never_mix(made_up, monkeypatch):
    path = made_up.count().path
    before, replace = snapshot(path.parent), Path.replace

    def locked(source, target):
        if source == path.with_suffix(".csv"):
            raise PermissionError(13, "The file is open in Excel")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", locked)
    with pytest.raises(OutputError, match="open in Excel"):
        made_up.count(cell=1)
    assert snapshot(path.parent) == before


def test_a_newer_format_or_another_file_is_refused(made_up):
    path = made_up.count().path
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE provenance SET value = '99' WHERE key = 'format_version'")
    with pytest.raises(InputError, match="newer uavphen"):
        uavphen.open_result(path)
    with pytest.raises(InputError, match="not a result"):
        uavphen.open_result(made_up.field)


@pytest.mark.parametrize("name", ["50% #1 a&b 'é' [x] {y}", "v1.zip"])
def test_any_name_for_a_folder(tmp_path, name):
    flight = MadeUp(tmp_path / "plain")
    folder = flight.folder.rename(tmp_path / name)
    options = {"detections": folder / "boxes", "plots": folder / "field.gpkg"}
    result = uavphen.count(folder, folder / f"{name}.gpkg", **options)
    assert uavphen.edit(result.path, delete=[1]).plots["count"].tolist() == [len(flight.truth) - 1]


@pytest.mark.skipif(sys.platform == "win32", reason="there such names work")
@pytest.mark.parametrize("name", ["wow!/a.gpkg", "a;b.gpkg"])
def test_a_name_that_gdal_would_take_for_another_is_refused(made_up, name):
    with pytest.raises(InputError, match="cannot take the ! or ;"):
        uavphen.count(made_up.project, made_up.folder / name, detections=made_up.boxes)
