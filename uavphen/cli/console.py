"""Progress, notes, results and errors: for a person, or as JSON lines for a program."""

import functools
import json
import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from uavphen.errors import UavphenError

_LEAST_GAP_S = 0.1
_NO_LIBGL = (
    "OpenCV needs system libraries that this machine lacks ({}). On Debian or Ubuntu run "
    "`apt-get install libgl1 libglib2.0-0`; on Fedora or Red Hat, `dnf install mesa-libGL glib2`."
)


class Console:
    def __init__(self, mode: str) -> None:
        self._mode, self._stage, self._shown_at = mode, "", 0.0
        self._bar: Any = None
        # Windows has no signal with which a windowless parent can ask for a clean stop.
        self._cancel_file = os.environ.get("UAVPHEN_CANCEL_FILE")

    def progress(self, stage: str, done: int, total: int) -> None:
        if self._cancel_file and Path(self._cancel_file).exists():
            raise KeyboardInterrupt
        if stage == self._stage and done < total and time.monotonic() - self._shown_at < _LEAST_GAP_S:
            return
        if self._mode == "json":
            self._emit("progress", stage=stage, done=done, total=total)
        elif self._mode == "bar":
            if self._bar is None or (stage, total) != (self._stage, self._bar.total):
                from tqdm import tqdm

                self._clear()
                look = "{l_bar}{bar}| {n_fmt}/{total_fmt}, {remaining} left" if total > 1 else "{desc}..."
                self._bar = tqdm(desc=stage, total=total, initial=done, leave=False, disable=None, bar_format=look)
            self._bar.update(done - self._bar.n)
        self._stage, self._shown_at = stage, time.monotonic()

    def finish(self, text: str, notes: Iterable[str] = (), **facts: Any) -> None:
        self._clear()
        if self._mode == "json":
            self._emit("done", message=text, notes=list(notes), **facts)
            return
        for note in notes:
            click.echo(f"Note: {note}", err=True)
        click.echo(text)

    def failure(self, message: str) -> click.ClickException:
        self._clear()
        if self._mode == "json":
            self._emit("error", message=message)
        return click.ClickException(message)

    def _clear(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _emit(self, event: str, **facts: Any) -> None:
        click.echo(json.dumps({"event": event, **facts}, default=str))


def with_console(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command `--progress` and a console, and turn the errors that users can mend into messages."""

    @click.option(
        "--progress",
        type=click.Choice(["bar", "json", "none"]),
        default="bar",
        help="A progress bar, JSON lines on standard output, or nothing.",
    )
    @functools.wraps(command)
    def run(progress: str, **options: Any) -> None:
        console = Console(progress)
        try:
            command(console, **{name: value for name, value in options.items() if value is not None})
        except UavphenError as error:
            raise console.failure(str(error)) from error
        except ImportError as error:
            if not any(library in str(error) for library in ("libGL", "libglib", "libgthread")):
                raise
            raise console.failure(_NO_LIBGL.format(error)) from error

    return run
