import numpy as np
import pandas as pd
import pytest
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from made_up import MIDDLE, UTM
from scipy.spatial.transform import Rotation

import uavphen
from uavphen import InputError
from uavphen.flight import dsm
from uavphen.flight.cameras import Cameras
from uavphen.flight.sensor import Sensor
from uavphen.flight.surface import Surface


@given(st.integers(0, 10**6), st.booleans())
def test_pixel_to_map_to_pixel_closes_for_any_plausible_lens_and_pose(seed, rolling):
    rng = np.random.default_rng(seed)
    focal, lens = rng.uniform(3200, 9000), rng.uniform(-1, 1, 6) * [0.12, 0.03, 0.02, 0.005, 0.004, 0.004]
    sensor = Sensor("s", 4000, 3000, focal, focal + rng.normal(), *rng.normal([2000, 1500, 0], [60, 60, 1]), *lens)
    turn = Rotation.from_rotvec([np.pi, 0, 0]) * Rotation.from_euler("xyz", rng.uniform(-1, 1, 3) * [0.3, 0.3, 3])
    shutter = rng.normal(0, [0.005] * 3 + [0.03] * 3, (1, 6)) if rolling else None
    cameras = Cameras(
        (sensor,), np.zeros(1, int), np.array([[0, 0, rng.uniform(5, 30)]]), turn.as_matrix()[None], shutter
    )
    surface = Surface(rng.normal(0, 0.4, (300, 300)), Affine(0.5, 0, -75, 0, -0.5, 75))
    pixels = np.vstack([rng.uniform(0, [4000, 3000], (100, 2)), [[0, 0], [4000, 3000]]])
    points = surface.intersect(*cameras.pixel_to_ray(0, pixels))
    assert points[:, 2] == pytest.approx(surface.height(points), abs=1e-5)
    assert cameras.world_to_pixel(0, points) == pytest.approx(pixels, abs=1e-3)


def test_points_behind_the_camera_or_beyond_the_lenss_fold_have_no_pixel():
    sensor = Sensor("s", 4000, 3000, 3000, 3000, 2000, 1500, k1=-0.11, k3=-0.03)
    pixels = sensor.camera_to_pixel(np.array([[0.1, 0, -1], [1.68, 0, 1], [0, 0, 1]]))
    assert np.isnan(pixels[:2]).all()
    assert pixels[2].tolist() == [2000, 1500]


def test_a_ray_stops_at_the_first_thing_in_its_way():
    heights = np.zeros((3, 40))
    heights[:, 10] = 6
    surface = Surface(heights, Affine.identity())
    directions = np.array([[1, 0, -0.2], [1, 0, 0], [1, 0, 0.5], [0, 0, -1], [0, 0, -1]])
    origins = np.array([[0.5, 1.5, 5], [20, 1.5, 5], [20, 1.5, 5], [3, 1.5, -1], [3, 1.5, 9]])
    hits = surface.intersect(origins, directions / np.linalg.norm(directions, axis=1, keepdims=True))
    assert hits[0] == pytest.approx([9.5 + 3.2 / 6.2, 1.5, 6 * 3.2 / 6.2], abs=1e-5)  # the wall, not the ground behind
    assert np.isnan(hits[1:4]).all()  # the horizon, the sky, and from under the ground
    assert hits[4] == pytest.approx([3, 1.5, 0])


def ground_pixels(flight, points):
    u, v = flight.pixels(22, points).T
    return pd.DataFrame({"frame": "DJI_0023", "u": u, "v": v})


@pytest.mark.parametrize("crs", [UTM, "EPSG:4326", "EPSG:3857"])
@pytest.mark.parametrize("cells_in_memory", [dsm.MAX_CELLS, 300])
def test_to_map_with_a_dsm_in_any_crs_and_larger_than_memory(made_up, monkeypatch, crs, cells_in_memory):
    monkeypatch.setattr(dsm, "MAX_CELLS", cells_in_memory)
    points = MIDDLE + np.random.default_rng(0).uniform(-2, 2, (20, 3)) * [1, 1, 0]
    found = uavphen.to_map(made_up.project, ground_pixels(made_up, points), dsm=made_up.write_dsm(crs), crs=UTM)
    assert found[["x", "y", "z"]].to_numpy() == pytest.approx(points, abs=2e-4)


@pytest.mark.parametrize(("holes", "nodata"), [(np.nan, None), (-32767, -32767), (-9999, None), (0, 0)])
def test_holes_give_no_point_but_cost_a_count_nothing(made_up, holes, nodata):
    made_up.write_dsm(holes=holes, nodata=nodata)
    found = uavphen.to_map(made_up.project, ground_pixels(made_up, MIDDLE + np.array([[0, 0, 0], [-3, 0, 0]])))
    assert found.z.tolist() == pytest.approx([np.nan, MIDDLE[2]], nan_ok=True, abs=1e-3)
    made_up.assert_exact(made_up.count())


def test_to_map_refuses_a_dsm_on_another_datum(made_up):
    marks = pd.DataFrame(
        [(1, made_up.names[f], *made_up.pixels(f, MIDDLE)[0]) for f in (22, 31)], columns=["id", "frame", "u", "v"]
    )
    for lift in (40, -40):
        with pytest.raises(InputError, match=r"dsm\.tif lies .* another vertical datum"):
            uavphen.to_map(made_up.project, marks, dsm=made_up.write_dsm(lift=lift))


def test_projecting_points_does_not_depend_on_which_file_is_a_frames(made_up):
    for folder in ("a", "b"):
        (made_up.folder / folder).mkdir()
        (made_up.folder / folder / "DJI_0023.JPG").touch()
    seen = uavphen.to_frames(made_up.project, pd.DataFrame([MIDDLE], columns=list("xyz")), crs=UTM)
    assert uavphen.to_map(made_up.project, seen, crs=UTM).iloc[0, 1:].tolist() == pytest.approx(MIDDLE, abs=1e-3)
