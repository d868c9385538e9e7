"""Simulate flights, run whole processes on them, and score what they wrote."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SHARED = Path(__file__).resolve().parents[2] / "shared"
FLIGHTS = Path(os.environ.get("UAVPHEN_FLIGHTS", Path(tempfile.gettempdir(), "uavphen-flights")))
LABELS = SHARED / "data" / "labels"
CHECKPOINT = SHARED / "data" / "models" / "cotton-bolls.pt"
# From a small process in between, since a child's peak memory starts at its parent's.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=sys.stderr, check=True)
print([time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss])
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    gigabytes: float
    score: dict[str, float]


def python(*arguments: Any) -> tuple[float, float]:
    """Seconds and peak gigabytes of one process."""
    with tempfile.TemporaryDirectory() as settings, tempfile.TemporaryFile() as log:
        offline = {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0", "YOLO_CONFIG_DIR": settings, "CI": "true"}
        command = [sys.executable, "-c", _MEASURE, sys.executable, *map(str, arguments)]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=log, env=os.environ | offline, check=False)
        if done.returncode:
            log.seek(0)
            raise RuntimeError(log.read().decode()[-2000:])
    seconds, peak = json.loads(done.stdout)
    return seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e9


def flight(options: str) -> Path:
    """A simulated flight, kept for the next run."""
    folder = FLIGHTS / "_".join(options.replace("--", "").replace("/", "-").split())
    if not (folder / "truth.csv").exists():
        arguments = [SHARED / word if "/" in word else word for word in options.split()]
        python(SHARED / "tools" / "simulate_flight.py", folder, *arguments)
    return folder


def ours(folder: Path, *options: Any, radius: float = 0.03, source: str = "flight.psx") -> Run:
    boxes = ["--detections", folder / "detections"] if (folder / "detections").exists() else ["--model", "cotton-bolls"]
    plots = folder / "plots.geojson"
    field = ["--plots", plots] if plots.exists() else ["--boundary", folder / "field.geojson"]
    with tempfile.TemporaryDirectory() as fresh:  # so that nothing is resumed
        result = Path(fresh, "result.gpkg")
        cost = python("-m", "uavphen", "count", folder / source, "-o", result, *boxes, *field, *options)
        return Run(*cost, _score(folder, result, radius))


def published(folder: Path, *options: Any, radius: float = 0.03) -> Run:
    with tempfile.TemporaryDirectory() as fresh:
        result = Path(fresh, "result.csv")
        cost = python(SHARED / "tools" / "published_pipeline.py", folder, result, *options)
        return Run(*cost, _score(folder, result, radius))


def _score(folder: Path, result: Path, radius: float) -> dict[str, float]:
    command = [sys.executable, SHARED / "tools" / "score_flight.py", folder, result, "--radius", str(radius)]
    return json.loads(subprocess.run(list(map(str, command)), check=True, capture_output=True).stdout)
