"""Step 1: choose the flight, and see what it holds and lacks."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.gui import QgsDoubleSpinBox, QgsFileWidget
from qgis.PyQt.QtCore import QTimer, pyqtSignal
from qgis.PyQt.QtWidgets import QFormLayout, QGroupBox, QLineEdit

from ..engine.calls import Call
from ..resources import tr
from ..tasks import Runner
from ..widgets import file_widget, label
from .backdrop import show_mosaic, show_outline

_PROJECT_FILES = "*.psx *.psz *.xml *.p4d *camera_parameters.txt reconstruction.json shots.geojson *.tif *.tiff"
_TYPING_MS = 400


class FlightBox(QGroupBox):
    chosen = pyqtSignal(Path)

    def __init__(self, iface: Any) -> None:
        super().__init__(tr("1. Flight"))
        self._canvas = iface.mapCanvas()
        self.project = file_widget(
            kinds=tr("Projects and orthomosaics") + f" ({_PROJECT_FILES})", hint=tr("Metashape, Pix4D, ODM or a mosaic")
        )
        self.dsm = file_widget(kinds="GeoTIFF (*.tif *.tiff)")
        self.images = file_widget(QgsFileWidget.StorageMode.GetDirectory)
        self.altitude = QgsDoubleSpinBox()
        self.altitude.setRange(0, 500)
        self.altitude.setSuffix(" m")
        self.altitude.setDecimals(1)
        self.altitude.setClearValue(0, tr("Only if there is no DSM"))
        self.chunk = QLineEdit()
        self.summary, self.problems = label(), label()
        self.problems.setStyleSheet("color: #b3541e")
        self.runner = Runner()
        self.runner.failed.connect(lambda message, _: self._show_problems([message]))

        self._form = form = QFormLayout(self)
        for title, widget in {
            tr("Project"): self.project,
            tr("Chunk"): self.chunk,
            tr("Frames"): self.images,
            tr("DSM"): self.dsm,
            tr("Altitude"): self.altitude,
        }.items():
            form.addRow(title, widget)
        for widget in (self.runner, self.summary, self.problems):
            form.addRow(widget)
        self._timer = QTimer(self, singleShot=True, interval=_TYPING_MS)
        self._timer.timeout.connect(self.inspect)
        self.project.fileChanged.connect(self._start_afresh)
        for signal in (
            self.dsm.fileChanged,
            self.images.fileChanged,
            self.altitude.valueChanged,
            self.chunk.textEdited,
        ):
            signal.connect(lambda _: self._timer.start())
        self._start_afresh("")

    @property
    def source(self) -> str:
        return self.project.filePath()

    @property
    def is_mosaic(self) -> bool:
        return self.source.lower().endswith((".tif", ".tiff"))

    def options(self) -> dict[str, Any]:
        surface = {"dsm": self.dsm.filePath()} if self.dsm.filePath() else {"altitude": self.altitude.value() or None}
        return {} if self.is_mosaic else {"images": self.images.filePath(), "chunk": self.chunk.text(), **surface}

    def inspect(self) -> None:
        if self.runner.is_busy:
            self._timer.start()
        elif self.is_mosaic:
            show_mosaic(self._canvas, Path(self.source))
        elif self.source:
            self.runner.start(tr("Reading the project"), Call("inspect", [self.source], self.options()), self._show)

    def _start_afresh(self, source: str) -> None:
        """Another flight's DSM or frames must not carry over."""
        for widget in (self.dsm, self.images):
            widget.setFilePath("")
            widget.lineEdit().setPlaceholderText("")
        self.chunk.clear()
        self.altitude.clear()
        for widget in (self.dsm, self.images, self.altitude):
            self._show_row(widget, bool(source) and not self.is_mosaic)
        self._show_row(self.chunk, False)
        self.summary.hide()
        self._show_problems([])
        if source:
            self.chosen.emit(Path(source))
            self._timer.start()

    def _show_row(self, widget: Any, is_shown: bool) -> None:
        widget.setVisible(is_shown)
        self._form.labelForField(widget).setVisible(is_shown)

    def _show_problems(self, problems: list[str]) -> None:
        self.problems.setText("\n".join(problems))
        self.problems.setVisible(bool(problems))
        if any("--chunk" in problem for problem in problems):
            self._show_row(self.chunk, True)

    def _show(self, facts: dict[str, Any]) -> None:
        found_dsm = tr("Found: {}").format(Path(facts["dsm"]).name) if facts["dsm"] else tr("None found")
        self.dsm.lineEdit().setPlaceholderText(found_dsm)
        self.images.lineEdit().setPlaceholderText(tr("Found: {images_found} of {frames}").format(**facts))
        text = tr("{aligned} frames aligned by {program}.").format(**facts)
        if facts["resolution_mm"]:
            text += " " + tr("{resolution_mm:.1f} mm a pixel, from {altitude_m:.1f} m.").format(**facts)
        if facts["front_overlap"] is not None:
            text += " " + tr("Overlap {front_overlap:.0%} and {side_overlap:.0%}.").format(**facts)
        self.summary.setText(text)
        self.summary.show()
        self._show_problems(facts["problems"])
        if facts["outline"]:
            show_outline(self._canvas, facts["outline"], facts["result_crs"])
        if facts["orthomosaic"]:
            show_mosaic(self._canvas, Path(facts["orthomosaic"]))
