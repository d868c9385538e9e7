"""Work in the background, with a progress bar, the time left and a way to cancel."""

from __future__ import annotations

import html
import time
import traceback
from collections.abc import Callable
from typing import Any

from qgis.core import Qgis, QgsApplication, QgsMessageLog, QgsTask
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QHBoxLayout, QProgressBar, QPushButton, QWidget

from .engine.calls import Progress
from .engine.process import Cancelled, EngineError
from .resources import tr

Work = Callable[[Progress, Callable[[], bool]], dict[str, Any]]


class _Task(QgsTask):
    stepped = pyqtSignal(str, int, int)

    def __init__(self, title: str, work: Work) -> None:
        super().__init__(title, QgsTask.Flag.CanCancel | QgsTask.Flag.Silent)
        self._work = work
        self.outcome: dict[str, Any] | EngineError | None = None

    def run(self) -> bool:
        try:
            self.outcome = self._work(self._step, self.isCanceled)
        except Cancelled:
            self.outcome = None
        except EngineError as error:
            self.outcome = error
        except Exception as error:  # QGIS would swallow it
            self.outcome = EngineError(str(error), traceback.format_exc())
        return True

    def _step(self, stage: str, done: int, total: int) -> None:
        self.setProgress(100 * done / max(total, 1))
        self.stepped.emit(stage, done, total)


class Runner(QWidget):
    """Runs one piece of work at a time, and shows itself while it does."""

    busy = pyqtSignal(bool)
    failed = pyqtSignal(str, str)  # the message, and diagnostics

    def __init__(self) -> None:
        super().__init__()
        self._task: _Task | None = None
        self._stage, self._began = "", (0.0, 0)
        self.bar, self.cancel_button = QProgressBar(), QPushButton(tr("Cancel"))
        self.cancel_button.clicked.connect(self.cancel)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.bar)
        layout.addWidget(self.cancel_button)
        self.hide()

    @property
    def is_busy(self) -> bool:
        return self._task is not None

    def start(self, title: str, work: Work, then: Callable[[dict[str, Any]], None]) -> None:
        """`then` runs in the main thread, if the work succeeds."""
        if self.is_busy:
            return
        task = self._task = _Task(title, work)
        task.stepped.connect(self._show_step)
        task.taskCompleted.connect(lambda: self._end(task.outcome, then))
        task.taskTerminated.connect(lambda: self._end(task.outcome, then))
        self._show_step(title, 0, 1)
        self.cancel_button.setEnabled(True)
        self.show()
        self.busy.emit(True)
        QgsApplication.taskManager().addTask(task)

    def attempt(self, title: str, prepare: Callable[[], Work], then: Callable[[dict[str, Any]], None]) -> None:
        """As `start`, for work whose preparation may find that the user has left something out."""
        try:
            self.start(title, prepare(), then)
        except EngineError as error:
            self.failed.emit(str(error), error.diagnostics)

    def cancel(self) -> None:
        if self._task is not None:
            self.cancel_button.setEnabled(False)
            self._task.cancel()

    def _end(self, outcome: dict[str, Any] | EngineError | None, then: Callable[[dict[str, Any]], None]) -> None:
        self._task = None
        self.hide()
        self.busy.emit(False)
        if isinstance(outcome, EngineError):
            QgsMessageLog.logMessage(f"{outcome}\n{outcome.diagnostics}", "uavphen", Qgis.MessageLevel.Warning, False)
            self.failed.emit(str(outcome), outcome.diagnostics)
        elif outcome is not None:
            then(outcome)

    def _show_step(self, stage: str, done: int, total: int) -> None:
        if stage != self._stage or done < self._began[1]:
            self._stage, self._began = stage, (time.monotonic(), done)
        text, steps = f"{stage}…", done - self._began[1]
        if total > 1 and steps > 0:
            minutes, seconds = divmod(round((time.monotonic() - self._began[0]) / steps * (total - done)), 60)
            text = tr("{}: {}:{:02d} left").format(stage, minutes, seconds)
        self.bar.setRange(0, max(total, 1))
        self.bar.setValue(done)
        self.bar.setFormat(text)


def tell(iface: Any, text: str, level: Qgis.MessageLevel = Qgis.MessageLevel.Critical) -> None:
    """In the message bar, which takes HTML. Errors and warnings stay until they are closed."""
    iface.messageBar().pushMessage(
        "uavphen", html.escape(text, quote=False), level, 8 if level == Qgis.MessageLevel.Success else 0
    )
