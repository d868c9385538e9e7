"""Run what needs Ultralytics in a process of its own: the call goes to it pickled, on standard input.

Ultralytics patches other libraries, installs packages and sends analytics. Apart, it does none of that to the user's
program or settings, and torch never loads into a count that does not need it.
"""

import importlib
import importlib.util
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from uavphen.errors import InputError

_PROGRAM = "import sys; sys.path.append(sys.argv[1]); from uavphen.detect.workers import serve; serve()"
_DONE = "uavphen-done "


class WorkerError(Exception):
    """Its text is the last line that the worker wrote."""


def require_torch(who: str) -> None:
    if not all(importlib.util.find_spec(package) for package in ("ultralytics", "onnx")):
        raise InputError(f"{who} needs PyTorch. Install uavphen with its torch extra.")


def call_apart(function: str, *arguments: Any, on_progress: Callable[[float], None] = lambda done: None) -> None:
    """Call `module:function`, which may `report` how much of its work is done."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as call, tempfile.TemporaryFile() as errors:
        pickle.dump((function, arguments), call)
        call.seek(0)
        quiet = {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0", "YOLO_CONFIG_DIR": folder}
        patient = {"OMP_WAIT_POLICY": "PASSIVE"}  # spinning threads crawl as soon as another program takes a core
        environment = patient | dict(os.environ) | quiet | {"ULTRALYTICS_SAFE_LOAD": "1"}
        command = [sys.executable, "-P", "-c", _PROGRAM, str(Path(__file__).parents[2])]
        with subprocess.Popen(command, stdin=call, stdout=subprocess.PIPE, stderr=errors, env=environment) as worker:
            try:
                for line in worker.stdout or ():
                    if line.startswith(_DONE.encode()):
                        on_progress(float(line[len(_DONE) :]))
            except BaseException:
                worker.kill()
                raise
        if worker.returncode:
            errors.seek(0)
            last = errors.read().decode(errors="replace").strip().rpartition("\n")[2][:300]
            raise WorkerError(last if worker.returncode > 0 else "it was killed, perhaps for lack of memory")


def report(done: float) -> None:
    """In the worker. It fails once the caller is gone, so that no worker is left behind."""
    os.write(1, f"\n{_DONE}{done}\n".encode())


def serve() -> None:
    try:
        name, given = pickle.load(sys.stdin.buffer)
        module, _, attribute = name.partition(":")
        getattr(importlib.import_module(module), attribute)(*given)
    except Exception as error:
        raise SystemExit(" ".join(str(error).split()) or repr(error)) from error
