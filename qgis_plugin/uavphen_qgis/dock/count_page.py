"""The usual path: flight, field, detector, count."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import QgsProject
from qgis.gui import QgsDoubleSpinBox, QgsFileWidget
from qgis.PyQt.QtCore import QTimer, pyqtSignal
from qgis.PyQt.QtWidgets import QFormLayout, QGroupBox, QMessageBox, QVBoxLayout, QWidget

from ..engine.calls import Call
from ..engine.process import EngineError
from ..layers import as_file, is_open, load_result, unload_result
from ..resources import tr
from ..tasks import Runner
from ..widgets import button, file_widget, scrolling
from .areas import AreaChooser
from .detector_box import DetectorBox
from .flight_box import FlightBox


class CountPage(QWidget):
    counted = pyqtSignal(dict)

    def __init__(self, iface: Any, runner: Runner) -> None:
        super().__init__()
        self._runner = runner
        self._closed: Path | None = None
        self.flight = FlightBox(iface)
        self.field = AreaChooser(iface, tr("Drawn field"), tr("Automatic"))
        self.plots = AreaChooser(iface, tr("Drawn plots"), tr("None"))
        self.cell = QgsDoubleSpinBox()
        self.cell.setRange(0.1, 1000)
        self.cell.setSuffix(" m")
        self.cell.setClearValue(5)
        self.cell.clear()
        self.detector = DetectorBox(runner, self._preview_source)
        self.output = file_widget(QgsFileWidget.StorageMode.SaveFile, "GeoPackage (*.gpkg)")
        self.output.setConfirmOverwrite(False)
        self.count_button = button(tr("Count"), self._count)
        self.count_button.setStyleSheet("font-weight: bold")
        self.flight.chosen.connect(self._suggest_output)
        self.flight.chosen.connect(self.detector.start_afresh)
        runner.busy.connect(self._reopen)

        where = QGroupBox(tr("2. Field"))
        form = QFormLayout(where)
        form.addRow(tr("Boundary"), self.field)
        form.addRow(tr("Plots"), self.plots)
        form.addRow(tr("Cell size"), self.cell)
        steps = QWidget()
        column = QVBoxLayout(steps)
        for box in (self.flight, where, self.detector):
            column.addWidget(box)
        column.addStretch()
        self._steps = scrolling(steps)
        self.detector.previewed.connect(lambda: QTimer.singleShot(50, self._scroll_to_preview))
        layout = QFormLayout(self)  # the last two stay in sight on a small screen
        layout.addRow(self._steps)
        layout.addRow(tr("Save as"), self.output)
        layout.addRow(self.count_button)

    def _scroll_to_preview(self) -> None:
        self._steps.verticalScrollBar().setValue(self.detector.y())

    def _suggest_output(self, source: Path) -> None:
        if source.name:
            self.output.setFilePath(str(source.with_name(f"{source.stem}_counts.gpkg")))

    def _source(self) -> str:
        if not self.flight.source:
            raise EngineError(tr("Choose a project first."))
        return self.flight.source

    def _preview_source(self) -> tuple[str, dict[str, Any]]:
        field = self.plots.layer if self.field.layer is None else self.field.layer
        return self._source(), {**self.flight.options(), "boundary": as_file(field)}

    def _count(self) -> None:
        output = Path(self.output.filePath())
        output = output if output.suffix.lower() == ".gpkg" else Path(f"{output}.gpkg")
        question = tr("{} exists. Count again and replace it? Your corrections are kept.").format(output.name)
        is_replacing = output.exists()
        if is_replacing and QMessageBox.question(self, "uavphen", question) != QMessageBox.StandardButton.Yes:
            return

        def call() -> Call:
            source, project = self._source(), QgsProject.instance()
            if not output.is_absolute():
                raise EngineError(tr("Choose a folder and a name to save the result as."))
            options = {**self.flight.options(), **self.detector.options(), "cell": self.cell.value()}
            for name, chooser in (("boundary", self.field), ("plots", self.plots)):
                chooser.stop_drawing()
                options[name] = as_file(chooser.layer)
                if str(options[name]).startswith(str(output)):
                    raise EngineError(
                        tr("The field or plots are a layer of {}. Save under another name.").format(output.name)
                    )
            if is_open(project, output):  # a file is never replaced under QGIS
                unload_result(project, output)
                self._closed = output
            return Call("count", [source], {**options, "output": output, "overwrite": is_replacing})

        self._runner.attempt(tr("Counting"), call, self.counted.emit)

    def _reopen(self, is_busy: bool) -> None:
        """Whether the recount worked or not, a whole result is there."""
        if not is_busy and self._closed is not None:
            load_result(QgsProject.instance(), self._closed)
            self._closed = None
