"""Step 3: choose a detector and try it on a patch, or draw the first boxes for a crop that has none."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingUtils
from qgis.gui import QgsFileWidget
from qgis.PyQt.QtCore import QRectF, Qt, pyqtSignal
from qgis.PyQt.QtWidgets import QComboBox, QFormLayout, QGroupBox, QLabel, QLineEdit, QSlider, QVBoxLayout, QWidget

from ..engine.calls import Call
from ..engine.process import EngineError
from ..resources import tr
from ..tasks import Runner
from ..widgets import button, file_widget, label, narrow, row
from .picture import Picture

_OWN_FILE, _NO_DETECTOR = "file", "none"


class DetectorBox(QGroupBox):
    """`source` gives the flight's path and the options that `preview` needs for it."""

    previewed = pyqtSignal()

    def __init__(self, runner: Runner, source: Callable[[], tuple[str, dict[str, Any]]]) -> None:
        super().__init__(tr("3. Detector"))
        self._runner, self._source = runner, source
        self._patch, self._is_moved = 0, False
        self._shown: dict[str, Any] = {}
        self._boxes: list[dict[str, Any]] = []
        self.models = narrow(QComboBox())
        self.file = file_widget(kinds=tr("Models") + " (*.onnx *.pt *.pth)")
        self.preview_button = button(tr("Preview"), self._preview)
        self.picture, self.caption = Picture(), label()
        self.slider, self._reading = QSlider(Qt.Orientation.Horizontal, minimum=5, maximum=95), QLabel()
        self._confidence_row = row(self.slider, self._reading)
        self.class_name = QLineEdit(placeholderText=tr("What you box, such as flower"))
        self.folder = file_widget(QgsFileWidget.StorageMode.GetDirectory, hint=tr("Folder for the labels"))
        self.save_button = button(tr("Save boxes"), self._save)
        self._drawing = QWidget()
        drawing = QFormLayout(self._drawing)
        drawing.setContentsMargins(0, 0, 0, 0)
        drawing.addRow(self.class_name)
        drawing.addRow(row(self.folder, self.save_button))
        layout = QVBoxLayout(self)
        for widget in (
            row(self.models, self.preview_button),
            self.file,
            self.picture,
            self._confidence_row,
            self.caption,
            self._drawing,
        ):
            layout.addWidget(widget)

        self.offer([])
        self.models.currentIndexChanged.connect(self.start_afresh)
        self.file.fileChanged.connect(self.start_afresh)
        self.slider.valueChanged.connect(self._slide)
        self.picture.box_drawn.connect(self._draw)
        self.picture.box_clicked.connect(self._erase)

    def offer(self, names: list[str]) -> None:
        self.models.clear()
        for name in names:
            self.models.addItem(name, name)
        self.models.addItem(tr("My own model file"), _OWN_FILE)
        self.models.addItem(tr("None yet: draw the first boxes"), _NO_DETECTOR)
        self.start_afresh()

    def options(self) -> dict[str, Any]:
        """The model, and the confidence if the user has moved it from the model's own."""
        if not self._model:
            raise EngineError(tr("Choose a detector first."))
        return {"model": self._model, "confidence": self.slider.value() / 100 if self._is_moved else None}

    def start_afresh(self, *_: object) -> None:
        self._patch, self._is_moved = 0, False
        self.file.setVisible(self.models.currentData() == _OWN_FILE)
        self.preview_button.setText(tr("Preview"))
        for widget in (self.picture, self._confidence_row, self.caption, self._drawing):
            widget.hide()

    @property
    def _model(self) -> str | None:
        choice = self.models.currentData()
        return {_OWN_FILE: self.file.filePath(), _NO_DETECTOR: None}.get(choice, choice)

    def _preview(self) -> None:
        def call() -> Call:
            source, options = self._source()
            image = QgsProcessingUtils.generateTempFilename("preview.png")
            return Call("preview", [source], {**options, "model": self._model, "patch": self._patch, "output": image})

        self._runner.attempt(tr("Looking at a patch"), call, self._show)

    def _show(self, shown: dict[str, Any]) -> None:
        self._patch, self._shown, self._boxes = self._patch + 1, shown, shown["boxes"]
        self.preview_button.setText(tr("Another patch"))
        self.picture.show_image(shown["image"])
        self.caption.show()
        self._confidence_row.setVisible(shown["confidence"] is not None)
        self._drawing.setVisible(shown["confidence"] is None)
        if shown["confidence"] is not None and not self._is_moved:
            self.slider.setValue(round(100 * shown["confidence"]))
            self._is_moved = False
        self._redraw()
        self.previewed.emit()

    def _slide(self, value: int) -> None:
        self._is_moved = value != round(100 * (self._shown.get("confidence") or 0))
        self._redraw()

    def _redraw(self) -> None:
        kept = [box for box in self._boxes if box["score"] >= self.slider.value() / 100]
        self.picture.show_boxes(kept)
        self._reading.setText(tr("Confidence {:.2f}").format(self.slider.value() / 100))
        if self._shown.get("confidence") is None:
            self.caption.setText(tr("{} boxes. Drag around every organ. Click a box to remove it.").format(len(kept)))
        else:
            text = tr("{} organs in this patch of {}. The detector's own confidence is {:.2f}.")
            self.caption.setText(text.format(len(kept), self._shown["frame"], self._shown["confidence"]))

    def _draw(self, box: QRectF) -> None:
        if self._shown.get("confidence") is None:
            number = min([0, *(one["id"] for one in self._boxes)]) - 1
            self._boxes.append({"id": number, "box": box.getCoords(), "score": 1.0})
            self._redraw()

    def _erase(self, number: int) -> None:
        self._boxes = [box for box in self._boxes if box["id"] != number or number >= 0]
        self._redraw()

    def _save(self) -> None:
        def call() -> Call:
            if not self.class_name.text().strip() or not Path(self.folder.filePath()).is_absolute():
                raise EngineError(tr("Name what you boxed, and choose a folder for the labels."))
            boxes = [tuple(box["box"]) for box in self._boxes]
            options = {"box": boxes, "class": self.class_name.text().strip(), "output": self.folder.filePath()}
            return Call("labels", [self._shown["image"]], options)

        self._runner.attempt(tr("Saving the boxes"), call, lambda _: self._preview())
