"""Show where a flight lies, so that there is something to draw its field on."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsGeometry,
    QgsLineSymbol,
    QgsMapLayer,
    QgsPointXY,
    QgsProject,
    QgsRasterLayer,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QTimer

from ..layers import layers_from
from ..resources import tr

_OUTLINE = "uavphen/outline"


def show_outline(canvas: Any, corners: list[list[float]], crs: str) -> None:
    """`corners` are longitude and latitude. An empty project takes `crs`."""
    project = QgsProject.instance()
    project.removeMapLayers([key for key, layer in project.mapLayers().items() if layer.customProperty(_OUTLINE)])
    layer, feature = QgsVectorLayer("LineString?crs=EPSG:4326", tr("Flight outline"), "memory"), QgsFeature()
    feature.setGeometry(QgsGeometry.fromPolylineXY([QgsPointXY(*corner) for corner in corners]))
    layer.dataProvider().addFeature(feature)
    layer.updateExtents()
    layer.renderer().setSymbol(QgsLineSymbol.createSimple({"color": "#2f6b3c", "width": "0.6", "line_style": "dash"}))
    layer.setCustomProperty(_OUTLINE, True)
    layer.setCustomProperty("skipMemoryLayersCheck", 1)  # nothing is lost with it, so QGIS need not ask on closing
    _show(canvas, layer, QgsCoordinateReferenceSystem(crs), 0)


def show_mosaic(canvas: Any, path: Path) -> None:
    if not layers_from(QgsProject.instance(), path) and (layer := QgsRasterLayer(str(path), path.stem)).isValid():
        _show(canvas, layer, layer.crs(), -1)


def _show(canvas: Any, layer: QgsMapLayer, crs: QgsCoordinateReferenceSystem, place: int) -> None:
    project = QgsProject.instance()
    is_first, key = not project.mapLayers(), layer.id()
    project.layerTreeRoot().insertLayer(place, project.addMapLayer(layer, False))

    def look() -> None:
        if key not in project.mapLayers():
            return
        if is_first:
            project.setCrs(crs)
        extent = canvas.mapSettings().layerExtentToOutputExtent(layer, layer.extent())
        if is_first or not canvas.extent().intersects(extent) or canvas.extent().area() > 25 * extent.area():
            canvas.setExtent(extent.scaled(1.3))
            canvas.refresh()

    QTimer.singleShot(50, look)  # after QGIS has taken its own CRS and extent from a first layer
