import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from made_up import MIDDLE, UTM, MadeUp
from pyproj import Geod, Transformer

import uavphen
from uavphen import InputError
from uavphen.results.raster import density_bands
from uavphen.results.result import Result


@pytest.fixture(scope="module")
def round_field(tmp_path_factory):
    flight = MadeUp(tmp_path_factory.mktemp("round") / "flight")
    return flight.count(boundary=flight.write_layer("round.gpkg", [shapely.Point(MIDDLE[:2] + 0.3).buffer(4)]))


@given(st.floats(0.1, 30))
def test_cells_and_raster_sum_to_the_organs_for_any_grid(round_field, size):
    result = Result.of(round_field.path, round_field.census, size, None)
    cells, bands = result.cells, density_bands(result)
    assert cells["count"].sum() == result.count
    assert cells["covered_m2"].sum() == pytest.approx(result.covered_m2, abs=0.01)
    assert (cells.bounds / size).to_numpy() == pytest.approx((cells.bounds / size).round().to_numpy(), abs=1e-6)
    in_slivers = cells["count"][cells["density"].isna()].sum()
    assert np.nansum(bands["density"] * bands["covered_share"]) * size**2 == pytest.approx(
        result.count - in_slivers, abs=0.05
    )
    assert (cells["covered_m2"][cells["density"].isna()] < 0.5).all()


def test_too_many_cells_are_refused(made_up):
    with pytest.raises(InputError, match="over the limit"):
        made_up.count(cell=0.01, boundary=made_up.write_layer("wide.gpkg", [shapely.Point(MIDDLE[:2]).buffer(50)]))


CORNERS = MIDDLE[:2] + np.array([[0, 0], [7, 0], [7, 9], [0, 9]])


@pytest.mark.parametrize("crs", [UTM, "EPSG:4326", "EPSG:3857"])
def test_a_trial_is_laid_out_in_true_metres(crs):
    corners = np.column_stack(Transformer.from_crs(UTM, crs, always_xy=True).transform(*CORNERS.T))
    plots = uavphen.plots(
        corners, crs=crs, ranges=2, rows=3, range_alley=1, row_alley=0.5, buffer=0.25, serpentine=True
    )
    assert plots[["plot", "range", "row"]].to_numpy().tolist() == [
        [1, 1, 1],
        [2, 1, 2],
        [3, 1, 3],
        [4, 2, 3],
        [5, 2, 2],
        [6, 2, 1],
    ]
    assert plots.bounds.iloc[3].to_numpy() - np.tile(MIDDLE[:2], 2) == pytest.approx([5.25, 5.25, 6.75, 8.75], abs=1e-4)
    assert abs(Geod(ellps="WGS84").geometry_area_perimeter(plots.to_crs(4326).geometry[0])[0]) == pytest.approx(
        5.25, rel=2e-3
    )


def test_a_field_book_joins_from_csv_or_xlsx(tmp_path):
    (tmp_path / "book.csv").write_text(
        "\ufeffTrial 2026;;\n\nPLOT;Entry;N rate;Row\n2;007;1,5;x\n1;12;0,25;y\n;;;\n", "utf-8"
    )
    book = pd.DataFrame({"Plot": [2, 1], "Entry": ["007", "12"], "N rate": [1.5, 0.25], "Row": ["x", "y"]})
    book.to_excel(tmp_path / "book.xlsx", index=False, startrow=2)
    for name in ("book.csv", "book.xlsx"):
        plots = uavphen.plots(CORNERS, tmp_path / f"{name}.gpkg", crs=UTM, ranges=1, rows=3, field_book=tmp_path / name)
        assert plots[["Entry", "N rate", "book_Row"]][:2].to_numpy().tolist() == [["12", 0.25, "y"], ["007", 1.5, "x"]]
        assert pd.isna(plots.Entry[2])
    with pytest.raises(InputError, match="plots that the layout lacks: 2"):
        uavphen.plots(CORNERS, crs=UTM, ranges=1, rows=1, field_book=tmp_path / "book.csv")


def test_crossed_corners_are_refused():
    with pytest.raises(InputError, match="in order around the trial"):
        uavphen.plots(CORNERS[[0, 1, 3, 2]], crs=UTM, ranges=1, rows=1)


def test_compare_counts_omissions_and_errors(made_up):
    result, placed = made_up.count(views=4), made_up.folder / "placed.csv"
    extra = MIDDLE + np.array([[0.011, 0.5, 0], [2.5, -1, 0]])
    pd.DataFrame(np.vstack([made_up.truth[5:], extra]), columns=list("XYZ")).to_csv(placed, index=False)
    comparison = uavphen.compare(result.path, placed, made_up.folder / "c.gpkg", radius=0.01)
    expected = {"count_a": result.count, "errors": 5, "omissions": 2, "matched": result.count - 5}
    assert {name: comparison.summary[name] for name in expected} == expected
    assert pd.read_csv(made_up.folder / "c.csv")[list(expected)].sum().to_dict() == expected
