"""The shipped detectors on their validation images, through `detect` and an independent scorer."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
from harness import LABELS, SHARED
from PIL import Image

import uavphen
from uavphen.detect.images import read_image
from uavphen.learn.trials import reducing

_SETS = {"wheat-ears": "wheat-ears", "cotton-bolls": "cotton-bolls"} | dict.fromkeys(
    ("maize-residue", "maize-plots"), "maize-seedlings"
)


def scores() -> Iterator[dict[str, Any]]:
    for name, model in _SETS.items():
        val = LABELS / name / "val"
        yield {"Images": name} | _scored(val, val / "images", model)
    val = LABELS / "wheat-ears" / "val"
    own_mm = uavphen.models("wheat-ears")[0]["resolutions"][0]["resolution_mm"]
    for factor in (3, 5):
        with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as restored:
            for path in (val / "images").iterdir():
                reduced = reducing(factor)(pixels := read_image(path))
                for folder, image in ((small, reduced), (restored, cv2.resize(reduced, pixels.shape[1::-1]))):
                    Image.fromarray(image).save(Path(folder, f"{path.stem}.png"), compress_level=1)
            name = f"wheat-ears reduced {factor} times"
            yield {"Images": f"{name}, with `--resolution`"} | _scored(
                val, small, "wheat-ears", resolution=factor * own_mm
            )
            yield {"Images": f"{name}, without"} | _scored(val, small, "wheat-ears")
            yield {"Images": f"{name} and enlarged again"} | _scored(val, restored, "wheat-ears")


def _scored(val: Path, images: Path | str, model: str, **options: Any) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as boxes:
        uavphen.detect_images(images, boxes, model=model, confidence=0.01, **options)
        confidence = str(uavphen.models(model)[0]["confidence"])
        command = [
            sys.executable,
            str(SHARED / "tools" / "score_boxes.py"),
            str(val),
            boxes,
            "--confidence",
            confidence,
        ]
        found = json.loads(subprocess.check_output(command))
    ap50 = f"{found['ap50']:.3f}" if "ap50" in found else ""
    return {"AP50": ap50, "Counting error": f"{found['rce']:.3f}", "Bias": f"{found['bias_pct']:+.1f}%"}
