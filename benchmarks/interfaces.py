"""Time one job through the command line, Python and QGIS."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from harness import python

import uavphen

ROOT = Path(__file__).resolve().parents[1]
_FUNCTIONS = {"detect": "detect_images", "yield": "grain_yield"}


@dataclass(frozen=True)
class Job:
    command: str
    arguments: dict[str, Any]  # by their names in QGIS; None is a new folder
    options: dict[str, Any] = field(default_factory=dict)
    suffix: str | None = None  # of its output, if it has one
    algorithm: str | None = None  # in QGIS


def timed(job: Job) -> str:
    ways = [_command_line, _python, *[_qgis] * bool(job.algorithm and shutil.which("qgis_process"))]
    seconds = []
    for way in ways:
        with tempfile.TemporaryDirectory() as scratch:
            output = {} if job.suffix is None else {"output": Path(scratch, f"out{job.suffix}")}
            arguments = {name: value or Path(scratch, "new") for name, value in job.arguments.items()}
            seconds.append(way(replace(job, arguments=arguments), job.options | output))
    return ", ".join(f"{one:.1f}" for one in seconds)


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _command_line(job: Job, options: dict[str, Any]) -> float:
    words = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
    return python("-m", "uavphen", job.command, *job.arguments.values(), *words)[0]


def _python(job: Job, options: dict[str, Any]) -> float:
    function = getattr(uavphen, _FUNCTIONS.get(job.command, job.command.replace("-", "_")))
    return seconds_of(partial(function, *job.arguments.values(), **options))


def _qgis(job: Job, options: dict[str, Any]) -> float:
    with tempfile.TemporaryDirectory() as profile:
        places = {
            "QGIS_CUSTOM_CONFIG_PATH": profile,
            "QGIS_PLUGINPATH": str(ROOT / "qgis_plugin"),
            "QT_QPA_PLATFORM": "offscreen",
        }
        environment = os.environ | places | {"UAVPHEN_PROGRAM": str(Path(sys.executable).with_name("uavphen"))}
        run = partial(subprocess.run, env=environment, capture_output=True, check=True)
        run(["qgis_process", "plugins", "enable", "uavphen_qgis"])
        words = [f"{key.upper()}={value}" for key, value in (job.arguments | options).items()]
        return seconds_of(partial(run, ["qgis_process", "run", f"uavphen:{job.algorithm}", "--", *words]))
