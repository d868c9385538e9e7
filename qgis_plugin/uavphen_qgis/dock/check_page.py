"""See organs in their raw frames, correct them, and measure the detector's bias."""

from __future__ import annotations

import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any

from qgis.core import QgsCoordinateTransform, QgsPointXY, QgsProcessingUtils, QgsProject, QgsVectorLayer
from qgis.gui import QgsFileWidget, QgsMapToolEmitPoint
from qgis.PyQt.QtCore import QPointF, QUrl
from qgis.PyQt.QtGui import QDesktopServices
from qgis.PyQt.QtWidgets import QComboBox, QFormLayout, QGroupBox, QVBoxLayout, QWidget

from ..engine.calls import Call
from ..layers import load_result, refresh_result, release_raster
from ..resources import tr
from ..tasks import Runner
from ..widgets import button, file_widget, label, narrow, row
from .guided_check import GuidedCheck
from .picture import Picture

_PICK_PX = 8


class CheckPage(QWidget):
    def __init__(self, iface: Any, runner: Runner) -> None:
        super().__init__()
        self._canvas, self._runner = iface.mapCanvas(), runner
        self._shown: dict[str, Any] = {}
        self._chosen: int | None = None
        self.guided: GuidedCheck | None = None
        self.file, self.summary = file_widget(kinds="GeoPackage (*.gpkg)", hint=tr("A result to check")), label()
        self.pick_button = button(tr("Pick an organ or a place on the map"), self._toggle_picking, checkable=True)
        self.picture, self.views, self.classes = Picture(), narrow(QComboBox()), narrow(QComboBox())
        self.delete_button = button(tr("Delete organ"), lambda: self._edit({"delete": self._chosen}))
        self.undo_button = button(tr("Undo last edit"), lambda: self._edit({"undo": True}))
        self.labels_folder = file_widget(QgsFileWidget.StorageMode.GetDirectory, hint=tr("Folder for labels"))
        self.export_button = button(tr("Export as labels"), self._export)
        self.guided_button, self.verdict = button(tr("Count 20 random patches"), self._start_check), label(bold=True)
        self.tool = QgsMapToolEmitPoint(self._canvas)
        self.tool.setButton(self.pick_button)

        self._patch = QWidget()
        form = QFormLayout(self._patch)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow(row(self.views, self.classes, self.delete_button))
        form.addRow(self.picture)
        form.addRow(label(tr("Click a box to choose it. Click a missed organ, or drag a box around it, to add it.")))
        self._boxes = QGroupBox(tr("Correct")), QGroupBox(tr("Measure the detector's bias"))
        contents = (
            (self.pick_button, self._patch, self.undo_button, row(self.labels_folder, self.export_button)),
            (self.guided_button, self.verdict),
        )
        layout = QVBoxLayout(self)
        self._report_button = button(tr("Report"), self._open_report)
        layout.addWidget(row(self.file, self._report_button))
        layout.addWidget(self.summary)
        for box, widgets in zip(self._boxes, contents):
            column = QVBoxLayout(box)
            for widget in widgets:
                column.addWidget(widget)
            layout.addWidget(box)
        layout.addStretch()

        self.file.fileChanged.connect(self._open)
        self.tool.canvasClicked.connect(self._pick)
        self.views.activated.connect(self._show_view)
        self.picture.box_clicked.connect(self._choose)
        self.picture.ground_clicked.connect(self._add)
        self.picture.box_drawn.connect(lambda box: self._add(box.center(), (box.width(), box.height())))
        runner.busy.connect(self._take_back_raster)
        self._open("")

    def show_result(self, done: dict[str, Any]) -> None:
        self.file.setFilePath(done["output"])
        self._open(done["output"])
        self._summarise(done)

    @property
    def _result(self) -> Path:
        return Path(self.file.filePath())

    def _open(self, path: str) -> None:
        is_result = bool(path) and Path(path).is_file() and QgsVectorLayer(f"{path}|layername=organs").isValid()
        for widget in (*self._boxes, self._report_button):
            widget.setEnabled(is_result)
        self._shown = {}
        self._patch.hide()
        self.verdict.hide()
        self.summary.setText(tr("This is not a result of uavphen.") if path and not is_result else "")
        if is_result:
            load_result(QgsProject.instance(), self._result)

    def _summarise(self, done: dict[str, Any]) -> None:
        self.summary.setText(
            "\n".join(
                [tr("{count:,} organs on {covered_m2:,.1f} m², {density:.2f} per m².").format(**done), *done["notes"]]
            )
        )

    def _open_report(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(self._result.with_suffix(".html"))))

    def _toggle_picking(self) -> None:
        (self._canvas.setMapTool if self.pick_button.isChecked() else self._canvas.unsetMapTool)(self.tool)

    def _pick(self, point: QgsPointXY, *_: object) -> None:
        crs = QgsVectorLayer(f"{self._result}|layername=organs").crs()
        to_result = QgsCoordinateTransform(self._canvas.mapSettings().destinationCrs(), crs, QgsProject.instance())
        at, beside = (
            to_result.transform(QgsPointXY(point.x() + px * self._canvas.mapUnitsPerPixel(), point.y()))
            for px in (0, _PICK_PX)
        )
        self._look({"at": (at.x(), at.y()), "within": at.distance(beside)})

    def _look(self, where: dict[str, Any]) -> None:
        options = {**where, "output": Path(QgsProcessingUtils.tempFolder(), "uavphen-crops"), "overwrite": True}
        self._runner.start(tr("Reading the frames"), Call("crops", [self._result], options), self._show)

    def _show(self, shown: dict[str, Any]) -> None:
        frame, kind = self.views.currentData(), self.classes.currentText()
        self._shown, self._chosen = shown, shown["organ"]
        self.views.clear()
        for number, view in enumerate(shown["views"], 1):
            self.views.addItem(tr("{} ({} of {})").format(view["frame"], number, len(shown["views"])), view["frame"])
        self.views.setCurrentIndex(max(self.views.findData(frame), 0))
        self.classes.clear()
        self.classes.addItems(shown["classes"])
        self.classes.setCurrentText(kind)
        self.classes.setVisible(len(shown["classes"]) > 1)
        self._patch.show()
        self._show_view()

    @property
    def view(self) -> dict[str, Any]:
        return self._shown["views"][self.views.currentIndex()]

    def _show_view(self, *_: object) -> None:
        self.picture.show_image(self.view["image"])
        self._choose(self._chosen)

    def _choose(self, organ: int | None) -> None:
        self._chosen = organ
        self.picture.show_boxes(self.view["boxes"], organ)
        self.delete_button.setEnabled(organ is not None)

    def _add(self, at: QPointF, size: tuple[float, float] | None = None) -> None:
        left, top = self.view["origin"]
        self._edit(
            {"add": (self.view["frame"], left + at.x(), top + at.y()), "box": size, "class": self.classes.currentText()}
        )

    def _edit(self, options: dict[str, Any]) -> None:
        def show_again(done: dict[str, Any]) -> None:
            self._summarise(done)
            if self._shown:
                self._look({"at": tuple(self._shown["at"]), "within": 0, "frame": self.view["frame"]})

        self._change(Call("edit", [self._result], options), show_again)

    def _change(self, call: Call, then: Callable[[dict[str, Any]], None]) -> None:
        release_raster(QgsProject.instance(), self._result)
        self._runner.start(tr("Saving"), call, then)

    def _take_back_raster(self, is_busy: bool) -> None:
        if not is_busy and self._result.is_file():
            refresh_result(QgsProject.instance(), self._result)

    def _export(self) -> None:
        folder = self.labels_folder.filePath() or self._result.with_name(f"{self._result.stem}_labels")
        call = Call("labels", [self._result], {"output": folder})
        self._runner.start(tr("Exporting labels"), call, lambda done: self.summary.setText(done["message"]))

    def _start_check(self) -> None:
        result, seed = self._result, secrets.randbelow(10**6)
        options = {"output": Path(QgsProcessingUtils.tempFolder(), "uavphen-check"), "overwrite": True, "seed": seed}

        def show_patches(done: dict[str, Any]) -> None:
            self.guided = GuidedCheck(self, done["patches"])
            self.guided.setModal(True)
            self.guided.counted.connect(judge)
            self.guided.show()

        def judge(counts: list[int]) -> None:
            self._change(Call("check", [result], {"counts": ",".join(map(str, counts)), "seed": seed}), show_verdict)

        def show_verdict(done: dict[str, Any]) -> None:
            self.verdict.setText(done["message"])
            self.verdict.show()

        self._runner.start(tr("Choosing patches"), Call("check", [result], options), show_patches)
