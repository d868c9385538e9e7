import json
import shutil
import threading
import zipfile
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlparse

import cv2
import numpy as np
import pandas as pd
import pytest
import rasterio
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

import uavphen
from uavphen import InputError, OutputError
from uavphen.detect.boxes import Boxes
from uavphen.detect.exif import read_upright
from uavphen.learn import splits
from uavphen.learn.dataset import Dataset, Picture
from uavphen.learn.recipe import FORMATS


def image(path, width=200, height=100):
    path.parent.mkdir(parents=True, exist_ok=True)
    noise = np.random.default_rng(list(str(path).encode())).integers(0, 60, (height, width, 3), np.uint8)
    Image.fromarray(noise).save(path)


def corners(picture):
    return sorted(picture.boxes.corners.round(2).tolist())


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_comes_back_as_it_went(flowers, tmp_path, kind):
    before = uavphen.dataset(flowers)
    written = uavphen.dataset(flowers, tmp_path / "out", to=kind, terms="Drawn.")
    assert (written.classes, written.terms) == (["flower"], "Drawn.")
    assert Counter(one.split for one in written.pictures) == {"train": 7, "val": 2, "test": 1}
    for name in ("dataset.json", "data.yaml"):  # as another program would have written it
        (tmp_path / "out" / name).unlink()
    after = {one.name: one for one in uavphen.dataset(tmp_path / "out").pictures}
    assert {one.name: one.split for one in written.pictures} == {name: one.split for name, one in after.items()}
    for one in before.pictures:
        gaps = np.abs(one.boxes.corners[:, None] - after[one.name].boxes.corners).max(axis=2).min(axis=1)
        assert len(one.boxes) == len(after[one.name].boxes)
        assert gaps.max() < (0.51 if kind == "voc" else 0.01)


def test_faults_are_repaired_and_listed_and_the_source_is_left_alone(tmp_path):
    for name in ("good", "faulty", "unlabelled", "pixels", "empty"):
        image(tmp_path / "in" / "images" / f"{name}.png")
    shutil.copy(tmp_path / "in/images/good.png", tmp_path / "in/images/twin.png")
    (tmp_path / "in/images/broken.jpg").write_bytes(b"\xff\xd8 no image")
    labels = dict.fromkeys(("good", "twin", "broken", "orphan"), "\ufeff0 0,5 0,5 0,1 0,2\r\n")
    labels |= {"pixels": "0 100 50 20 20", "empty": ""}
    labels["faulty"] = "0 .5 .5 .1 .2\n0 .5 .5 .1 .2\n0 1 .5 .1 .2\n0 .2 .2 0 0\n0 .1 .1 .2 .1 .2 .3\n0 .3 oops"
    (tmp_path / "in" / "labels").mkdir()
    for name, text in labels.items():
        (tmp_path / "in" / "labels" / f"{name}.txt").write_text(text, encoding="utf-8")
    data = uavphen.dataset(tmp_path / "in", tmp_path / "out")
    assert {one.name: corners(one) for one in data.pictures} == {
        "good": [[90, 40, 110, 60]],
        "faulty": [[20, 10, 40, 30], [90, 40, 110, 60], [190, 40, 200, 60]],
        "empty": [],
    }
    listed = pd.read_csv(tmp_path / "out" / "repairs.csv")
    assert Counter(Path(file).stem for file in listed["file"]) == Counter(
        ["unlabelled", "pixels", "twin", "broken", "orphan", *["faulty"] * 4]
    )
    assert (tmp_path / "in/labels/faulty.txt").read_text() == labels["faulty"]


def test_labelme_shapes_and_spellings(tmp_path):
    image(tmp_path / "a.png")
    shapes = [
        {"label": "Boll ", "shape_type": "rectangle", "points": [[30, 30], [10, 10]]},
        {"label": "boll", "shape_type": "circle", "points": [[60, 50], [70, 50]]},
        {"label": "boll", "shape_type": "polygon", "points": [[100, 10], [120, 20], [105, 30]]},
        {"label": "leaf", "shape_type": "point", "points": [[150, 50]]},
    ]
    (tmp_path / "a.json").write_text(json.dumps({"shapes": shapes, "imagePath": "..\\old name.png"}))
    data = uavphen.dataset(tmp_path)
    assert data.classes == ["boll", "leaf"]
    assert corners(data.pictures[0]) == [[10, 10, 30, 30], [50, 40, 70, 60], [100, 10, 120, 30], [140, 40, 160, 60]]


@pytest.mark.parametrize(
    "table",
    [
        'image_id,width,height,bbox,source\na,400,200,"[20.0, 20.0, 40.0, 60.0]",ethz_1\n',
        "image_name,BoxesString,domain\na.png,10 10 30 40,ethz_1\nb.png,no_box,usask_1\n",
    ],
)
def test_global_wheat_tables(tmp_path, table):
    for name in "ab":
        image(tmp_path / "train" / f"{name}.png")
    (tmp_path / "train.csv").write_text(table)
    first = uavphen.dataset(tmp_path).pictures[0]
    assert (corners(first), first.source, first.split) == ([[10, 10, 30, 40]], "ethz_1", "train")


def test_points_get_boxes_that_may_fit_the_green(tmp_path):
    pixels = np.full((100, 200, 3), (100, 90, 80), np.uint8)
    pixels[40:50, 30:60] = pixels[30:60, 120:130] = (60, 140, 60)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    (tmp_path / "a.txt").write_text("45,45\n\n125, 45\n7,8,9\n")
    data = uavphen.dataset(tmp_path, box=28, class_name="seedling")
    assert (data.classes, data.from_points) == (["seedling"], True)
    assert corners(data.pictures[0]) == [[31, 31, 59, 59], [111, 31, 139, 59]]
    assert any("line 4" in change for _, change in data.repairs)
    fitted = corners(uavphen.dataset(tmp_path, box=28, fit_green=True).pictures[0])
    assert np.array(fitted) == pytest.approx(np.array([[30, 40, 60, 50], [120, 30, 130, 60]]), abs=2.1)
    (tmp_path / "a.txt").unlink()
    (tmp_path / "points.csv").write_text("Image;X;Y\na.png;45,5;45\n")
    assert corners(uavphen.dataset(tmp_path, box=10).pictures[0]) == [[40.5, 40, 50.5, 50]]


@pytest.mark.parametrize("values", [(255, 255, 255), (1, 1, 1), (1, 2, 3)])
def test_touching_organs_in_a_mask_are_parted(tmp_path, values):
    image(tmp_path / "images" / "a.jpg")
    mask, centres = np.zeros((100, 200), np.uint8), [(40, 50), (77, 50), (160, 30)]
    for centre, radius, value in zip(centres, (20, 20, 6), values, strict=True):
        cv2.circle(mask, centre, radius, value, -1)
    (tmp_path / "masks").mkdir()
    Image.fromarray(mask).save(tmp_path / "masks" / "a.png")
    found = sorted(uavphen.dataset(tmp_path).boxes.centres.tolist())
    assert np.array(found) == pytest.approx(np.array(centres) + 0.5, abs=2.1)


def test_labels_in_two_formats_are_not_guessed_between(flowers, tmp_path):
    (flowers / "images" / "flowers1.json").write_text('{"shapes": []}')
    with pytest.raises(InputError, match="--from"):
        uavphen.dataset(flowers)
    assert len(uavphen.dataset(flowers, labels="yolo").pictures) == 10


@pytest.mark.parametrize("orientation", range(1, 9))
def test_images_are_read_as_labelling_programs_show_them(tmp_path, orientation):
    photo, exif = Image.fromarray(np.arange(72, dtype=np.uint8).reshape(4, 6, 3)), Image.Exif()
    exif[274] = orientation
    photo.save(tmp_path / "a.png", exif=exif)
    with Image.open(tmp_path / "a.png") as stored:
        assert (read_upright(tmp_path / "a.png") == np.asarray(ImageOps.exif_transpose(stored))).all()


def test_roboflow_layout_and_names_that_repeat_between_splits(tmp_path):
    for split, x in (("train", 0.2), ("valid", 0.6)):
        image(tmp_path / split / "images" / "1.jpg")
        (tmp_path / split / "labels").mkdir()
        (tmp_path / split / "labels" / "1.txt").write_text(f"1 {x} 0.5 0.1 0.2")
    (tmp_path / "data.yaml").write_text(
        "path: C:/elsewhere\ntrain: ../train/images\nval: ../valid/images\nnames: [a, b]"
    )
    found = {one.split: (corners(one)[0][0], one.boxes.classes[0]) for one in uavphen.dataset(tmp_path).pictures}
    assert found == {"train": (30, 1), "val": (110, 1)}


def test_tiles_carry_their_boxes_and_stay_with_their_frame(flowers, tmp_path):
    tiles = uavphen.dataset(flowers, tmp_path / "tiles", tile=80)
    assert len(tiles.pictures) == 40
    assert len({(one.frame, one.split) for one in tiles.pictures}) == 10
    for one in tiles.pictures:
        x, y = one.boxes.centres[(one.boxes.sizes > 17).all(axis=1)].astype(int).T
        assert (read_upright(one.path)[y, x, 0] > 110).all()
    again = uavphen.dataset(tmp_path / "tiles", tmp_path / "folds", folds=5)
    held_out = [uavphen.dataset(tmp_path / "folds" / f"fold{n}.yaml").only("val").pictures for n in range(1, 6)]
    assert sorted(one.name for part in held_out for one in part) == sorted(one.name for one in again.pictures)
    assert [len({one.frame for one in part}) for part in held_out] == [2] * 5


def test_an_orthomosaic_is_cut_into_tiles_without_the_blank_ones(tmp_path):
    pixels = np.random.default_rng(0).integers(1, 255, (3, 700, 1920), np.uint8)
    pixels[..., 1280:] = 0
    place = {"crs": "EPSG:32614", "transform": Affine(0.004, 0, 500_000, 0, -0.004, 3_720_000), "nodata": 0}
    with rasterio.open(tmp_path / "o.tif", "w", width=1920, height=700, count=3, dtype="uint8", **place) as mosaic:
        mosaic.write(pixels)
    tiles = uavphen.dataset(tmp_path / "o.tif", tmp_path / "tiles")
    assert ([one.size for one in tiles.pictures], tiles.classes, tiles.resolution_mm) == ([(640, 640)] * 2, [], 4)


def test_a_new_split_leaves_nothing_of_the_old_and_foreign_folders_are_safe(flowers, tmp_path):
    uavphen.dataset(flowers, tmp_path / "out")
    with pytest.raises(OutputError, match="exists already"):
        uavphen.dataset(flowers, tmp_path / "out")
    uavphen.dataset(flowers, tmp_path / "out", seed=1, overwrite=True)
    assert len(list((tmp_path / "out").rglob("*.jpg"))) == 10
    image(tmp_path / "mine" / "a.png")
    for folder in (tmp_path / "mine", flowers, tmp_path, flowers / "inner"):
        with pytest.raises(OutputError):
            uavphen.dataset(flowers, folder, overwrite=True)
    assert (tmp_path / "mine" / "a.png").exists()


@given(st.lists(st.integers(3, 40), min_size=1, max_size=4), st.integers(1, 4), st.integers(0, 99))
def test_a_split_is_even_in_each_source(frames, tiles, seed):
    pictures = [
        Picture(Path(), f"{source}-{frame}-{tile}", (1, 1), Boxes.empty(), "", str(source), str(frame))
        for source, count in enumerate(frames)
        for frame in range(count)
        for tile in range(tiles)
    ]
    parts = splits.split(Dataset("set", [], pictures), seed=seed).pictures
    assert len({(one.source, one.frame, one.split) for one in parts}) == sum(frames)
    assert {one.split for one in parts} == {"train", "val", "test"}
    held = Counter((int(one.source), one.split) for one in parts)
    for source, count in enumerate(frames):
        for split, share in (("train", 0.7), ("val", 0.2), ("test", 0.1)):
            assert abs(held[source, split] / tiles - share * count) < 2


def test_a_set_comes_from_a_hub_by_its_name(flowers, tmp_path, run, monkeypatch):
    with zipfile.ZipFile(archive := tmp_path / "potato.zip", "w") as packed:
        for path in flowers.rglob("*.*"):
            packed.write(path, path.relative_to(flowers))
    commit, content = "a" * 40, archive.read_bytes()
    listing = [{"type": "file", "path": "potato.zip", "size": len(content), "oid": "b" * 40}]
    about = {
        "id": "lab/crops",
        "sha": commit,
        "siblings": [{"rfilename": "potato.zip"}],
        "cardData": {"license": "mit"},
    }

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            path = urlparse(self.path).path
            body = content if "/resolve/" in path else json.dumps(listing if "/tree/" in path else about).encode()
            self.send_response(200 if "lab/crops" in path else 404)
            for name, value in {"Content-Length": len(body), "X-Repo-Commit": commit, "ETag": '"b"'}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body * (self.command == "GET"))

        do_HEAD = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        settings = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": tmp_path / "hf",
            "NO_PROXY": "*",
        }
        for name, value in settings.items():
            monkeypatch.setenv(name, str(value))
        done, missing = run("dataset", "hf:lab/crops/potato", "-o", tmp_path / "out"), run("dataset", "hf:lab/none")
        server.shutdown()
    assert done.returncode == 0, done.stderr
    data = uavphen.dataset(tmp_path / "out")
    assert (len(data.pictures), data.classes) == (10, ["flower"])
    assert data.terms == "lab/crops on huggingface.co. Licence: mit."
    assert "cannot be downloaded" in missing.stderr


def test_agml_lists_its_sets_and_opens_one_that_it_has(tmp_path, monkeypatch, run):
    if not find_spec("agml"):
        pytest.skip("needs the agml extra")
    assert "agml:wheat_head_counting" in run("dataset", "list").stdout
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    folder = tmp_path / ".agml" / "datasets" / "wheat_head_counting"
    image(folder / "images" / "a.jpg")
    coco = {
        "images": [{"id": 7, "file_name": "a.jpg", "width": 200, "height": 100}],
        "annotations": [{"id": 1, "image_id": 7, "category_id": 1, "bbox": [10, 10, 20, 30]}],
        "categories": [{"id": 1, "name": "Wheat Head"}],
    }
    (folder / "annotations.json").write_text(json.dumps(coco))
    data = uavphen.dataset("agml:wheat_head_counting", tmp_path / "out")
    assert corners(data.pictures[0]) == [[10, 10, 30, 40]]
    assert "David, Etienne" in data.terms
    with pytest.raises(InputError, match="dataset list"):
        uavphen.dataset("agml:bean_disease_uganda")


def test_the_real_sets_open_whole(shared):
    plots = uavphen.dataset(shared / "data/labels/maize-plots")
    assert (len(plots.only("val").pictures), len(plots.boxes), plots.from_points) == (12, 8830, True)
    cotton = uavphen.dataset(shared / "data/labels/cotton-bolls/data.yaml")
    assert Counter(one.source for one in cotton.pictures) == {"1022_10m": 98, "1104_15m": 30}
    assert len({one.frame for one in cotton.pictures}) == 48
