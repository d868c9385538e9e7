import functools
import operator

import cv2
import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rows as benchmark
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree
from sown import sow

import uavphen
from uavphen import InputError
from uavphen.sample.pictures import draw_maize
from uavphen.traits.rows.clusterers import Clusterer
from uavphen.traits.rows.converging import rows_in_image

ORIGIN = np.array([500_000, 4_600_000])


def layer(field):
    return gpd.GeoDataFrame(geometry=shapely.points(field.xy + ORIGIN), crs=32615)


@settings(max_examples=6)
@given(st.integers(0, 1000), st.floats(0, 180))
def test_forty_curved_rows_with_skips_and_weeds(seed, heading):
    field = sow(np.random.default_rng(seed), bend=3, heading=heading, gaps=1.5)
    stand = uavphen.rows(layer(field))
    assert len(stand.rows) == 40
    assert stand.rows["count"].sum() == pytest.approx((field.row >= 0).sum(), rel=0.015)
    found = shapely.get_coordinates(stand.gaps.centroid) - ORIGIN
    assert (KDTree(found).query(field.gaps[:, :2])[0] < 0.3).mean() > 0.8
    distance, nearest = KDTree(field.gaps[:, :2]).query(found)
    assert (distance > field.gaps[nearest, 2] / 2).sum() <= 2


def test_a_headland_and_a_block_at_an_angle():
    rng = np.random.default_rng(1)
    blocks = sow(rng, 30, 30) + sow(rng, 8, 22, heading=90, at=(36, 0)) + sow(rng, 20, 20, heading=35, at=(48, 0))
    assert len(uavphen.rows(layer(blocks)).rows) == 58


def test_the_figures_of_rows_worked_by_hand():
    along = np.sort(np.append(np.delete(np.arange(51) * 0.2, [5, *range(20, 29)]), 8.03))
    xy = np.vstack(
        [np.column_stack([np.arange(51) * 0.2, np.full(51, y)]) for y in (0, 1.5)] + [np.c_[along, along * 0 + 0.75]]
    )
    stand = uavphen.rows(
        gpd.GeoDataFrame(geometry=shapely.points(xy + ORIGIN), crs=32615), cell=100, seeding_rate=66_667
    )
    row = stand.rows.loc[stand.rows["count"].idxmin()]
    assert row[["count", "length_m", "doubles", "skips", "missing"]].tolist() == [42, 10, 1, 2, 10]
    assert row["spacing_cv"] == pytest.approx(np.diff(along).std(ddof=1) / np.diff(along).mean(), abs=1e-3)
    assert stand.gaps[["row", "length_m", "missing"]].to_numpy().tolist() == [[row["row"], 2, 9]]
    assert stand.cells["count"].sum() / stand.cells["covered_m2"].sum() == pytest.approx(144 / (10.2 * 2.25), rel=0.01)


@pytest.fixture(scope="module")
def trial():
    """Three ranges of three plots of four rows. One outer row has failed."""
    rng = np.random.default_rng(2)
    field = functools.reduce(operator.add, [sow(rng, 12, 5, at=(6 * n, 0), weeds=0) for n in range(3)])
    field.xy, field.row = field.xy[field.row != 4], field.row[field.row != 4]
    starts = np.array([(6 * n - 0.1, 3.04 * k - 0.3) for n in range(3) for k in range(3)]) + ORIGIN
    plots = gpd.GeoDataFrame(
        {"plot": list("ABCDEFGHI")}, geometry=shapely.box(*starts.T, *(starts + np.array([5.2, 3.04])).T), crs=32615
    )
    return field, plots


def test_rows_end_at_alleys_and_are_counted_by_plot(trial, tmp_path, run):
    field, plots = trial
    assert (len((alone := uavphen.rows(layer(field))).rows), len(alone.gaps)) == (35, 0)
    layer(field).to_crs(4326).to_file(tmp_path / "plants.geojson")
    plots.to_file(tmp_path / "plots.gpkg")
    done = run(
        "rows", "plants.geojson", "--plots", "plots.gpkg", "--seeding-rate", 73_000, "-o", "out.gpkg", cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
    table = pd.read_csv(tmp_path / "out.csv")
    assert table["count"].tolist() == np.bincount(field.row // 4).tolist()
    assert table["emergence"].to_numpy() == pytest.approx(table["count"] / (5.2 * 3.04) / 7.3, abs=1e-3)
    lines = gpd.read_file(tmp_path / "out.gpkg", layer="rows")
    assert sorted(lines["row_in_plot"][lines["plot"] == "E"]) == [1, 2, 3, 4]


def test_centre_rows_are_those_in_the_middle_even_if_an_outer_one_failed(trial):
    field, plots = trial
    counted = uavphen.rows(layer(field), plots=plots, centre_rows=2).plots
    assert counted["count"].tolist() == np.bincount(field.row[np.isin(field.row % 4, [1, 2])] // 4).tolist()
    assert counted["area_m2"].to_numpy() == pytest.approx(5.2 * 1.52, rel=0.02)


def test_ground_that_was_not_looked_at_has_no_gaps():
    field = sow(np.random.default_rng(3), 10, 20, weeds=0)
    hole = shapely.box(*ORIGIN + np.array([8, 2.7]), *ORIGIN + np.array([11, 4.2]))
    boundary = gpd.GeoSeries([layer(field).union_all().envelope.buffer(0.4) - hole], crs=32615)
    assert len(uavphen.rows(layer(field)[~layer(field).within(hole)]).gaps) == 2
    assert len(uavphen.rows(layer(field), boundary=boundary).gaps) == 0


def test_scattered_points_are_refused(made_up):
    with pytest.raises(InputError, match="do not stand in rows"):
        uavphen.rows(made_up.count().path)


@given(st.integers(0, 10**6), st.floats(-30, 30), st.floats(0, 0.4), st.integers(2, 7))
def test_converging_rows_are_told_apart(seed, heading, convergence, count):
    rng = np.random.default_rng(seed)
    row, ahead = (
        np.repeat(np.arange(count), 18),
        np.tile(np.linspace(-300, 300, 18), count) + rng.normal(0, 5, 18 * count),
    )
    across = (row - count / 2) * 90 * (1 - convergence * ahead / 300) + rng.normal(0, 2, len(row))
    places = (across - 1j * ahead) * np.exp(1j * np.radians(heading))
    assert (rows_in_image(np.column_stack([places.real, places.imag]), 14, Clusterer.PEAKS).row == row).all()


@pytest.mark.parametrize("clusterer", Clusterer)
def test_upright_rows_give_their_guidance_line(clusterer):
    centres = np.array([(x, y) for x in (100, 250, 400, 550) for y in range(20, 480, 30)], float)
    centres[:, 0] += np.random.default_rng(0).normal(0, 0.5, len(centres))
    bottom, top, apart = rows_in_image(centres, 15, clusterer).guidance((640, 480))
    assert (bottom.real, top.real, apart) == pytest.approx((325, 325, 150), abs=1)


def test_a_video_and_its_frames_give_the_same_lines(tmp_path, run):
    film = cv2.VideoWriter(str(tmp_path / "drive.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (640, 480))
    for number in range(3):
        draw_maize(path := tmp_path / "frames" / f"{number}.jpg", seed=number)
        film.write(cv2.imread(str(path)))
    film.release()
    (tmp_path / "frames" / "broken.jpg").write_bytes(b"\xff\xd8")
    stills = uavphen.rows(tmp_path / "frames", row_spacing=0.76).guidance
    assert stills["problem"].notna().tolist() == [False, False, False, True]
    assert run("rows", tmp_path / "drive.avi", "-o", tmp_path / "out").returncode == 0
    moving = pd.read_csv(tmp_path / "out" / "guidance.csv")
    assert moving["rows"].tolist() == [4, 4, 4]
    assert moving["offset_px"].to_numpy() == pytest.approx(stills["offset_px"][:3], abs=2)
    assert cv2.VideoCapture(str(tmp_path / "out" / "overlay.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == 3


def test_real_rows_are_right_from_any_angle(shared):
    (scores,) = benchmark.scores(shared / "data" / "labels", clusterers=(Clusterer.PEAKS,))
    assert float(scores["Right"].rstrip("%")) >= 98
