"""Run a program to its end, line by line, from a thread that may be cancelled. No shell is involved."""

from __future__ import annotations

import os
import queue
import signal
import subprocess  # nosec B404
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path

_POLL_S = 0.05
_TAIL_LINES = 200


class Cancelled(Exception):
    """The user stopped it."""


class EngineError(Exception):
    def __init__(self, message: str, diagnostics: str = "") -> None:
        super().__init__(message)
        self.diagnostics = diagnostics


def run_lines(
    command: Sequence[object],
    environment: dict[str, str],
    on_line: Callable[[str], None],
    is_cancelled: Callable[[], bool],
    ask_to_stop: Callable[[], float] = lambda: 0.0,
) -> tuple[int, str]:
    """The exit status and the last lines. `ask_to_stop` returns the seconds to wait before killing it."""
    try:
        process = subprocess.Popen(  # nosec B603
            [str(word) for word in command],
            env=environment,
            cwd=Path.home(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except OSError as error:
        raise EngineError(f"{command[0]}: {error.strerror}") from error
    lines: queue.Queue[str | None] = queue.Queue()
    threading.Thread(target=_pump, args=(process, lines), daemon=True).start()
    tail: deque[str] = deque(maxlen=_TAIL_LINES)
    deadline = None
    try:
        while deadline is None or time.monotonic() < deadline:
            if deadline is None and is_cancelled():
                deadline = time.monotonic() + ask_to_stop()
            try:
                line = lines.get(timeout=_POLL_S)
            except queue.Empty:
                continue
            if line is None:
                process.wait()
                break
            tail.append(line)
            on_line(line)
    finally:
        if process.poll() is None:
            _kill_tree(process)
    if deadline is not None and process.returncode:
        raise Cancelled
    return process.returncode, "\n".join(tail)


def _pump(process: subprocess.Popen[str], lines: queue.Queue[str | None]) -> None:
    if process.stdout is not None:
        with process.stdout as stream:
            for line in stream:
                lines.put(line.rstrip())
    lines.put(None)


def _kill_tree(process: subprocess.Popen[str]) -> None:
    if sys.platform == "win32":
        taskkill = Path(os.environ["SYSTEMROOT"], "System32", "taskkill.exe")
        command = [str(taskkill), "/F", "/T", "/PID", str(process.pid)]
        subprocess.run(command, capture_output=True, check=False, creationflags=subprocess.CREATE_NO_WINDOW)  # nosec B603
    else:
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
