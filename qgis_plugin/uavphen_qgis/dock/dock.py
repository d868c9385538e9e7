"""The dock's frame: the engine's state, the two pages, and the progress bar that they share."""

from __future__ import annotations

import itertools
from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsProject, QgsVectorLayer
from qgis.gui import QgsDockWidget
from qgis.PyQt.QtCore import QStandardPaths
from qgis.PyQt.QtWidgets import QTabWidget, QVBoxLayout, QWidget

from ..engine import location
from ..engine.calls import Call
from ..engine_dialog import EngineDialog
from ..resources import tr
from ..tasks import Runner, tell
from ..widgets import button, label, row, scrolling
from .check_page import CheckPage
from .count_page import CountPage


class Dock(QgsDockWidget):
    def __init__(self, iface: Any) -> None:
        super().__init__("uavphen")
        self.setObjectName("uavphen")
        self.setMinimumWidth(400)
        self._iface, self._has_models = iface, False
        self.runner = Runner()
        self.count_page, self.check_page = CountPage(iface, self.runner), CheckPage(iface, self.runner)
        self.engine_dialog = EngineDialog(iface.mainWindow())
        self.engine_button, self._engine_state = button(tr("Engine…"), self.open_engine), label(bold=True)
        self.sample_button = button(tr("Open the sample"), self.open_sample)
        self.tabs = QTabWidget()
        self.tabs.addTab(self.count_page, tr("Count"))
        self.tabs.addTab(scrolling(self.check_page), tr("Check"))
        for page in (self.count_page, self.check_page):
            self.runner.busy.connect(page.setDisabled)
        body = QWidget()
        layout = QVBoxLayout(body)
        for widget in (self._engine_state, row(self.sample_button, self.engine_button), self.tabs, self.runner):
            layout.addWidget(widget)
        self.setWidget(body)

        self.runner.busy.connect(self.sample_button.setDisabled)
        self.runner.failed.connect(lambda message, _: tell(iface, message))
        self.count_page.counted.connect(self._show_result)
        self.engine_dialog.changed.connect(self._meet_engine)
        self.visibilityChanged.connect(lambda is_visible: self._meet_engine() if is_visible else None)

    def open(self) -> None:
        self.setUserVisible(True)

    def open_engine(self) -> None:
        if not self.engine_dialog.runner.is_busy:
            self.engine_dialog.refresh()
        self.engine_dialog.show()
        self.engine_dialog.raise_()

    def open_sample(self) -> None:
        if location.state() is not location.State.READY:
            self.open_engine()
            return
        documents = Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation))
        folders = (documents / f"uavphen-sample-{number}" for number in itertools.count(1))
        call = Call("demo", [next(folder for folder in folders if not folder.exists())])
        self.runner.start(tr("Drawing a simulated flight"), call, self._show_sample)
        self.open()

    def shut_down(self) -> None:
        canvas = self._iface.mapCanvas()
        for runner in (self.runner, self.count_page.flight.runner, self.engine_dialog.runner):
            runner.cancel()
        self.count_page.field.stop_drawing()
        self.count_page.plots.stop_drawing()
        canvas.unsetMapTool(self.check_page.tool)
        self.engine_dialog.deleteLater()

    def _meet_engine(self) -> None:
        state = location.state()
        is_ready = state is location.State.READY
        self._engine_state.setText(state.explain())
        self._engine_state.setVisible(not is_ready)
        self.tabs.setEnabled(is_ready)
        if is_ready and not self._has_models:
            self.runner.start(tr("Starting the engine"), Call("models"), self._offer_models)

    def _offer_models(self, done: dict[str, Any]) -> None:
        self._has_models = True
        self.count_page.detector.offer([card["name"] for card in done["models"]])

    def _show_sample(self, done: dict[str, Any]) -> None:
        self._show_result(done)
        self.count_page.flight.project.setFilePath(str(Path(done["output"]).with_name("flight.psx")))
        self._meet_engine()

    def _show_result(self, done: dict[str, Any]) -> None:
        cells, canvas = QgsVectorLayer(f"{done['output']}|layername=cells"), self._iface.mapCanvas()
        if not QgsProject.instance().mapLayers():
            QgsProject.instance().setCrs(cells.crs())
        self.check_page.show_result(done)
        self.tabs.setCurrentIndex(1)
        canvas.setExtent(canvas.mapSettings().layerExtentToOutputExtent(cells, cells.extent()).scaled(1.15))
        canvas.refresh()
        tell(self._iface, done["message"].splitlines()[0], Qgis.MessageLevel.Success)
        for note in done["notes"]:
            tell(self._iface, note, Qgis.MessageLevel.Warning)
