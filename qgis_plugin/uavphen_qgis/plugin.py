"""What QGIS loads: a menu, a dock and a Processing provider."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from qgis.core import QgsApplication
from qgis.PyQt.QtCore import Qt

from .processing.provider import Provider
from .resources import icon, install_translation, tr

if TYPE_CHECKING:
    from .dock.dock import Dock

_MENU = "&uavphen"


class Plugin:
    def __init__(self, iface: Any) -> None:
        self._iface, self._translator = iface, install_translation()
        self._provider: Provider | None = None
        self.dock: Dock | None = None
        self.actions: list[Any] = []

    def initProcessing(self) -> None:
        if self._provider is None:
            self._provider = Provider()
            QgsApplication.processingRegistry().addProvider(self._provider)

    def initGui(self) -> None:
        from qgis.PyQt.QtWidgets import QAction  # qgis_process has no windows, and never comes here

        from .dock.dock import Dock

        self.initProcessing()
        dock = self.dock = Dock(self._iface)
        self._iface.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, dock)
        dock.hide()
        entries = (
            (tr("Count organs"), dock.open),
            (tr("Open the sample"), dock.open_sample),
            (tr("Engine…"), dock.open_engine),
        )
        for title, slot in entries:
            action = QAction(icon(), title, self._iface.mainWindow())
            action.triggered.connect(lambda _=False, slot=slot: slot())
            self._iface.addPluginToRasterMenu(_MENU, action)
            self.actions.append(action)
        self._iface.addToolBarIcon(self.actions[0])

    def unload(self) -> None:
        for action in self.actions:
            self._iface.removePluginRasterMenu(_MENU, action)
            self._iface.removeToolBarIcon(action)
        if self.dock is not None:
            self.dock.shut_down()
            self._iface.removeDockWidget(self.dock)
            self.dock.deleteLater()
        if self._provider is not None:
            QgsApplication.processingRegistry().removeProvider(self._provider)
