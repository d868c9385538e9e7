"""Convert an Ultralytics checkpoint to ONNX once, and keep the result."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import platformdirs

from uavphen.errors import InputError
from uavphen.outputs import staged

_EXPORT_VERSION = 1  # raise it when export.py changes what it writes


def cache_folder() -> Path:
    return Path(os.environ.get("UAVPHEN_CACHE") or platformdirs.user_cache_path("uavphen", appauthor=False))


def converted(checkpoint: Path, digest: str) -> Path:
    onnx = cache_folder() / f"{digest}.{_EXPORT_VERSION}.onnx"
    if onnx.is_file():
        return onnx
    if not all(importlib.util.find_spec(package) for package in ("ultralytics", "onnx")):
        raise InputError(
            f"{checkpoint} is a PyTorch checkpoint. Install uavphen with its torch extra, or give an ONNX export."
        )
    with staged(onnx) as (draft,):
        quiet = {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0", "YOLO_CONFIG_DIR": str(draft.parent)}
        command = [sys.executable, "-P", str(Path(__file__).with_name("export.py")), str(checkpoint), str(draft)]
        environment = os.environ | quiet | {"ULTRALYTICS_SAFE_LOAD": "1"}
        run = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace", check=False)
        if run.returncode:
            cause = run.stderr.strip().rpartition("\n")[2][:300]
            raise InputError(f"{checkpoint} cannot be converted: {cause}. Give an Ultralytics detection checkpoint.")
    return onnx
