"""Each command on a small and a large input, through the command line, Python and QGIS."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from harness import flight, python

import uavphen

ROOT = Path(__file__).resolve().parents[1]
Job = tuple[str, dict[str, Any], dict[str, Any]]  # the command, its arguments by their QGIS names, and its options
_ALGORITHMS = ("count", "density", "compare", "report", "plots")


def commands() -> None:
    small, large = ROOT / "sample_projects" / "simulated-cotton", flight("--size 103 --dsm-low 0.15 --seed 3")
    columns = [_times(small, {"model": "cotton-bolls"}), _times(large, {"detections": large / "detections"})]
    print("| Command | Sample: command line, Python, QGIS | 1 ha, boxes given: the same |\n|---|---|---|")
    for name in columns[0]:
        print(f"| `{name}` | {columns[0][name]} | {columns[1][name]} |")


def _times(folder: Path, boxes: dict[str, Any]) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as temporary:
        scratch, project, field = Path(temporary), folder / "flight.psx", folder / "field.geojson"
        result = uavphen.count(project, scratch / "result.gpkg", boundary=field, **boxes)
        pd.DataFrame(result.organs[["id", "frame", "u", "v"]]).to_csv(scratch / "pixels.csv", index=False)
        jobs: list[Job] = [
            ("inspect", {"SOURCE": project}, {}),
            ("count", {"SOURCE": project}, {"boundary": field, **boxes, "output": ".gpkg"}),
            ("density", {"RESULT": result.path}, {"cell": 0.5, "output": ".gpkg"}),
            ("compare", {"A": result.path, "B": result.path}, {"output": ".gpkg"}),
            ("report", {"RESULT": result.path}, {"output": ".html"}),
            ("plots", {"CORNERS": field}, {"ranges": 20, "rows": 50, "output": ".gpkg"}),
            (
                "to-frames",
                {"SOURCE": project, "PLACES": folder / "truth.csv"},
                {"crs": result.census.crs.to_string(), "output": ".csv"},
            ),
            ("to-map", {"SOURCE": project, "PIXELS": scratch / "pixels.csv"}, {"output": ".csv"}),
        ]
        times = {}
        for name, arguments, options in jobs:
            ways = [_command_line, _python, *[_qgis] * (name in _ALGORITHMS and bool(shutil.which("qgis_process")))]
            outputs = [
                {"output": scratch / f"{name}{n}{options['output']}"} if "output" in options else {} for n in range(3)
            ]
            times[name] = ", ".join(
                f"{way((name, arguments, options | out)):.1f}" for way, out in zip(ways, outputs, strict=False)
            )
        edit = python("-m", "uavphen", "edit", result.path, "--delete", 1)[0]
        return times | {"edit": f"{edit:.1f}, {_seconds(partial(uavphen.edit, result.path, delete=[2])):.1f}"}


def _command_line(job: Job) -> float:
    name, arguments, options = job
    return python("-m", "uavphen", name, *arguments.values(), *(f"--{key}={value}" for key, value in options.items()))[
        0
    ]


def _python(job: Job) -> float:
    name, arguments, options = job
    return _seconds(partial(getattr(uavphen, name.replace("-", "_")), *arguments.values(), **options))


def _qgis(job: Job) -> float:
    name, arguments, options = job
    with tempfile.TemporaryDirectory() as profile:
        places = {
            "QGIS_CUSTOM_CONFIG_PATH": profile,
            "QGIS_PLUGINPATH": str(ROOT / "qgis_plugin"),
            "QT_QPA_PLATFORM": "offscreen",
        }
        environment = os.environ | places | {"UAVPHEN_PROGRAM": str(Path(sys.executable).with_name("uavphen"))}
        run = partial(subprocess.run, env=environment, capture_output=True, check=True)
        run(["qgis_process", "plugins", "enable", "uavphen_qgis"])
        words = [f"{key.upper()}={value}" for key, value in (arguments | options).items()]
        return _seconds(partial(run, ["qgis_process", "run", f"uavphen:{name}", "--", *words]))


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
