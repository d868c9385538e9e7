import json
import shutil
import subprocess
import sys

import cv2
import geopandas as gpd
import numpy as np
import pandas as pd
import pillow_heif
import pytest
import shapely
from drawn_frames import PAINTS, draw_frame
from PIL import Image

import uavphen
from uavphen import InputError
from uavphen.detect.cards import card_path, find_model
from uavphen.detect.images import read_image
from uavphen.detect.settings import ModelSettings, Slicing
from uavphen.detect.slicing import SlicedDetector
from uavphen.detect.turning import detect_turned
from uavphen.jobs.quadrat_photos import CORNERS, count_photo
from uavphen.jobs.quadrat_tables import look_alike_notes, summed_up
from uavphen.sample.pictures import draw_quadrat
from uavphen.traits.quadrats.expected import likeliest
from uavphen.traits.quadrats.frames import find_frame, side_px
from uavphen.traits.quadrats.quality import has_quality_extra, quality_of


@pytest.fixture(scope="module")
def wheat(shared):
    return uavphen.dataset(shared / "data/labels/wheat-ears/val").pictures[::21]


def test_frames_of_any_colour_are_found_over_real_wheat_and_none_is_made_up(wheat):
    for number, (picture, paint) in enumerate(zip(wheat, PAINTS, strict=True)):
        photo = read_image(picture.path)
        framed, corners = draw_frame(photo, picture.boxes.corners, np.random.default_rng(number), paint)
        assert np.linalg.norm(find_frame(framed)[:, None] - corners, axis=2).min(axis=0).max() < 0.01 * side_px(corners)
        assert find_frame(photo) is None
        assert find_frame(framed[:, : int(np.sort(corners[:, 0])[2]) - 20].copy()) is None


def test_blur_and_bad_exposure_are_flagged_and_score_worse(wheat):
    photo = read_image(wheat[0].path)
    sharp, blurred = quality_of(photo), quality_of(cv2.GaussianBlur(photo, (0, 0), 3))
    assert (sharp["flags"], blurred["flags"]) == ("", "blurred")
    assert all(blurred[name] > 1.5 * sharp[name] for name in ("niqe", *["brisque", "piqe"] * has_quality_extra()))
    assert quality_of(photo // 6)["flags"] == "too dark"
    assert quality_of(cv2.multiply(photo, (5, 5, 5, 0)))["flags"] == "too bright"


@pytest.mark.parametrize(
    ("scores", "counted"),
    [([], []), ([0.9, 0.05, 1.0], [1, 0, 1]), ([0.31, 0.33, 0.29, 0.32], [0, 1, 0, 1]), ([0.27, 0.28], [0, 1])],
)
def test_doubtful_boxes_count_by_their_chances(scores, counted):
    assert likeliest(np.array(scores), np.ones(len(scores)), 0.3).tolist() == counted


def test_ears_on_the_edge_count_by_half():
    depths = np.array([0.5, -0.5, 0.004, 0.003, 0.002, 0.001])
    assert likeliest(np.full(6, 0.9), depths, 0.3).tolist() == [1, 0, 1, 1, 0, 0]


def test_turned_views_agree_with_the_plain_one(photos):
    detector = SlicedDetector("wheat-ears", ModelSettings(0.3), Slicing())
    pixels = read_image(photos / "d.jpg")[:320, :384]
    plain, turned = detector.detect(pixels), detect_turned(detector, pixels)
    assert len(plain) > 3
    assert np.median(np.abs(plain.corners[:, None] - turned.corners).max(axis=2).min(axis=1)) < 3
    assert np.median(turned.scores) > 0.3  # as it would not be if the views' boxes lay apart


AT_ONCE = """
import threading, numpy as np, brisque
from concurrent.futures import ThreadPoolExecutor
from uavphen.traits.quadrats.quality import quality_of
photo, gate = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8), threading.Barrier(16)
def score(_):
    gate.wait()
    return quality_of(photo)["brisque"]
print(len(set(ThreadPoolExecutor(16).map(score, range(16)))))
"""


@pytest.mark.skipif(not has_quality_extra(), reason="needs the quality extra")
def test_the_first_photos_of_a_process_may_be_scored_at_once():
    done = subprocess.run([sys.executable, "-c", AT_ONCE], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, "1\n")


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """One scene as a JPEG on its side, a HEIC and a large PNG, then a photo without a frame and a broken one."""
    folder = tmp_path_factory.mktemp("photos")
    draw_quadrat(folder / "a.jpg", seed=1)
    scene, exif = Image.fromarray(read_image(folder / "a.jpg")[:860]), Image.Exif()
    exif.get_ifd(0x8825).update({1: "S", 2: (33.0, 30.0, 0.0), 3: "W", 4: (70.0, 15.0, 0.0)})
    pillow_heif.from_pillow(scene).save(folder / "b.heic", quality=90, exif=exif.tobytes())
    scene.resize((2700, 2580)).save(folder / "c.png", compress_level=1)
    scene.crop((250, 250, 650, 650)).save(folder / "d.jpg")
    exif[274] = 6
    scene.transpose(Image.Transpose.ROTATE_90).save(folder / "a.jpg", exif=exif, quality=95)
    (folder / "e.jpg").write_bytes((folder / "a.jpg").read_bytes()[:3000])
    return folder


def test_a_folder_of_photos(photos, tmp_path, run):
    (tmp_path / "book.csv").write_text("Image;variety;TGW\na;=X;40,5\nB.HEIC;=X;40,5\nc.png;Y;50\nd;Y;50\n")
    options = "--field-book", tmp_path / "book.csv", "--grains-per-ear", 40, "--thousand-grain-weight", "tgw"
    done = run("quadrat", photos, "--side", 0.5, "-o", tmp_path / "ears.csv", *options)
    assert done.returncode == 0, done.stderr
    table = pd.read_csv(tmp_path / "ears.csv")
    assert table["count"].isna().tolist() == table["problem"].notna().tolist() == [False] * 3 + [True] * 2
    assert table["count"][1:3].to_numpy() == pytest.approx(table["count"][0], abs=3)
    assert table["density"][0] == 4 * table["count"][0] > 0
    assert table["yield_t_ha"][2] == pytest.approx(table["density"][2] * 40 * 50 / 1e5)
    assert table.loc[0, CORNERS].to_numpy(float) == pytest.approx(table.loc[2, CORNERS].to_numpy(float) / 3, abs=2)
    assert table["resolution_mm"][0] == pytest.approx(500 / 650, rel=0.01)
    means = pd.read_csv(tmp_path / "ears.means.csv")
    assert means[["variety", "photos"]].to_numpy().tolist() == [["'=X", 2], ["Y", 1]]
    assert (
        shapely.get_coordinates(gpd.read_file(tmp_path / "ears.gpkg", layer="photos").geometry).tolist()
        == [[-70.25, -33.5]] * 2
    )
    assert len(list((tmp_path / "ears.photos").iterdir())) == 4


def test_corners_by_hand_in_any_order(photos):
    def count(*corners):
        return uavphen.quadrat(
            photos / "d.jpg", corners=pd.DataFrame([["d", *corners]], columns=["image", *CORNERS])
        ).photos

    assert count(20, 20, 380, 380, 380, 20, 20, 380)["count"][0] > count(20, 20, 200, 20, 200, 200, 20, 200)["count"][0]
    assert "no frame within" in count(20, 20, 900, 20, 900, 900, 20, 900)["problem"][0]


def test_a_given_confidence_is_a_sharp_limit_even_if_it_is_the_models_own(photos, tmp_path):
    shipped = find_model("wheat-ears")
    model = shutil.copy(shipped.path, tmp_path / "strict.onnx")
    card_path(model).write_text(json.dumps({"format": 1, "sha256": [shipped.sha256], "confidence": 0.8}))
    soft, sharp = (
        count_photo(photos / "a.jpg", None, 0.5, SlicedDetector(model, ModelSettings(given), Slicing()))
        for given in (None, 0.8)
    )
    assert soft.boxes.scores.min() < 0.8 <= sharp.boxes.scores.min()


def test_a_field_books_slips(photos, tmp_path):
    (book := tmp_path / "book.csv").write_text("image,variety\n,name\na,X\n")
    with pytest.raises(InputError, match="line 2: image is empty"):
        uavphen.quadrat(photos, field_book=book)
    varieties = ["Am\u00e9lie", "Ame\u0301lie", "AM\u00c9LIE", "Soissons"]
    means = summed_up(pd.DataFrame({"variety": varieties, "density": [400, 500, 600, 700]}), None, None)[1]
    assert means["density"].tolist() == [600, 450, 700]
    assert look_alike_notes(means)[0].startswith("AM\u00c9LIE, Am\u00e9lie look alike")
    assert look_alike_notes(means[1:]) == []


def test_photos_join_plots_by_their_position(photos):
    plots = gpd.GeoDataFrame({"plot": [7]}, geometry=[shapely.Point(-70.25, -33.5).buffer(1e-4)], crs=4326).to_crs(
        32719
    )
    assert uavphen.quadrat(photos / "a.jpg", plots=plots).means[["plot", "photos"]].to_numpy().tolist() == [[7, 1]]
    with pytest.raises(InputError, match="GPS"):
        uavphen.quadrat(photos / "d.jpg", plots=plots)


def test_a_flights_result_of_the_same_name_is_never_replaced(photos, made_up):
    result = made_up.count()
    with pytest.raises(uavphen.OutputError, match="would be lost"):
        uavphen.quadrat(photos, result.path.with_suffix(".csv"), overwrite=True)
