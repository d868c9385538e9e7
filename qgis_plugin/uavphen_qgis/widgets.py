"""Small widgets, made the same way everywhere."""

from __future__ import annotations

from collections.abc import Callable

from qgis.gui import QgsFileWidget
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QComboBox, QFrame, QHBoxLayout, QLabel, QPushButton, QScrollArea, QWidget


def label(text: str = "", bold: bool = False) -> QLabel:
    """Plain text, so that a file's name is never taken for markup."""
    widget = QLabel(text)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setWordWrap(True)
    widget.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    widget.setStyleSheet("font-weight: bold" if bold else "")
    return widget


def button(text: str, action: Callable[[], object], checkable: bool = False) -> QPushButton:
    widget = QPushButton(text)
    widget.setCheckable(checkable)
    widget.clicked.connect(lambda: action())
    return widget


def narrow(combo: QComboBox) -> QComboBox:
    """Long entries must not widen the dock."""
    combo.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    combo.setMinimumContentsLength(6)
    return combo


def file_widget(
    mode: QgsFileWidget.StorageMode = QgsFileWidget.StorageMode.GetFile, kinds: str = "", hint: str = ""
) -> QgsFileWidget:
    widget = QgsFileWidget()
    widget.setStorageMode(mode)
    widget.setFilter(kinds)
    widget.lineEdit().setPlaceholderText(hint)
    return widget


def scrolling(widget: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
    area.setWidget(widget)
    return area


def row(first: QWidget, *others: QWidget) -> QWidget:
    """Side by side, with the first taking the spare room."""
    widget = QWidget()
    layout = QHBoxLayout(widget)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.addWidget(first, 1)
    for other in others:
        layout.addWidget(other)
    return widget
