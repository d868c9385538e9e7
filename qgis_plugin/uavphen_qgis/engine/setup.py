"""Make the engine's own environment from QGIS's Python. Nothing is installed into QGIS."""

from __future__ import annotations

import json
import platform
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from qgis.core import Qgis

from ..resources import tr
from . import location
from .calls import Progress
from .environment import child_environment, proxy_environment, qgis_python
from .process import EngineError, run_lines

_NEEDED_BYTES = 2_000_000_000
_USUAL_PACKAGES = 90


@dataclass
class Setup:
    """The new environment is built beside the old one, which stays in use if that fails or is cancelled."""

    with_torch: bool = False
    wheels: str = ""  # a folder to install from, instead of the network
    proxy: dict[str, str] = field(default_factory=proxy_environment)

    def __call__(self, progress: Progress, is_cancelled: Callable[[], bool]) -> dict[str, Any]:
        home, draft = location.home(), location.home().with_name("engine-new")
        try:
            shutil.rmtree(draft, ignore_errors=True)
            self._build(draft, progress, is_cancelled)
            made_from = {**location.stamp(), "extra": "torch" if self.with_torch else ""}
            (draft / "stamp.json").write_text(json.dumps(made_from), encoding="utf-8")
            shutil.rmtree(home, ignore_errors=True)
            draft.rename(home)
        except OSError as error:
            raise EngineError(tr("Cannot write to {}: {}").format(home.parent, error), _system()) from error
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        return {}

    def _build(self, folder: Path, progress: Progress, is_cancelled: Callable[[], bool]) -> None:
        python, wheel = qgis_python(), location.wheel()
        if python is None or sys.version_info[:2] < (3, 11):
            message = tr(
                "The engine needs Python 3.11 or later, and this QGIS has {}. "
                "Update QGIS, or choose an existing uavphen."
            )
            raise EngineError(message.format(platform.python_version() if python else tr("none to lend")), _system())
        if wheel is None:
            raise EngineError(tr("This copy of the plugin has no engine inside. Install it from its zip."), _system())
        folder.parent.mkdir(parents=True, exist_ok=True)
        if shutil.disk_usage(folder.parent).free < _NEEDED_BYTES * (4 if self.with_torch else 1):
            raise EngineError(tr("There is too little free space in {}.").format(folder.parent), _system())
        collected = []

        def follow(line: str) -> None:
            if line.startswith(("Collecting", "Processing")):
                collected.append(line)
                progress(tr("Fetching libraries"), len(collected), max(_USUAL_PACKAGES, len(collected) + 5))
            elif line.startswith("Installing collected"):
                progress(tr("Installing libraries"), 0, 1)

        def step(stage: str, *command: object) -> None:
            progress(stage, 0, 1)
            status, tail = run_lines(command, {**child_environment(), **self.proxy}, follow, is_cancelled)
            if status:
                tail = tail.replace(self.proxy.get("PIP_PROXY", "\0"), "(QGIS's proxy)")
                raise EngineError(self._cause(tail), f"{_system()}\n{[str(word) for word in command]}\n{tail}")

        own = location.python_in(folder)
        source = ["--no-index", "--find-links", self.wheels] if self.wheels else []
        quiet = ["--no-input", "--disable-pip-version-check", "--progress-bar", "off", "--prefer-binary"]
        step(tr("Making an environment"), python, "-I", "-m", "venv", folder)
        step(
            tr("Fetching libraries"),
            own,
            "-I",
            "-m",
            "pip",
            "install",
            *quiet,
            *source,
            f"{wheel}{'[torch]' * self.with_torch}",
        )
        step(tr("Testing the engine"), own, "-I", "-m", "uavphen", "demo", folder / "test", "--progress", "none")
        shutil.rmtree(folder / "test")

    def _cause(self, output: str) -> str:
        causes = {
            "ensurepip": tr("This Python cannot make environments. On Debian or Ubuntu, install python3-venv."),
            "No space left": tr("The disk is full."),
            "CERTIFICATE_VERIFY_FAILED": tr(
                "The network's certificate was not accepted. Install from a folder of wheels."
            ),
            "ProxyError": tr("The proxy did not let the download through. Check Settings > Options > Network."),
            "NewConnectionError": tr(
                "The libraries could not be reached. Connect, or install from a folder of wheels."
            ),
            "Long Path": tr("A path is too long for Windows. Turn on its support for long paths."),
        }
        last = output.rpartition("\n")[2]
        if self.wheels and "No matching distribution" in output:
            return tr("{} lacks a wheel for this Python. {}").format(self.wheels, last)
        return next(
            (cause for sign, cause in causes.items() if sign in output), tr("The set-up failed. {}").format(last)
        )


def _system() -> str:
    return f"QGIS {Qgis.version()}, {platform.platform()}, Python {sys.version} at {qgis_python()}, {location.stamp()}"
