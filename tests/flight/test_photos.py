from dataclasses import replace
from pathlib import Path

import pytest

import uavphen
from uavphen import InputError
from uavphen.flight.photos import find_photos


def found(made_up, recorded, files, images=None):
    flight = uavphen.open_flight(made_up.project)
    for file in files:
        (made_up.folder / file).parent.mkdir(parents=True, exist_ok=True)
        (made_up.folder / file).touch()
    recorded = [path.format(here=made_up.folder) for path in recorded]
    photos = find_photos(replace(flight, photos=recorded), images and made_up.folder / images)
    return [photo and photo.relative_to(made_up.folder).as_posix() for photo in photos]


@pytest.mark.parametrize(
    ("recorded", "files", "expected"),
    [
        (["{here}/a/X.JPG"], [], [None]),
        (["{here}/a/X.JPG"], ["a/X.JPG", "b/X.JPG"], ["a/X.JPG"]),
        (["/gone/a/X.JPG"], ["moved/X.JPG"], ["moved/X.JPG"]),
        (["D:\\2024\\raw\\X.JPG"], ["raw/x.jpg"], ["raw/x.jpg"]),
        (["E:/圃場/caf\u00e9.JPG"], ["圃場/cafe\u0301.JPG"], ["圃場/cafe\u0301.JPG"]),
        (["plot 13.1"], ["plot 13.1.jpg", "plot 13.2.jpg", "._plot 13.1.jpg"], ["plot 13.1.jpg"]),
        (["C:/a/X.JPG", "C:/b/X.JPG"], ["b/X.JPG"], [None, "b/X.JPG"]),
        (["X.JPG"], ["images/X.JPG", "undistorted_images/X.JPG"], ["images/X.JPG"]),
    ],
)
def test_frames_are_found(made_up, recorded, files, expected):
    assert found(made_up, recorded, files) == expected


@pytest.mark.parametrize(
    ("recorded", "files"), [(["C:/raw/X.JPG"], ["a/X.JPG", "b/X.JPG"]), (["C:/a/X.JPG", "C:/b/X.JPG"], ["all/X.JPG"])]
)
def test_two_candidates_are_an_error(made_up, recorded, files):
    with pytest.raises(InputError, match="could belong"):
        found(made_up, recorded, files)


def test_images_names_the_folder(made_up):
    assert found(made_up, ["{here}/a/X.JPG"], ["a/X.JPG", "b/X.JPG"], "b") == ["b/X.JPG"]


def test_a_network_path_is_not_opened(made_up):
    (made_up.folder / "X.JPG").touch()
    as_share = "/" + (made_up.folder / "X.JPG").as_posix()  # on POSIX it would open
    flight = replace(uavphen.open_flight(made_up.project), photos=[as_share], folder=Path(made_up.boxes))
    assert find_photos(flight) == [None]
