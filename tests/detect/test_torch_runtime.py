import shutil

import pytest

import uavphen
from uavphen import InputError
from uavphen.detect.cards import find_model
from uavphen.detect.checkpoints import traced
from uavphen.detect.images import read_image
from uavphen.detect.settings import ModelSettings, Slicing
from uavphen.detect.slicing import SlicedDetector

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore:`torch.jit:DeprecationWarning")


def test_a_missing_cuda_device_is_named(sample):
    if torch.cuda.is_available():
        pytest.skip("this machine has one")
    with pytest.raises(InputError, match="no device cuda"):
        uavphen.detect_images(sample / "images", model="cotton-bolls", device="cuda")


def test_a_flight_counts_alike_on_the_torch_runtime_and_a_cut_frame_is_noticed(sample, tmp_path):
    flight = shutil.copytree(sample, tmp_path / "flight")
    options = {"model": "cotton-bolls", "boundary": flight / "field.geojson", "precision": "f32"}
    usual = uavphen.count(flight, tmp_path / "a.gpkg", **options)
    assert uavphen.count(flight, tmp_path / "b.gpkg", device="torch-cpu", **options).count == pytest.approx(
        usual.count, abs=1
    )
    frame = flight / "images" / "SIM_0025.JPG"
    frame.write_bytes(frame.read_bytes()[:50_000])
    with pytest.raises(InputError, match="cannot be read"):
        uavphen.detect_images(frame, model="cotton-bolls", device="torch-cpu")


def test_half_precision_keeps_the_count(shared):
    """On the CPU, with the trace that a CUDA card would run."""
    file, pictures = find_model("cotton-bolls"), uavphen.dataset(shared / "data/labels/cotton-bolls/val").pictures[::4]
    detector, counts = SlicedDetector("cotton-bolls", ModelSettings(device="torch-cpu"), Slicing()), []
    for precision in ("f32", "fp16"):
        detector.model._network = torch.jit.load(traced(file.path, file.sha256, "cpu", precision))
        counts.append(sum(len(detector.detect(read_image(one.path))) for one in pictures))
    assert counts[1] == pytest.approx(counts[0], rel=0.01)
    assert counts[0] > 400
