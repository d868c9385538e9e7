"""Counts on real pixels, with the real detector, when the frames are not as they should be."""

import shutil

import geopandas as gpd
import numpy as np
import pytest
import rasterio
from PIL import Image

import uavphen
from uavphen import InputError
from uavphen.jobs import executors


@pytest.fixture
def flight(sample, tmp_path):
    return shutil.copytree(sample, tmp_path / "moved to été")


def count(flight, **options):
    defaults = {"model": "cotton-bolls", "boundary": flight / "field.geojson", "overwrite": True}
    return uavphen.count(flight, flight / "out.gpkg", **defaults | options)


def f1(result, flight):
    return uavphen.compare(result, flight / "truth.csv", radius=0.03).summary["f1"]


def test_missing_and_damaged_frames_give_their_ground_to_neighbours(flight):
    used = count(flight).census.frames["frame"]
    gone, cut, empty = (flight / "images" / f"{name}.JPG" for name in used[[1, 5, 7]])
    gone.unlink()
    cut.write_bytes(cut.read_bytes()[:50_000])
    empty.write_bytes(b"")
    result = count(flight)
    assert result.covered_m2 == pytest.approx(24)
    assert f1(result, flight) > 0.99
    assert gone.stem in result.notes[0]
    assert f"2 frames are damaged: {cut.stem}, {empty.stem}" in uavphen.open_result(result.path).notes[1]


def test_frames_that_are_all_missing_or_all_damaged(flight):
    for photo in (flight / "images").iterdir():
        photo.write_bytes(photo.read_bytes()[:5000])
    with pytest.raises(InputError, match=r"SIM_\d+\.JPG cannot be read"):
        count(flight)
    shutil.rmtree(flight / "images")
    with pytest.raises(InputError, match=r"None of the frames.*--images"):
        count(flight)


def test_reduced_copies_are_refused_unless_asked_for(flight):
    for photo in (flight / "images").iterdir():
        Image.open(photo).resize((640, 480), Image.Resampling.LANCZOS).save(photo, quality=95)
    with pytest.raises(InputError, match=r"is 640 x 480 pixels, but its camera was calibrated at 1280 x 960"):
        count(flight)
    assert f1(count(flight, resized_frames=True, scale=2), flight) > 0.98


def test_lowering_the_dsm_or_leaving_it_out_keeps_the_count(flight):
    before = count(flight).count
    with rasterio.open(flight / "dsm.tif", "r+") as dsm:
        dsm.write(dsm.read() - 0.3)
    for options in ({}, {"altitude": 5.1}):
        (flight / "out.work.sqlite").unlink()
        assert count(flight, **options).count == pytest.approx(before, rel=0.007)


def test_a_cancelled_run_continues_and_only_new_settings_detect_again(flight, monkeypatch):
    whole = count(flight).organs
    (flight / "out.work.sqlite").unlink()

    def cancel_halfway(stage, done, total):
        if stage == "Detecting" and done >= 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        count(flight, progress=cancel_halfway)
    looked, look_at = [], executors.look_at
    monkeypatch.setattr(executors, "look_at", lambda *arguments: looked.append(1) or look_at(*arguments))
    resumed = count(flight)
    assert resumed.organs.equals(whole)
    assert len(looked) == len(resumed.census.frames) - 5
    looked.clear()
    count(flight, cell=0.5, plots=flight / "plots.geojson", views=1)
    assert not looked
    count(flight, confidence=0.6)
    assert len(looked) == len(resumed.census.frames)


def test_redrawn_plots_detect_nothing_again_and_are_wholly_counted(flight, monkeypatch):
    plots = gpd.read_file(flight / "plots.geojson")
    plots = plots.to_crs(plots.estimate_utm_crs())[:2]
    count(flight, boundary=None, plots=plots)
    looked, look_at = [], executors.look_at
    monkeypatch.setattr(executors, "look_at", lambda *arguments: looked.append(1) or look_at(*arguments))
    moved = plots.set_geometry(plots.translate(0.3, -0.25))
    reused = count(flight, boundary=None, plots=moved).plots
    assert not looked
    assert reused["covered_m2"].to_numpy() == pytest.approx(moved.area, rel=1e-3)
    everything = count(flight, boundary=None, plots=flight / "plots.geojson").plots
    assert looked
    assert everything["covered_m2"].to_numpy() == pytest.approx(everything.area, rel=1e-3)
    (flight / "out.work.sqlite").unlink()
    assert count(flight, boundary=None, plots=moved).plots["count"].to_numpy() == pytest.approx(reused["count"], abs=1)


def test_the_number_of_workers_changes_nothing(flight, monkeypatch):
    several = count(flight).organs
    (flight / "out.work.sqlite").unlink()
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0}, raising=False)
    monkeypatch.setattr("os.cpu_count", lambda: 1)
    assert count(flight).organs.equals(several)


def test_plots_go_to_their_best_frames_as_outlines_and_crops(flight):
    plots = uavphen.plots(
        [(500_001, 3_720_001), (500_003, 3_720_001), (500_003, 3_720_002), (500_001, 3_720_002)],
        crs=32614,
        ranges=1,
        rows=2,
    )
    table = uavphen.to_frames(flight, plots.assign(name=["../a", "b"]).drop(columns="plot"), flight / "o.csv", best=2)
    assert table.groupby("id").frame.nunique().to_dict() == {"../a": 2, "b": 2}
    crops = sorted((flight / "o.crops").iterdir())
    assert [crop.name[:5] for crop in crops] == ["___a_", "___a_", "b_SIM", "b_SIM"]
    assert np.array(Image.open(crops[0]).size) == pytest.approx(2000 / 4.6, rel=0.04)


def test_a_plot_larger_than_any_frame_is_shown_in_part(flight):
    table = uavphen.to_frames(flight, flight / "plots.geojson", flight / "o.csv")
    assert table.groupby("id").whole.any().to_dict() == dict.fromkeys([1, 2, 3, 4], False)
    assert [Image.open(crop).height for crop in (flight / "o.crops").iterdir()] == [960] * 4
