"""A patch of raw pixels with boxes, to click and to draw on."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.PyQt.QtCore import QPointF, QRectF, QSize, Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap
from qgis.PyQt.QtWidgets import QSizePolicy, QWidget

_LEAST_DRAG_PX = 6
_DETECTED, _ADDED, _CHOSEN = QColor(255, 0, 150), QColor(0, 200, 255), QColor(255, 230, 0)


class Picture(QWidget):
    """Positions are in the patch's pixels. Boxes are the engine's: `id`, `box` and `score`."""

    box_clicked = pyqtSignal(int)
    ground_clicked = pyqtSignal(QPointF)
    box_drawn = pyqtSignal(QRectF)

    def __init__(self) -> None:
        super().__init__()
        self._pixmap = QPixmap()
        self._boxes: list[dict[str, Any]] = []
        self._chosen: int | None = None
        self._drag: list[QPointF] = []
        policy = QSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)
        self.setMinimumSize(260, 260)
        self.setCursor(Qt.CursorShape.CrossCursor)

    def show_image(self, path: str) -> None:
        self._pixmap = QPixmap()
        self._pixmap.loadFromData(Path(path).read_bytes())  # by name, Qt would serve a rewritten file from its cache
        self.show_boxes([])
        self.show()

    def show_boxes(self, boxes: list[dict[str, Any]], chosen: int | None = None) -> None:
        self._boxes, self._chosen = boxes, chosen
        self.update()

    def heightForWidth(self, width: int) -> int:
        return width

    def sizeHint(self) -> QSize:
        return QSize(384, 384)

    def to_widget(self, point: QPointF) -> QPointF:
        return point * self._scale

    @property
    def _scale(self) -> float:
        return min(self.width() / max(self._pixmap.width(), 1), self.height() / max(self._pixmap.height(), 1))

    def paintEvent(self, _: QPaintEvent) -> None:
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.scale(self._scale, self._scale)
        painter.drawPixmap(0, 0, self._pixmap)
        for box in self._boxes:
            is_chosen = box["id"] == self._chosen
            colour = _CHOSEN if is_chosen else _ADDED if box["id"] < 0 else _DETECTED
            painter.setPen(QPen(colour, (3 if is_chosen else 1.5) / self._scale))
            painter.drawRect(_rectangle(box))
        if self._drag:
            painter.setPen(QPen(_ADDED, 1.5 / self._scale))
            painter.drawRect(QRectF(*self._drag))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = QPointF(event.pos()) / self._scale
        if event.button() == Qt.MouseButton.LeftButton and QRectF(self._pixmap.rect()).contains(point):
            self._drag = [point, point]

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag:
            self._drag[1] = QPointF(event.pos()) / self._scale
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if not self._drag:
            return
        start, self._drag = self._drag[0], []
        drawn = QRectF(start, QPointF(event.pos()) / self._scale).normalized()
        under = [box for box in self._boxes if _rectangle(box).contains(start)]
        self.update()
        if min(drawn.width(), drawn.height()) * self._scale >= _LEAST_DRAG_PX:
            self.box_drawn.emit(drawn.intersected(QRectF(self._pixmap.rect())))
        elif under:
            self.box_clicked.emit(
                min(under, key=lambda box: (_rectangle(box).center() - start).manhattanLength())["id"]
            )
        else:
            self.ground_clicked.emit(start)


def _rectangle(box: dict[str, Any]) -> QRectF:
    left, top, right, bottom = box["box"]
    return QRectF(left, top, right - left, bottom - top)
