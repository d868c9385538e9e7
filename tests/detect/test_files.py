"""Images and boxes on disk."""

import json

import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image

import uavphen
from uavphen import InputError, OutputError
from uavphen.detect.box_files import open_box_files
from uavphen.detect.images import read_exif, read_image
from uavphen.errors import DamagedImageError

RGB = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)


@pytest.mark.parametrize(
    ("pixels", "options"),
    [
        (RGB, {}),
        (RGB.astype(np.uint16) * 257, {"compression": "lzw"}),
        (RGB.astype(np.uint16) * 16 + RGB // 16, {}),
        (np.dstack([RGB, RGB[..., 0] // 2]), {"extrasamples": ["unassalpha"]}),
        (RGB.transpose(2, 0, 1), {"planarconfig": "separate"}),
        (RGB, {"extratags": [(274, "H", 1, 6)]}),
    ],
)
def test_tiffs_of_any_depth_and_layout_read_as_stored(tmp_path, pixels, options):
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric="rgb", **options)
    assert (read_image(tmp_path / "a.tif") == RGB).all()


def test_exif_rotation_is_not_applied(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(RGB).save(tmp_path / "a.jpg", exif=exif)
    assert read_image(tmp_path / "a.jpg").shape == RGB.shape


def test_frames_straight_from_a_drone(projects):
    assert read_image(projects / "dji-frames" / "DJI_0024.JPG").shape == (2250, 4000, 3)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
@pytest.mark.parametrize("share", [0, 0.01, 0.6])
def test_a_file_cut_short_is_damaged(tmp_path, name, share):
    Image.fromarray(RGB).save(tmp_path / name)
    whole = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(DamagedImageError, match=name):
        read_image(tmp_path / name)


def test_an_image_past_the_limit_is_refused_from_its_header(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.jpg")
    (tmp_path / "a.jpg").write_bytes(
        (tmp_path / "a.jpg").read_bytes().replace(b"\x08\x00\x30\x00\x40", b"\x08\xf0\x00\xf0\x00")
    )
    with pytest.raises(InputError, match="over the limit"):
        read_image(tmp_path / "a.jpg")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "bmp", "tif"])
def test_an_image_past_pillows_own_limit_is_read_and_the_limit_stays(tmp_path, monkeypatch, suffix):
    Image.fromarray(RGB).save(path := tmp_path / f"a.{suffix}")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert read_image(path).shape == RGB.shape
    assert ExifTags.Base.Model not in read_exif(path)
    assert Image.MAX_IMAGE_PIXELS == 100


@pytest.mark.parametrize(
    "text", ["0 0.5 0.25 0.1 0.1 1\n", "0 0.5 0.25 0.1 0.1", "\ufeff\r\n0\t0,5  0,25 0,1 0,1 1 \r\n\r\n"]
)
def test_yolo_files_as_they_are_saved(tmp_path, text):
    (tmp_path / "a.txt").write_bytes(text.encode())
    assert open_box_files(tmp_path).read(0, np.array([100, 200])).corners.tolist() == [[45, 40, 55, 60]]


@pytest.mark.parametrize("text", ["0 50 25 10 10 0.9", "0 0.5 0.5", "boll 0.5 0.5 0.1 0.1", "0 nan 0.5 0.1 0.1"])
def test_other_text_is_refused(tmp_path, text):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(InputError, match=r"a\.txt is not a YOLO file"):
        open_box_files(tmp_path).read(0, np.array([100, 200]))


def test_detect_writes_boxes_that_count_takes(sample, tmp_path):
    counts = []
    for name in ("yolo", "coco.json"):
        uavphen.detect_images(sample / "images", tmp_path / name, model="cotton-bolls")
        result = uavphen.count(
            sample, tmp_path / f"{name}.gpkg", detections=tmp_path / name, plots=sample / "plots.geojson"
        )
        assert result.census.classes == ["cotton_boll"]
        assert uavphen.compare(result, sample / "truth.csv", radius=0.02).summary["f1"] > 0.99
        counts.append(result.count)
        with pytest.raises(OutputError, match="exists already"):
            uavphen.detect_images(sample / "images", tmp_path / name, model="cotton-bolls")
    assert counts[0] == counts[1]
    assert len(json.loads((tmp_path / "coco.json").read_text())["images"]) == 42


@pytest.mark.parametrize(("name", "message"), [("yolov10n.pt", "is not a model"), ("junk.onnx", "not an ONNX model")])
def test_a_model_that_is_missing_or_junk(sample, tmp_path, name, message):
    (tmp_path / "junk.onnx").write_text("junk")
    with pytest.raises(InputError, match=message):
        uavphen.detect_images(sample / "images", model=tmp_path / name)
