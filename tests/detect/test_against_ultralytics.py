"""Our runtime against Ultralytics' own, on real checkpoints and images."""

import os
import pickle

import cv2
import numpy as np
import pytest
from scipy.spatial import KDTree

import uavphen
from uavphen import InputError
from uavphen.detect.heads import Head, decode
from uavphen.detect.settings import ModelSettings, Slicing
from uavphen.detect.slicing import SlicedDetector

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning")


def ours(model, rgb, confidence=0.25, **slicing):
    return SlicedDetector(model, ModelSettings(confidence, precision="f32"), Slicing(**slicing)).detect(rgb)


def assert_same(boxes, theirs):
    assert len(boxes) == len(theirs) > 0
    distance, nearest = KDTree(boxes.corners).query(theirs.xyxy.numpy())
    assert distance.max() < 0.02
    assert boxes.scores[nearest] == pytest.approx(theirs.conf.numpy(), abs=1e-4)
    assert (boxes.classes[nearest] == theirs.cls.numpy()).all()


@pytest.fixture(scope="module")
def cotton(shared):
    images = sorted((shared / "data" / "labels" / "cotton-bolls" / "val" / "images").iterdir())
    return shared / "data" / "models" / "cotton-bolls.pt", [
        cv2.imread(str(path), cv2.IMREAD_COLOR_RGB) for path in images
    ]


@pytest.fixture(scope="module")
def tile(sample):
    return cv2.imread(str(sample / "images" / "SIM_0025.JPG"), cv2.IMREAD_COLOR_RGB)[:320, :320].copy()


def test_a_tile_gives_ultralytics_boxes(cotton):
    from ultralytics import YOLO

    checkpoint, images = cotton
    for image in images[:3]:
        theirs = YOLO(checkpoint)(image[..., ::-1].copy(), imgsz=512, conf=0.25, iou=0.5, verbose=False)[0].boxes
        assert_same(ours(checkpoint, image), theirs)


def test_the_faster_precision_keeps_the_count(cotton):
    images = [np.rot90(image, turns).copy() for image in cotton[1] for turns in range(4)]
    detectors = [SlicedDetector("cotton-bolls", ModelSettings(precision=p), Slicing()) for p in ("f32", "auto")]
    if detectors[1].provenance["precision"] == "f32":
        pytest.skip("this CPU has no bf16")
    exact, fast = (sum(len(detector.detect(image)) for image in images) for detector in detectors)
    assert fast == pytest.approx(exact, rel=0.005)


def untrained(architecture, path, tile):
    """Random weights, with the batch norms set from the tile so that scores vary."""
    from ultralytics.nn.tasks import DetectionModel, RTDETRDetectionModel

    torch.manual_seed(0)
    network = (RTDETRDetectionModel if "detr" in architecture else DetectionModel)(
        f"{architecture}.yaml", nc=2, verbose=False
    )
    network.eval()
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.train().momentum = 1.0
    with torch.no_grad():
        network(torch.from_numpy(tile).permute(2, 0, 1)[None] / 255)
    network.names = {0: "flower", 1: "boll"}
    torch.save({"model": network.eval().half(), "train_args": {"imgsz": 320}}, path)
    return path


@pytest.mark.parametrize("architecture", ["yolov8n", "yolo11n", "yolo26n", "rtdetr-l"])
def test_other_architectures(architecture, tile, tmp_path):
    from ultralytics import RTDETR, YOLO

    checkpoint = untrained(architecture, tmp_path / "best.pt", tile)
    model = (RTDETR if "detr" in architecture else YOLO)(checkpoint)
    theirs = model(tile[..., ::-1].copy(), imgsz=320, conf=1e-6, iou=0.5, verbose=False)[0].boxes
    confidence = float(theirs.conf[4:6].mean())
    found = SlicedDetector(checkpoint, ModelSettings(confidence, 1.0 if "detr" in architecture else 0.5), Slicing())
    assert found.model.classes == {0: "flower", 1: "boll"}
    boxes, theirs = found.detect(tile), theirs[:5]
    assert np.sort(boxes.scores)[::-1] == pytest.approx(theirs.conf.numpy(), rel=5e-3)
    assert KDTree(boxes.corners).query(theirs.xyxy.numpy().clip(0, 320))[0].max() < 0.5


@pytest.fixture(scope="module")
def crowded(sample):
    """One slice with 400 bolls."""
    frame = cv2.imread(str(sample / "images" / "SIM_0025.JPG"), cv2.IMREAD_COLOR_RGB)
    boxes = ours("cotton-bolls", frame, 0.5)
    u, v = boxes.centres[np.linalg.norm(boxes.centres - [640, 480], axis=1).argmin()].astype(int)
    return np.tile(
        cv2.resize(frame[v - 25 : v + 25, u - 25 : u + 25], (32, 32), interpolation=cv2.INTER_AREA), (20, 20, 1)
    )


def test_a_slice_with_over_300_organs_loses_none(crowded):
    assert len(ours("cotton-bolls", crowded)) == 400


def test_nor_does_it_through_an_export_that_stops_at_300_or_through_sahi(cotton, crowded, tmp_path):
    from sahi import AutoDetectionModel
    from ultralytics import YOLO

    (tmp_path / "m.pt").write_bytes(cotton[0].read_bytes())
    capped = YOLO(tmp_path / "m.pt").export(format="onnx", nms=False, imgsz=640, simplify=False)
    assert len(ours(capped, crowded, 0.1)) == pytest.approx(400, abs=4)
    through_sahi = AutoDetectionModel.from_pretrained("ultralytics", str(cotton[0]), device="cpu", image_size=640)
    assert len(ours(through_sahi, crowded)) == 400


@pytest.mark.parametrize("options", [{}, {"imgsz": (512, 640)}, {"nms": False, "dynamic": True}])
def test_stock_onnx_exports(cotton, options, tmp_path):
    from ultralytics import YOLO

    (tmp_path / "m.pt").write_bytes(cotton[0].read_bytes())
    exported = YOLO(tmp_path / "m.pt").export(format="onnx", simplify=False, **options)
    sure = ours(cotton[0], cotton[1][0], 0.7)
    assert KDTree(ours(exported, cotton[1][0], 0.1).centres).query(sure.centres)[0].max() < 3


def test_a_sahi_model_counts_a_flight(cotton, sample, tmp_path):
    from sahi import AutoDetectionModel

    model = AutoDetectionModel.from_pretrained("ultralytics", str(cotton[0]), device="cpu", confidence_threshold=0.4)
    result = uavphen.count(sample, tmp_path / "a.gpkg", model=model, boundary=sample / "field.geojson")
    assert uavphen.compare(result, sample / "truth.csv").summary["f1"] > 0.98
    assert result.census.classes == ["cotton_boll"]


def test_older_rt_detr_exports_have_a_score_a_class():
    found = decode(
        Head.QUERY_SCORES, np.array([[0.5, 0.5, 0.1, 0.2, 0.1, 0.8, 0.2], [0.1] * 7]), (100, 100), 0.3, 0.5
    ).boxes
    assert (found.corners.tolist(), found.classes.tolist()) == ([[45, 40, 55, 60]], [1])


def test_a_checkpoint_cannot_run_code(tmp_path, tile):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"model": Payload()}, tmp_path / "zipped.pt")
    (tmp_path / "plain.pt").write_bytes(pickle.dumps(Payload()))
    for name in ("zipped.pt", "plain.pt"):
        with pytest.raises(InputError, match=f"{name} cannot be converted"):
            ours(tmp_path / name, tile)
    assert not (tmp_path / "ran").exists()
