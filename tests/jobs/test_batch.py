import os
import shutil

import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from made_up import MIDDLE, MadeUp, square, text
from PIL import ExifTags, Image

import uavphen
from uavphen import InputError
from uavphen.jobs.flight_list import read_flight_list

PLOTS = [square(0.85, east, north) for east in (-3, -1, 1, 3) for north in (-3, -1, 1, 3)]


def trial(folder, seed, density=25, off=(0, 0), in_plots=True):
    """`off` is the error of the flight's georeferencing."""
    flight = MadeUp(folder, density, seed)
    if in_plots:
        keep = shapely.contains_xy(shapely.union_all(PLOTS).buffer(-0.01), *flight.organs[:, :2].T)
        flight.organs, flight.classes = flight.organs[keep], flight.classes[keep]
    flight.chunk.find("transform/translation").text = text(flight.origin + flight.axes @ [*off, 0])
    return flight.save()


def true_counts(flight):
    return [int(shapely.contains_xy(plot, *flight.organs[:, :2].T).sum()) for plot in PLOTS]


def test_a_season_with_one_bad_flight(tmp_path, run):
    flights = [trial(tmp_path / name, seed, 10 + 5 * seed) for seed, name in enumerate(("june", "july", "august"))]
    flights[0].write_layer("plots.gpkg", PLOTS, Plot=range(101, 117), Date=["sown"] * 16)
    flights[1].project.write_text("<doc")
    rows = [f"{one.folder.name}/flight.psx;2026-0{6 + n}-15;{one.folder.name}/boxes" for n, one in enumerate(flights)]
    (tmp_path / "list.csv").write_text("\n".join(["Source;Date;Detections", *rows]))
    command = "batch", "list.csv", "-o", "out", "--plots", "june/plots.gpkg", "--cell", "1"
    first = run(*command, cwd=tmp_path)
    assert (first.returncode, "2 counted, 1 failed" in first.stdout, "july: " in first.stderr) == (1, True, True)
    assert "shifted" not in first.stderr

    flights[1].save()
    uavphen.edit(tmp_path / "out" / "june.gpkg", delete=[1])
    second = run(*command, cwd=tmp_path)
    assert (second.returncode, "2 skipped, 1 counted" in second.stdout) == (0, True)
    table = pd.read_csv(tmp_path / "out" / "season.csv")
    assert list(table.columns[:8]) == ["flight", "date", "plot", "plot_Date", "class", "count", "covered_m2", "density"]
    assert table["plot"].tolist() == list(range(101, 117)) * 3
    assert (table["count"] + table["edits"]).tolist() == [count for one in flights for count in true_counts(one)]
    assert (table["edits"].sum(), table["date"].iloc[-1]) == (1, "2026-08-15")
    assert (tmp_path / "out" / "season.html").read_text(encoding="utf-8").count("<polyline") == 16
    assert "other inputs or settings" in run(*command, "--views", "2", cwd=tmp_path).stderr


def test_a_toml_list_gives_rasters_on_one_extent_and_scale(tmp_path):
    for name, area in (("a", square(2, -1)), ("b", square(2, 1, 1))):
        trial(tmp_path / name, 0, in_plots=False).write_layer("own.gpkg", [area])
    (tmp_path / "season.toml").write_text(
        '[defaults]\ndetections = "{folder}/boxes"\nboundary = "{folder}/own.gpkg"\ncell = 1\n'
        '[[flight]]\nsource = "a"\ndate = 2026-06-01\n[[flight]]\nsource = "b/flight.psx"\nname = "../b"\n'
    )
    season = uavphen.batch(tmp_path / "season.toml", tmp_path / "out")
    assert season.flights[["flight", "status", "notes"]].to_numpy().tolist() == [
        ["a", "counted", ""],
        ["_b", "counted", ""],
    ]
    for name, count in zip(season.table.flight, season.table["count"], strict=True):
        with rasterio.open(tmp_path / "out" / "rasters" / f"{name}.tif") as raster:
            assert np.subtract(raster.bounds, np.tile(MIDDLE[:2], 2)).tolist() == [-3, -2, 3, 3]
            assert np.nansum(raster.read(1)) == pytest.approx(count)
    assert len({style.read_bytes() for style in (tmp_path / "out" / "rasters").glob("*.qml")}) == 1


@pytest.mark.parametrize("off", [(0.22, 0), (-0.6, 0.4)])
def test_a_flight_shifted_against_the_plots_is_noticed_and_moved(tmp_path, off):
    flight = trial(tmp_path / "a", 1, 40, off)
    options = {"detections": flight.boxes, "plots": flight.write_layer("plots.gpkg", PLOTS)}
    assert "shifted against the plots" in uavphen.batch(flight.project, tmp_path / "out", **options).flights.notes[0]
    moved = uavphen.batch(flight.project, tmp_path / "out", shift=True, **options)
    shift = uavphen.open_result(tmp_path / "out" / "flight.gpkg").census.provenance["settings"]["shift"]
    assert shift == pytest.approx(np.negative(off), abs=0.041)
    assert moved.table["count"].tolist() == pytest.approx(true_counts(flight), abs=4)
    again = uavphen.batch(flight.project, tmp_path / "out", shift=True, **options).flights
    assert (again.status[0], "lies shifted" in again.notes[0]) == ("skipped", False)


def test_a_flight_shifted_against_the_others_is_noticed(tmp_path):
    for name, off in (("a", (0, 0)), ("b", (0.8, -0.4)), ("c", (0.02, 0))):
        field = trial(tmp_path / name, 5, 10, off, in_plots=False).field
    trial(tmp_path / "d", 6, 10, in_plots=False)  # other organs altogether, so nothing can be said
    season = uavphen.batch(
        str(tmp_path / "*" / "flight.psx"), tmp_path / "out", detections="{folder}/boxes", boundary=field
    )
    shifted = "It lies shifted against the other flights. --shift moves it by -0.80 m east and +0.40 m north."
    assert season.flights.notes.tolist() == ["", shifted, "", ""]


def test_rows_with_bare_margins_are_no_shift(tmp_path):
    flight = trial(tmp_path / "a", 2, 150)
    in_rows = np.abs(np.abs((flight.organs[:, 0] - MIDDLE[0]) % 2 - 1) - 0.38) < 0.1
    flight.organs, flight.classes = flight.organs[in_rows], flight.classes[in_rows]
    options = {"detections": flight.save().boxes, "plots": flight.write_layer("plots.gpkg", PLOTS)}
    assert uavphen.batch(flight.project, tmp_path / "out", **options).flights.notes[0] == ""


def test_corrections_move_with_a_shift(made_up):
    before = made_up.count(boundary=None)
    uavphen.edit(before.path, delete=[200])
    after = made_up.count(boundary=None, shift=(0.5, -0.25))
    (deleted,) = after.census.deleted.get_coordinates().to_numpy()
    assert deleted - before.organs.get_coordinates().to_numpy()[199] == pytest.approx([0.5, -0.25], abs=0.002)


def test_the_date_comes_from_the_frames(sample, tmp_path):
    flight, exif = shutil.copytree(sample, tmp_path / "flight"), Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2026:09:30 11:02:00"
    Image.open(sample / "images" / "SIM_0001.JPG").save(flight / "images" / "SIM_0001.JPG", exif=exif)
    (row,) = uavphen.batch(flight, tmp_path / "out", model="cotton-bolls").table.itertuples()
    assert (row.date, len(row.model_sha256)) == ("2026-09-30", 64)


@pytest.mark.parametrize("changed", ["flight.psx", "dsm.tif", "boxes/DJI_0020.txt"])
def test_a_flight_is_not_skipped_once_a_file_in_its_folder_has_changed(made_up, tmp_path, changed):
    def status():
        season = uavphen.batch(made_up.folder, tmp_path / "out", detections=made_up.boxes, overwrite=True)
        return season.flights["status"].item()

    assert [status(), status()] == ["counted", "skipped"]
    os.utime(made_up.folder / changed, (1e9, 1e9))
    assert status() == "counted"


def test_an_ambiguous_date_is_refused(tmp_path):
    (tmp_path / "list.csv").write_text("source,date\na.psx,01/02/2026\n")
    with pytest.raises(InputError, match=r"01/02/2026 of a.* is ambiguous"):
        uavphen.batch(tmp_path / "list.csv", tmp_path / "out")


def test_a_list_may_have_remarks_but_no_misspelt_option(made_up, tmp_path):
    name = "Me\u0301xico"
    lines = "name,source,detections,Remarks\n", f"{name},{made_up.project},{made_up.boxes},windy\n"
    (tmp_path / "list.csv").write_text("".join(lines), encoding="utf-8")
    season = uavphen.batch([tmp_path / "list.csv"], tmp_path / "out")
    assert season.flights[["flight", "status"]].to_numpy().tolist() == [["México", "counted"]]
    (tmp_path / "list.csv").write_text("".join(lines).replace("Remarks", "confidense"), encoding="utf-8")
    with pytest.raises(InputError, match="Name it confidence"):
        uavphen.batch([tmp_path / "list.csv"], tmp_path / "out")


@pytest.mark.parametrize("name", ["whole_frame", "trust_surface", "overwrite", "cell", "views", "confidence"])
def test_a_flag_or_number_in_quotes_is_refused(tmp_path, name):
    with pytest.raises(uavphen.InputError, match=f"{name} is the text 0, but must be .* without quotes"):
        uavphen.count("a.psx", tmp_path / "a.gpkg", model="cotton-bolls", **{name: "0"})


def test_a_tables_flags_and_numbers_are_not_taken_as_text(tmp_path):
    (listed := tmp_path / "list.csv").write_text(
        "source;trust_surface;whole-frame;Slice size;overlap\na.psx;FALSE;yes;512;0,2\nb.psx;1;no;;\n"
    )
    assert [entry.options for entry in read_flight_list([listed], {})] == [
        {"trust_surface": False, "whole_frame": True, "slice_size": 512, "overlap": 0.2},
        {"trust_surface": True, "whole_frame": False},
    ]
    listed.write_text("source,trust_surface\na.psx,maybe\n")
    with pytest.raises(uavphen.InputError, match="line 2: trust_surface is maybe"):
        read_flight_list([listed], {})
