"""One command of the engine."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..resources import tr
from . import location
from .environment import child_environment
from .process import EngineError, run_lines

Progress = Callable[[str, int, int], None]
_GRACE_S = 20.0  # for the engine to remove its drafts


@dataclass
class Call:
    """Options are named as the command's. True is a flag, a tuple several values, and a list repeats the option."""

    name: str
    arguments: Sequence[object] = ()
    options: Mapping[str, Any] = field(default_factory=dict)

    def words(self) -> list[str]:
        words = [self.name, "--progress", "json"]
        for name, given in self.options.items():
            for value in given if isinstance(given, list) else [given]:
                if value is True:
                    words.append(f"--{name}")
                elif value is not None and value is not False and value != "":
                    words += [f"--{name}", *map(str, value if isinstance(value, tuple) else [value])]
        return [*words, "--", *map(str, self.arguments)]

    def __call__(self, progress: Progress, is_cancelled: Callable[[], bool]) -> dict[str, Any]:
        """Blocks, and returns the engine's last word. Errors are raised in its own words."""
        if (state := location.state()) is not location.State.READY:
            raise EngineError(state.explain() + " " + tr("Open Raster > uavphen > Engine."))
        events: dict[str, dict[str, Any]] = {}

        def read(line: str) -> None:
            if line.startswith('{"event"'):
                event = json.loads(line)
                events[event["event"]] = event
                if event["event"] == "progress":
                    progress(event["stage"], event["done"], event["total"])

        command = [*location.command(), *self.words()]
        with tempfile.TemporaryDirectory() as folder:
            cancel_file = Path(folder, "cancel")

            def ask_to_stop() -> float:
                cancel_file.touch()
                return _GRACE_S

            environment = {**child_environment(), "UAVPHEN_CANCEL_FILE": str(cancel_file)}
            status, tail = run_lines(command, environment, read, is_cancelled, ask_to_stop)
        if status == 0 and "done" in events:
            return events["done"]
        stopped = tr("The engine stopped: {}").format(tail.rpartition("\n")[2] or status)
        raise EngineError(events.get("error", {}).get("message", stopped), f"{command}\n{tail}")
