"""Convert a model for its runtime once, and keep the result."""

import os
from importlib import metadata
from pathlib import Path

import platformdirs

from uavphen.detect.workers import WorkerError, call_apart, require_torch
from uavphen.errors import InputError
from uavphen.outputs import staged

_EXPORT_VERSION = 1  # raise it when export.py changes what it writes


def cache_folder() -> Path:
    return Path(os.environ.get("UAVPHEN_CACHE") or platformdirs.user_cache_path("uavphen", appauthor=False))


def as_onnx(model: Path, digest: str) -> Path:
    if model.suffix.lower() == ".onnx":
        return model
    return _converted(model, f"{digest}.{_EXPORT_VERSION}.onnx", "export")


def traced(model: Path, digest: str, device: str, precision: str) -> Path:
    """As TorchScript, which runs without Ultralytics. A trace holds its device and precision."""
    name = f"{digest}.{_EXPORT_VERSION}.{metadata.version('torch')}.{device.replace(':', '')}.{precision}.torchscript"
    return _converted(model, name, "trace", device, precision == "fp16")


def _converted(model: Path, name: str, function: str, *arguments: object) -> Path:
    if not (path := cache_folder() / name).is_file():
        require_torch(f"{model} is a PyTorch checkpoint, which")
        with staged(path) as (draft,):
            try:
                call_apart(f"uavphen.detect.export:{function}", model, draft, *arguments)
            except WorkerError as error:
                raise InputError(
                    f"{model} cannot be converted: {error}. Give an Ultralytics detection checkpoint."
                ) from error
    return path
