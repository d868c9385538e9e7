"""The made-up flight again, as Pix4D and OpenDroneMap would have saved it."""

import json

import numpy as np
import pytest
from made_up import FOCAL, HEIGHT, MIDDLE, UTM, WIDTH
from PIL import Image
from pyproj import Transformer

import uavphen
from uavphen import InputError

HEADER = "fileName imageWidth imageHeight\ncamera matrix K [3x3]\nradial\ntangential\nposition\nrotation\nmodel\n\n"


def as_pix4d(flight, header=HEADER, newline="\n"):
    params = flight.folder / "my field" / "1_initial" / "params"
    params.mkdir(parents=True)
    blocks = [
        f"{name}.JPG {WIDTH} {HEIGHT}\n{FOCAL} 0 {WIDTH / 2}\n0 {FOCAL} {HEIGHT / 2}\n0 0 1\n0 0 0\n0 0\n"
        f"{x} {y} {z}\n1 0 0\n0 -1 0\n0 0 -1\n"
        for name, (x, y, z) in zip(flight.names, flight.centres - MIDDLE, strict=True)
    ]
    (params / "my field_calibrated_camera_parameters.txt").write_text(
        header + "".join(blocks), "utf-8", newline=newline
    )
    (params / "my field_offset.xyz").write_text("{} {} {}\n".format(*MIDDLE))
    return flight.folder / "my field"


def as_odm(flight, kind="brown", shots_only=False, reduced=1):
    lens = {"projection_type": kind, "width": WIDTH // reduced, "height": HEIGHT // reduced, "focal": FOCAL / WIDTH}
    lon, lat = Transformer.from_crs(UTM, 4326, always_xy=True).transform(*MIDDLE[:2])
    folder, shots = flight.folder / "odm", dict(zip(flight.names, flight.centres, strict=True))
    (folder / "opensfm").mkdir(parents=True)
    (folder / "odm_dem").mkdir()
    flight.dsm.rename(folder / "odm_dem" / "dsm.tif")
    down = {"rotation": [np.pi, 0, 0]}
    if shots_only:
        point = {"coordinates": [lon, lat]}
        features = [
            {"geometry": point, "properties": {"filename": f"{n}.JPG", "translation": list(c), **down}}
            for n, c in shots.items()
        ]
        (folder / "shots.geojson").write_text(json.dumps({"features": features}))
        (folder / "cameras.json").write_text(json.dumps({"camera": lens}))
    else:
        poses = {
            n: {"camera": "v2 c", "translation": list((c - [*MIDDLE[:2], 0]) * [-1, 1, 1]), **down}
            for n, c in shots.items()
        }
        reference = {"longitude": lon, "latitude": lat, "altitude": 0}
        document = [{"cameras": {"v2 c": lens}, "shots": poses, "reference_lla": reference}]
        (folder / "opensfm" / "reconstruction.json").write_text(json.dumps(document))
    return folder


def test_pix4d_with_spaces_in_names_and_its_crs_from_the_dsm(made_up):
    made_up.names = [f"día 1 {name}" for name in made_up.names]
    project = as_pix4d(made_up.save(), newline="\r\n")
    (project / "3_dsm_ortho" / "1_dsm").mkdir(parents=True)
    made_up.dsm.rename(project / "3_dsm_ortho" / "1_dsm" / "my field_dsm.tif")
    made_up.assert_exact(made_up.count(project))


def test_frames_beside_a_pix4d_project_are_found_from_the_folder_around_both(made_up):
    project, survey = as_pix4d(made_up), made_up.folder / "survey"
    (survey / "photos").mkdir(parents=True)
    project.rename(survey / project.name)
    Image.new("RGB", (WIDTH, HEIGHT)).save(survey / "photos" / "DJI_0001.JPG")
    assert uavphen.inspect(survey)["images_found"] == 1
    assert uavphen.inspect(survey / project.name)["images_found"] == 0  # what lies beside it may be another flight's


def test_pix4d_without_any_crs_asks_for_one(made_up):
    project = as_pix4d(made_up)
    with pytest.raises(InputError, match=r"names no CRS.*--crs"):
        made_up.count(project, altitude=6, boundary=None)
    made_up.assert_exact(made_up.count(project, altitude=6, crs="EPSG:32632"))


@pytest.mark.parametrize("shots_only", [False, True])
def test_odm_with_its_dsm_found(made_up, shots_only):
    made_up.assert_exact(made_up.count(as_odm(made_up, shots_only=shots_only)))


def test_odm_calibrated_on_reduced_copies_takes_the_size_of_the_originals(made_up):
    project = as_odm(made_up, reduced=2)
    (project / "images").mkdir()
    Image.new("RGB", (WIDTH, HEIGHT)).save(project / "images" / "DJI_0001.JPG")
    assert uavphen.inspect(project)["sensors"][0] == {"label": "c", "width": WIDTH, "height": HEIGHT, "focal_px": FOCAL}


def test_fisheye_is_refused_by_name(made_up):
    with pytest.raises(InputError, match="fisheye"):
        uavphen.open_flight(as_odm(made_up, "fisheye"))
    with pytest.raises(InputError, match="fisheye"):
        uavphen.open_flight(as_pix4d(made_up, HEADER.replace("camera matrix K", "affine matrix")))


def test_files_cut_short_give_our_error(made_up):
    for project in (as_pix4d(made_up), as_odm(made_up)):
        file = uavphen.open_flight(project).path
        whole = file.read_bytes()
        for length in (0, 10, 130, len(whole) // 2 + 3, len(whole) - 4):
            file.write_bytes(whole[:length])
            with pytest.raises(InputError, match=f"{file.name} is damaged"):
                uavphen.open_flight(project)
