"""Find small crop organs on a drone survey's raw frames, place each once on the map, and count them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from uavphen.errors import InputError, OutputError, UavphenError

if TYPE_CHECKING:
    from uavphen.flight.projects import open_flight as open_flight
    from uavphen.jobs.compare import compare as compare
    from uavphen.jobs.count import count as count
    from uavphen.jobs.demo import demo as demo
    from uavphen.jobs.density import density as density
    from uavphen.jobs.density import open_result as open_result
    from uavphen.jobs.detect import detect_images as detect_images
    from uavphen.jobs.inspect import inspect as inspect
    from uavphen.jobs.plots import plots as plots
    from uavphen.jobs.to_frames import back2raw as back2raw
    from uavphen.jobs.to_frames import to_frames as to_frames
    from uavphen.jobs.to_map import to_map as to_map

__version__ = "0.1.0"

# Loaded on first use, so that `uavphen --help` waits for no GIS library.
_HOMES = {
    "back2raw": "jobs.to_frames",
    "compare": "jobs.compare",
    "count": "jobs.count",
    "demo": "jobs.demo",
    "density": "jobs.density",
    "detect_images": "jobs.detect",
    "inspect": "jobs.inspect",
    "open_flight": "flight.projects",
    "open_result": "jobs.density",
    "plots": "jobs.plots",
    "to_frames": "jobs.to_frames",
    "to_map": "jobs.to_map",
}
__all__ = ["InputError", "OutputError", "UavphenError"]
__all__ += _HOMES


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'uavphen' has no attribute {name!r}")
    return getattr(import_module(f"uavphen.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
