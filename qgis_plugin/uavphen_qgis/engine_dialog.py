"""Set up, repair or choose the engine."""

from __future__ import annotations

from typing import Any

from qgis.gui import QgsFileWidget
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QApplication, QDialog, QDialogButtonBox, QFormLayout, QVBoxLayout, QWidget

from .engine import location
from .engine.calls import Call
from .engine.setup import Setup
from .resources import tr
from .tasks import Runner
from .widgets import button, file_widget, label


class EngineDialog(QDialog):
    changed = pyqtSignal()

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("The uavphen engine"))
        self.setMinimumWidth(560)
        self._diagnostics = ""
        self.status = label(bold=True)
        self.setup_button = button("", lambda: self._set_up(location.made_from().get("extra") == "torch"))
        self.torch_button = button(tr("Add PyTorch (up to 6 GB more)"), lambda: self._set_up(True))
        self.torch_button.setToolTip(
            tr("For training, CUDA and .pt checkpoints. The shipped detectors do not need it.")
        )
        self.copy_button = button(tr("Copy diagnostics"), lambda: QApplication.clipboard().setText(self._diagnostics))
        self.wheels = file_widget(QgsFileWidget.StorageMode.GetDirectory, hint=tr("Only where there is no network"))
        self.program = file_widget(hint=tr("Only if you have installed it yourself"))
        self.program.setFilePath(location.chosen_program())
        self.program.fileChanged.connect(self._choose)
        self.runner = Runner()
        self.runner.failed.connect(self._show_failure)

        self._controls = QWidget()
        self.runner.busy.connect(self._controls.setDisabled)
        self.runner.busy.connect(lambda is_busy: None if is_busy else self.refresh())
        form = QFormLayout(self._controls)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow(self.setup_button)
        form.addRow(self.torch_button)
        form.addRow(tr("Folder of wheels"), self.wheels)
        form.addRow(tr("Existing uavphen"), self.program)
        about = tr(
            "The engine is a separate program. It is downloaded once, takes about 1.5 GB in {}, "
            "and changes nothing in QGIS."
        )
        close = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        close.rejected.connect(self.hide)
        layout = QVBoxLayout(self)
        for widget in (
            self.status,
            self.copy_button,
            label(about.format(location.home())),
            self._controls,
            self.runner,
        ):
            layout.addWidget(widget)
        layout.addStretch()
        layout.addWidget(close)
        self.refresh()

    def refresh(self) -> None:
        state = location.state()
        self.status.setText(state.explain())
        actions = {location.State.MISSING: tr("Set up the engine"), location.State.OUTDATED: tr("Update the engine")}
        self.setup_button.setText(actions.get(state, tr("Repair the engine")))
        self.setup_button.setDefault(state is not location.State.READY)
        self.copy_button.hide()

    def _set_up(self, with_torch: bool) -> None:
        self.status.setText(tr("Setting up. This takes a few minutes, and you can go on using QGIS."))
        self.copy_button.hide()
        self.runner.start(tr("Setting up the engine"), Setup(with_torch, self.wheels.filePath()), self._take_own)

    def _take_own(self, _: dict[str, Any]) -> None:
        self.program.setFilePath("")
        self._announce({})

    def _choose(self, path: str) -> None:
        location.choose_program(path)
        if path and location.state() is location.State.READY:
            self.runner.start(tr("Trying it"), Call("models"), self._announce)
        else:
            self._announce({})

    def _announce(self, _: dict[str, Any]) -> None:
        self.refresh()
        self.changed.emit()

    def _show_failure(self, message: str, diagnostics: str) -> None:
        self.status.setText(message)
        self._diagnostics = f"{message}\n{diagnostics}"
        self.copy_button.show()
