"""Take looks on this machine's cores, or on a Dask cluster. The task is the same."""

from collections.abc import Generator
from concurrent.futures import as_completed
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np

from uavphen.detect.images import middle, sharpness
from uavphen.detect.settings import ModelSettings, Precision, Slicing
from uavphen.errors import InputError
from uavphen.jobs.options import CountOptions
from uavphen.jobs.store import Seen
from uavphen.threads import cancelling_threads

if TYPE_CHECKING:
    from uavphen.detect.slicing import SlicedDetector

Tasks = dict[int, tuple[Path, np.ndarray]]  # by frame: its file and window
_CONNECT_S = 20
_loading = Lock()


def look_at(detector: "SlicedDetector", photo: Path, window: np.ndarray) -> Seen:
    pixels = detector.model.read(photo)
    boxes = detector.detect_window(pixels, window)
    patch = detector.model.as_array(middle(pixels[window[1] : window[3], window[0] : window[2]]))
    return Seen(boxes, sharpness(patch), dict(detector.model.classes))


def on_threads(detector: "SlicedDetector", tasks: Tasks) -> Generator[tuple[int, Any], None, None]:
    """Each frame with its finished future, as they end."""
    with cancelling_threads() as threads:
        jobs = {threads.submit(look_at, detector, *task): frame for frame, task in tasks.items()}
        yield from ((jobs[job], job) for job in as_completed(jobs))


def on_cluster(
    detector: "SlicedDetector", tasks: Tasks, options: CountOptions
) -> Generator[tuple[int, Any], None, None]:
    """As `on_threads`. Workers must see the frames and the model at the same paths."""
    try:
        import distributed
    except ImportError as error:
        raise InputError("--scheduler needs Dask. Install uavphen with its dask extra.") from error
    if not isinstance(options.model, str | Path):
        raise InputError("--scheduler needs a model that workers can load: a shipped name or a file.")
    model = str(Path(options.model).absolute()) if Path(options.model).is_file() else str(options.model)
    expected = detector.provenance["sha256"], detector.provenance["precision"]
    precision = Precision.AUTO if expected[1] == "fp16" else expected[1]
    settings = replace(options.model_settings, precision=precision, resolution=detector.resolution)
    recipe = model, settings, options.slicing, expected
    try:
        client = distributed.Client(options.scheduler, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {options.scheduler}. Check the address.") from error
    with client:
        jobs = {client.submit(_look_on_worker, recipe, *task, pure=False): frame for frame, task in tasks.items()}
        yield from ((jobs[job], job) for job in distributed.as_completed(jobs, loop=client.loop))


def _look_on_worker(recipe: tuple[Any, ...], photo: Path, window: np.ndarray) -> Seen:
    if not photo.exists():
        raise InputError(f"A worker cannot see {photo}. Put the frames where all workers find them at that path.")
    with _loading:
        detector = _worker_detector(*recipe)
    return look_at(detector, photo, window)


@lru_cache(maxsize=2)
def _worker_detector(
    model: str, settings: ModelSettings, slicing: Slicing, expected: tuple[str, str]
) -> "SlicedDetector":
    from uavphen.detect.slicing import SlicedDetector

    detector = SlicedDetector(model, settings, slicing)
    if (detector.provenance["sha256"], detector.provenance["precision"]) != expected:
        raise InputError(
            f"A worker has another {model}, or a CPU without bf16. Check its install, or use --precision f32."
        )
    return detector
