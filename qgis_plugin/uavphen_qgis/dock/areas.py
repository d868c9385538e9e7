"""Choose a layer of polygons, or draw them on the map."""

from __future__ import annotations

from typing import Any

from qgis.core import Qgis, QgsFeature, QgsFillSymbol, QgsGeometry, QgsProject, QgsVectorLayer
from qgis.gui import QgsMapLayerComboBox, QgsMapMouseEvent, QgsMapTool, QgsRubberBand
from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import QHBoxLayout, QWidget

from ..resources import tr
from ..widgets import button, narrow


class _PolygonTool(QgsMapTool):
    drawn = pyqtSignal(QgsGeometry)

    def __init__(self, canvas: Any) -> None:
        super().__init__(canvas)
        self._corners: list[Any] = []
        self._band = QgsRubberBand(canvas, Qgis.GeometryType.Polygon)
        self._band.setColor(QColor(230, 120, 0, 90))
        self._band.setWidth(2)

    def canvasMoveEvent(self, event: QgsMapMouseEvent) -> None:
        if self._corners:
            self._band.setToGeometry(QgsGeometry.fromPolygonXY([[*self._corners, event.mapPoint()]]))

    def canvasReleaseEvent(self, event: QgsMapMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._corners.append(event.mapPoint())
            return
        if len(self._corners) >= 3:
            self.drawn.emit(QgsGeometry.fromPolygonXY([self._corners]))
        self._clear()

    def deactivate(self) -> None:
        self._clear()
        super().deactivate()

    def _clear(self) -> None:
        self._corners = []
        self._band.reset(Qgis.GeometryType.Polygon)


class AreaChooser(QWidget):
    """Drawn polygons are numbered, and go into a scratch layer named `title`."""

    def __init__(self, iface: Any, title: str, nothing: str) -> None:
        super().__init__()
        self._iface, self._title, self._drawn_id = iface, title, ""
        self._tool = _PolygonTool(iface.mapCanvas())
        self._tool.drawn.connect(self._keep)
        self.combo = narrow(QgsMapLayerComboBox())
        self.combo.setFilters(Qgis.LayerFilter.PolygonLayer)
        self.combo.setAllowEmptyLayer(True, nothing)
        self.combo.setLayer(None)
        self.draw_button = button(tr("Draw"), self._toggle, checkable=True)
        self._tool.setButton(self.draw_button)
        # Left alone, the box jumps to whatever layer is added or is next to a removed one.
        self._chosen_id = ""
        self.combo.activated.connect(lambda _: self.choose(self.combo.currentLayer()))
        self.combo.model().rowsInserted.connect(self._hold, Qt.ConnectionType.QueuedConnection)
        self.combo.model().rowsRemoved.connect(self._hold, Qt.ConnectionType.QueuedConnection)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.combo, 1)
        layout.addWidget(self.draw_button)

    @property
    def layer(self) -> QgsVectorLayer | None:
        return QgsProject.instance().mapLayer(self._chosen_id)

    def choose(self, layer: QgsVectorLayer | None) -> None:
        self._chosen_id = "" if layer is None else layer.id()
        self._hold()

    def stop_drawing(self) -> None:
        self._iface.mapCanvas().unsetMapTool(self._tool)

    def _hold(self) -> None:
        self.combo.setLayer(self.layer)

    def _toggle(self) -> None:
        if not self.draw_button.isChecked():
            self.stop_drawing()
            return
        self._iface.mapCanvas().setMapTool(self._tool)
        self._iface.messageBar().pushInfo("uavphen", tr("Click each corner on the map, then right-click to finish."))

    def _keep(self, shape: QgsGeometry) -> None:
        project, crs = QgsProject.instance(), self._iface.mapCanvas().mapSettings().destinationCrs()
        layer = project.mapLayer(self._drawn_id)
        if layer is None or layer.crs() != crs:
            layer = QgsVectorLayer("Polygon?field=number:integer", self._title, "memory")
            layer.setCrs(crs)
            layer.renderer().setSymbol(
                QgsFillSymbol.createSimple({"style": "no", "outline_color": "#e67800", "outline_width": "0.6"})
            )
            self._drawn_id = project.addMapLayer(layer, False).id()
            project.layerTreeRoot().insertLayer(0, layer)
        feature = QgsFeature(layer.fields())
        feature.setGeometry(shape)
        feature.setAttributes([layer.featureCount() + 1])
        layer.dataProvider().addFeature(feature)
        layer.updateExtents()
        layer.triggerRepaint()
        self.choose(layer)
