import numpy as np
import pytest
import shapely
from made_up import MIDDLE, MadeUp, square

import uavphen
from uavphen import InputError
from uavphen.survey import matching


@pytest.mark.parametrize("views", [1, 2, 3, 4, 6])
def test_any_number_of_views_counts_each_organ_once(made_up, views):
    result = made_up.count(views=views)
    made_up.assert_exact(result)
    assert result.organs.views.min() >= views
    assert result.census.sightings.groupby("organ").size().tolist() == result.organs.views.tolist()
    assert result.census.provenance["height_above_surface_m"] == pytest.approx(0.1, abs=0.01)


def test_an_empty_field_counts_zero_and_not_null(tmp_path):
    result = MadeUp(tmp_path / "empty", density=0).count(views=4)
    assert result.count == 0
    assert (result.cells["count"] == 0).all()
    assert uavphen.density(result.path, cell=2).cells["density"].eq(0).all()


def test_a_missed_organ_is_recovered_and_a_false_box_dropped(made_up):
    (made_up.boxes / "DJI_0023.txt").write_text("0 0.5 0.5 0.01 0.01 0.99\n0 0.45 0.55 0.01 0.01 0.99\n")
    made_up.assert_exact(made_up.count(views=4))


def test_sizes_classes_and_heights_above_the_terrain(made_up):
    made_up.classes = (made_up.organs[:, 0] > MIDDLE[0]).astype(int)
    (made_up.save().boxes / "classes.txt").write_text("flower\nboll\n")
    confused = made_up.boxes / "DJI_0023.txt"
    confused.write_text("".join("1" + line[1:] for line in confused.read_text().splitlines(True)))
    plots = made_up.write_layer("plots.gpkg", [square()])
    (plot,) = made_up.count(plots=plots, dtm=made_up.write_dsm(lift=-0.7, name="ground.tif")).plots.itertuples()
    bolls = (made_up.truth[:, 0] > MIDDLE[0]).sum()
    assert (plot.count_boll, plot.count_flower) == (bolls, len(made_up.truth) - bolls)
    assert (plot.mean_height_m, plot.mean_z) == pytest.approx((0.8, MIDDLE[2] + 0.1), abs=0.005)
    assert (plot.mean_width_m, plot.mean_length_m) == pytest.approx((12 * 5.9 / 1600, 16 * 5.9 / 1600), rel=0.01)
    with pytest.raises(InputError, match=r"ground\.tif.*another vertical datum"):
        made_up.count(dtm=made_up.write_dsm(lift=-45, name="ground.tif"))


@pytest.mark.parametrize("lift", [-47, -2, 3, 30])
def test_a_dsm_at_any_height_is_corrected(made_up, lift):
    result = made_up.count(dsm=made_up.write_dsm(lift=lift))
    made_up.assert_exact(result)
    assert any("vertical datum" in note for note in result.notes) == (lift != -2)


def test_a_dsm_above_the_cameras_is_refused_if_it_cannot_be_corrected(tmp_path):
    flight = MadeUp(tmp_path / "empty", density=0)
    with pytest.raises(InputError, match=r"dsm\.tif lies 24\.0 m above the cameras.*vertical datum"):
        flight.count(dsm=flight.write_dsm(lift=30))


@pytest.mark.parametrize(("east", "message"), [(60, "beside the flight"), (50_000, "no heights under the flight")])
def test_a_dsm_elsewhere_is_refused(made_up, east, message):
    with pytest.raises(InputError, match=rf"dsm\.tif .*{message}"):
        made_up.count(dsm=made_up.write_dsm(east=east))


def test_boxes_of_another_flight_are_refused_unless_the_user_insists(tmp_path):
    flight = MadeUp(tmp_path / "a", density=20)
    for seed, name in enumerate(flight.names):
        boxes = np.random.default_rng(seed).random((800, 2))
        np.savetxt(flight.boxes / f"{name}.txt", boxes, "0 %f %f 0.01 0.01 0.9")
    with pytest.raises(InputError, match="agree at no height"):
        flight.count()
    result = flight.count(trust_surface=True, views=4)
    assert result.density == pytest.approx(800 / (7.5 * 5.625), rel=0.1)  # as one view has it, and not voted away
    assert "counted from one view" in result.notes[0]


def test_frame_order_and_blocks_change_nothing(made_up, monkeypatch):
    def organs():
        return made_up.count(views=4).organs.get_coordinates().sort_values("x").to_numpy()

    before = organs()
    cameras = made_up.chunk.find("cameras")
    cameras[:] = [cameras[index] for index in made_up.rng.permutation(len(cameras))]
    made_up.save_project()
    assert organs() == pytest.approx(before, abs=2e-4)
    monkeypatch.setattr(matching, "_BLOCK_RAYS", 500)
    assert organs() == pytest.approx(before, abs=2e-3)


def test_ground_that_nobody_saw_is_null(made_up):
    result = made_up.count(boundary=made_up.write_layer("wide.gpkg", [square(20)]), cell=2)
    cells = result.cells
    assert cells["count"][~cells.intersects(square(9.5))].isna().all()
    assert cells["count"][cells.within(square(6))].notna().all()
    assert result.count == pytest.approx(
        shapely.contains_xy(result.census.covered, *made_up.organs[:, :2].T).sum(), rel=0.005
    )
    assert "not looked at" in result.notes[0]


def test_without_a_boundary_the_field_is_what_the_flight_covers_well(made_up):
    field = made_up.count(boundary=None).census.field
    assert square(5).within(field)
    assert field.within(square(8))


def test_frames_without_boxes_give_their_ground_to_neighbours(made_up):
    for name in made_up.names[20:24]:
        (made_up.boxes / f"{name}.txt").unlink()
    result = made_up.count()
    made_up.assert_exact(result, within=0.03)
    assert result.notes[0].startswith("4 frames have no file of boxes: DJI_0021")


@pytest.mark.parametrize("options", [{"altitude": 6.0}, {"altitude": 6.0, "views": 4}])
def test_a_level_flight_over_a_hillside_needs_no_dsm(tmp_path, options):
    flight = MadeUp(tmp_path / "hill", density=30)
    flight.organs[:, 2] += 0.35 * (flight.organs[:, 0] - MIDDLE[0])
    result = flight.save().count(**options)
    assert result.covered_m2 == pytest.approx(64)
    assert result.count == pytest.approx(len(flight.truth), rel=0.005)


@pytest.mark.parametrize("frames", [1, 2])
def test_a_flight_of_one_or_two_frames(made_up, frames):
    for name in made_up.names[:22] + made_up.names[22 + frames :]:
        (made_up.boxes / f"{name}.txt").unlink()
    result = made_up.count(views=4, dsm=made_up.write_dsm(lift=0.1))
    assert 25 < result.covered_m2 < 50
    assert result.count == pytest.approx(
        shapely.contains_xy(result.census.covered, *made_up.organs[:, :2].T).sum(), abs=3
    )
