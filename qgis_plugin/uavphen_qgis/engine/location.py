"""Where the engine is, and whether it can be used."""

from __future__ import annotations

import enum
import json
import os
import sys
from pathlib import Path

from qgis.core import QgsSettings
from qgis.PyQt.QtCore import QStandardPaths

from ..resources import tr
from .environment import qgis_python

_CHOSEN = "uavphen/program"


class State(enum.Enum):
    READY = enum.auto()
    MISSING = enum.auto()
    BROKEN = enum.auto()
    OUTDATED = enum.auto()

    def explain(self) -> str:
        return {
            State.READY: tr("The engine is ready."),
            State.MISSING: tr("The engine that does the counting is not set up yet."),
            State.BROKEN: tr("QGIS's Python has changed, or files are missing. The engine needs repairing."),
            State.OUTDATED: tr("The plugin is newer than its engine. The engine needs updating."),
        }[self]


def home() -> Path:
    """Outside the profile, which Windows would copy around the network."""
    return Path(
        QStandardPaths.writableLocation(QStandardPaths.StandardLocation.GenericDataLocation), "uavphen", "engine"
    )


def python_in(folder: Path) -> Path:
    return folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def wheel() -> Path | None:
    return next(Path(__file__).parent.glob("*.whl"), None)


def stamp() -> dict[str, str]:
    """What an engine is made from. Once any of it changes, the engine has to be made again."""
    bundled = wheel()
    return {
        "python": f"{qgis_python()} {sys.version_info.major}.{sys.version_info.minor}",
        "wheel": f"{bundled.name} {bundled.stat().st_size}" if bundled else "",
    }


def made_from() -> dict[str, str]:
    try:
        return json.loads((home() / "stamp.json").read_bytes())
    except (OSError, ValueError):
        return {}


def chosen_program() -> str:
    return QgsSettings().value(_CHOSEN, "") or os.environ.get("UAVPHEN_PROGRAM", "")


def choose_program(path: str) -> None:
    QgsSettings().setValue(_CHOSEN, path)


def state() -> State:
    if chosen_program():
        return State.READY if Path(chosen_program()).is_file() else State.MISSING
    if not home().exists():
        return State.MISSING
    if made_from().get("python") != stamp()["python"] or not python_in(home()).exists():
        return State.BROKEN
    return State.READY if made_from().get("wheel") == stamp()["wheel"] else State.OUTDATED


def command() -> list[str]:
    return [chosen_program()] if chosen_program() else [str(python_in(home())), "-P", "-m", "uavphen"]
