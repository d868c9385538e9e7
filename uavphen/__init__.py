"""Find small crop organs on a drone survey's raw frames, place each once on the map, and count them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from uavphen.errors import InputError, OutputError, UavphenError

if TYPE_CHECKING:
    from uavphen.detect.cards import models as models
    from uavphen.flight.projects import open_flight as open_flight
    from uavphen.jobs.batch import batch as batch
    from uavphen.jobs.check import check as check
    from uavphen.jobs.check import check_patches as check_patches
    from uavphen.jobs.compare import compare as compare
    from uavphen.jobs.count import count as count
    from uavphen.jobs.dataset import dataset as dataset
    from uavphen.jobs.demo import demo as demo
    from uavphen.jobs.density import density as density
    from uavphen.jobs.density import open_result as open_result
    from uavphen.jobs.density import report as report
    from uavphen.jobs.detect import detect_images as detect_images
    from uavphen.jobs.edit import edit as edit
    from uavphen.jobs.evaluate import evaluate as evaluate
    from uavphen.jobs.grain_yield import grain_yield as grain_yield
    from uavphen.jobs.inspect import inspect as inspect
    from uavphen.jobs.labels import export_labels as export_labels
    from uavphen.jobs.labels import label_image as label_image
    from uavphen.jobs.patches import crops as crops
    from uavphen.jobs.patches import preview as preview
    from uavphen.jobs.plots import plots as plots
    from uavphen.jobs.quadrat import quadrat as quadrat
    from uavphen.jobs.rows import rows as rows
    from uavphen.jobs.to_frames import back2raw as back2raw
    from uavphen.jobs.to_frames import to_frames as to_frames
    from uavphen.jobs.to_map import to_map as to_map
    from uavphen.learn.agml_catalogue import agml_datasets as agml_datasets
    from uavphen.learn.annotation import annotate as annotate
    from uavphen.learn.study import study as study
    from uavphen.learn.training import train as train

__version__ = "0.3.0"

# Loaded on first use, so that `uavphen --help` waits for no GIS library.
_HOMES = {
    "agml_datasets": "learn.agml_catalogue",
    "annotate": "learn.annotation",
    "back2raw": "jobs.to_frames",
    "batch": "jobs.batch",
    "check": "jobs.check",
    "check_patches": "jobs.check",
    "compare": "jobs.compare",
    "count": "jobs.count",
    "crops": "jobs.patches",
    "dataset": "jobs.dataset",
    "demo": "jobs.demo",
    "density": "jobs.density",
    "detect_images": "jobs.detect",
    "edit": "jobs.edit",
    "evaluate": "jobs.evaluate",
    "export_labels": "jobs.labels",
    "grain_yield": "jobs.grain_yield",
    "inspect": "jobs.inspect",
    "label_image": "jobs.labels",
    "models": "detect.cards",
    "open_flight": "flight.projects",
    "open_result": "jobs.density",
    "plots": "jobs.plots",
    "preview": "jobs.patches",
    "quadrat": "jobs.quadrat",
    "report": "jobs.density",
    "rows": "jobs.rows",
    "study": "learn.study",
    "to_frames": "jobs.to_frames",
    "to_map": "jobs.to_map",
    "train": "learn.training",
}
__all__ = ["InputError", "OutputError", "UavphenError"]
__all__ += _HOMES


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'uavphen' has no attribute {name!r}")
    return getattr(import_module(f"uavphen.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
