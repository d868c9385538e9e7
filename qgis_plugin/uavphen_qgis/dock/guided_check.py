"""The user counts random patches, blind to the detector's boxes."""

from __future__ import annotations

from typing import Any

from qgis.PyQt.QtCore import QPointF, pyqtSignal
from qgis.PyQt.QtWidgets import QDialog, QLabel, QSpinBox, QVBoxLayout, QWidget

from ..resources import tr
from ..widgets import button, label, row
from .picture import Picture

_MARK_PX = 5


class GuidedCheck(QDialog):
    counted = pyqtSignal(list)

    def __init__(self, parent: QWidget, patches: list[dict[str, Any]]) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Guided check"))
        self.resize(640, 760)
        self.patches, self.index = patches, 0
        self._counts = [0] * len(patches)
        self._marks: list[list[dict[str, Any]]] = [[] for _ in patches]
        self._title, self.picture, self.count = label(bold=True), Picture(), QSpinBox(maximum=9999)
        self.back_button = button(tr("Back"), lambda: self._go(-1))
        self.next_button = button("", lambda: self._go(1))
        self.next_button.setDefault(True)
        self.picture.ground_clicked.connect(self._mark)
        self.picture.box_clicked.connect(self._unmark)
        layout = QVBoxLayout(self)
        layout.addWidget(self._title)
        layout.addWidget(label(tr("Click every organ whose centre is inside the yellow square, or type their number.")))
        layout.addWidget(self.picture, 1)
        layout.addWidget(row(QLabel(), self.count, self.back_button, self.next_button))
        self._show()

    def _go(self, step: int) -> None:
        self._counts[self.index] = self.count.value()
        if self.index + step == len(self.patches):
            self.accept()
            self.counted.emit(self._counts)
        else:
            self.index += step
            self._show()

    def _show(self) -> None:
        self._title.setText(tr("Patch {} of {}").format(self.index + 1, len(self.patches)))
        self.picture.show_image(self.patches[self.index]["image"])
        self.picture.show_boxes(self._marks[self.index])
        self.count.setValue(self._counts[self.index])
        self.count.setFocus()
        self.count.selectAll()
        self.back_button.setEnabled(self.index > 0)
        self.next_button.setText(tr("Finish") if self.index + 1 == len(self.patches) else tr("Next"))

    def _mark(self, at: QPointF) -> None:
        marks = self._marks[self.index]
        box = at.x() - _MARK_PX, at.y() - _MARK_PX, at.x() + _MARK_PX, at.y() + _MARK_PX
        self._set_marks([*marks, {"id": min([0, *(mark["id"] for mark in marks)]) - 1, "box": box}])

    def _unmark(self, number: int) -> None:
        self._set_marks([mark for mark in self._marks[self.index] if mark["id"] != number])

    def _set_marks(self, marks: list[dict[str, Any]]) -> None:
        self._marks[self.index] = marks
        self.picture.show_boxes(marks)
        self.count.setValue(len(marks))
