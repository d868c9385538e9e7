"""`python benchmarks/gpu.py FRAMES [DEVICE]`: whole frames against SAHI. It needs no GIS library."""

import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import CHECKPOINT

from uavphen.detect.settings import TORCH_CPU, ModelSettings, Precision, Slicing
from uavphen.detect.slicing import SlicedDetector
from uavphen.paths import IMAGE_SUFFIXES, files_under
from uavphen.threads import in_order

_SAHI_FRAMES = 4


def scores(folder: Path, device: str = "cuda") -> Iterator[dict[str, Any]]:
    """Both with the same weights and confidence, from JPEG to boxes, after a first frame to warm up."""
    frames = files_under(folder, IMAGE_SUFFIXES)
    for precision in (Precision.AUTO, Precision.F32):
        detector = SlicedDetector(CHECKPOINT, ModelSettings(0.3, device=device, precision=precision), Slicing())

        def count(path: Path, detector: SlicedDetector = detector) -> int:
            return len(detector.detect(detector.model.read(path)))

        count(frames[0])
        started, counts = time.perf_counter(), list(in_order(count, frames))
        yield _row(f"uavphen, {detector.provenance['precision']}", started, counts)

    os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0")
    from sahi import AutoDetectionModel
    from sahi.predict import get_sliced_prediction

    place = "cpu" if device == TORCH_CPU else device
    model = AutoDetectionModel.from_pretrained("ultralytics", str(CHECKPOINT), confidence_threshold=0.3, device=place)
    for batch in (1, 8, 32, 88):
        options = {"slice_height": 640, "slice_width": 640, "batch_size": batch, "verbose": 0}
        get_sliced_prediction(str(frames[0]), model, **options)
        started = time.perf_counter()
        found = [get_sliced_prediction(str(path), model, **options) for path in frames[:_SAHI_FRAMES]]
        yield _row(f"SAHI, batch {batch}", started, [len(one.object_prediction_list) for one in found])


def _row(name: str, started: float, counts: list[int]) -> dict[str, Any]:
    milliseconds = round(1000 * (time.perf_counter() - started) / len(counts))
    return {"Run": name, "ms a frame": milliseconds, f"Boxes on the first {_SAHI_FRAMES}": sum(counts[:_SAHI_FRAMES])}


if __name__ == "__main__":
    for row in scores(Path(sys.argv[1]), *sys.argv[2:]):
        print(row)
