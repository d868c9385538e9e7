"""Layers as files for the engine, and its results as layers."""

from __future__ import annotations

from pathlib import Path

from qgis.core import (
    QgsLayerTreeGroup,
    QgsMapLayer,
    QgsProcessingUtils,
    QgsProject,
    QgsProviderRegistry,
    QgsRasterLayer,
    QgsVectorFileWriter,
    QgsVectorLayer,
)

from .engine.process import EngineError
from .resources import tr

_RESULT = "uavphen/result"


def as_file(layer: QgsVectorLayer | None) -> str | None:
    """The layer's own file or, for a scratch, filtered, joined or edited layer, a copy of what it shows."""
    if layer is None:
        return None
    parts = QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())
    is_plain = layer.providerType() == "ogr" and not (layer.subsetString() or layer.isModified() or layer.vectorJoins())
    if (
        is_plain
        and Path(parts["path"]).is_file()
        and not parts.get("vsiPrefix")
        and layer.crs() == layer.dataProvider().crs()
    ):
        return f"{parts['path']}|layername={parts['layerName']}" if parts.get("layerName") else parts["path"]
    path, options = QgsProcessingUtils.generateTempFilename("layer.gpkg"), QgsVectorFileWriter.SaveVectorOptions()
    options.layerOptions = ["FID=uavphen_row"]  # a column named fid may repeat
    failed, message, *_ = QgsVectorFileWriter.writeAsVectorFormatV3(layer, path, layer.transformContext(), options)
    if failed != QgsVectorFileWriter.WriterError.NoError:
        raise EngineError(tr("The layer {} cannot be saved for the engine: {}").format(layer.name(), message))
    return path


def raster_of(result: Path) -> Path:
    return result.with_suffix(".density.tif")


def layers_from(project: QgsProject, *files: Path) -> list[QgsMapLayer]:
    wanted = {file.resolve() for file in files}
    return [layer for layer in project.mapLayers().values() if Path(layer.source().split("|")[0]).resolve() in wanted]


def is_open(project: QgsProject, result: Path) -> bool:
    return bool(layers_from(project, result, raster_of(result), result.with_suffix(".csv")))


def load_result(project: QgsProject, result: Path) -> QgsLayerTreeGroup:
    """A group at the top of the layer tree, styled by the files themselves."""
    group = _group(project, result)
    if group is None:
        group = project.layerTreeRoot().insertGroup(0, result.stem)
        group.setCustomProperty(_RESULT, str(result))
        titles = {"organs": tr("Organs"), "frames": tr("Frames"), "plots": tr("Plots"), "cells": tr("Cells")}
        stored = {details.name() for details in QgsProviderRegistry.instance().querySublayers(str(result))}
        for name in (name for name in titles if name in stored):
            layer = QgsVectorLayer(f"{result}|layername={name}", titles[name])
            layer.setReadOnly(True)  # corrections go through the engine, so that the counts follow
            _add(project, group, layer, name in ("organs", "plots" if "plots" in stored else "cells"))
    refresh_result(project, result)
    return group


def release_raster(project: QgsProject, result: Path) -> None:
    """Let go of the files that an edit writes anew. The GeoPackage is changed in place, and stays open."""
    project.removeMapLayers(
        [layer.id() for layer in layers_from(project, raster_of(result), result.with_suffix(".csv"))]
    )


def refresh_result(project: QgsProject, result: Path) -> None:
    for layer in layers_from(project, result):
        layer.reload()
        layer.triggerRepaint()
    group = _group(project, result)
    if group is not None and raster_of(result).is_file() and not layers_from(project, raster_of(result)):
        _add(project, group, QgsRasterLayer(str(raster_of(result)), tr("Density")), False)


def unload_result(project: QgsProject, result: Path) -> None:
    release_raster(project, result)
    project.removeMapLayers([layer.id() for layer in layers_from(project, result)])
    if (group := _group(project, result)) is not None:
        group.parent().removeChildNode(group)


def _group(project: QgsProject, result: Path) -> QgsLayerTreeGroup | None:
    return next((g for g in project.layerTreeRoot().findGroups(True) if g.customProperty(_RESULT) == str(result)), None)


def _add(project: QgsProject, group: QgsLayerTreeGroup, layer: QgsMapLayer, is_shown: bool) -> None:
    node = group.addLayer(project.addMapLayer(layer, False))
    node.setItemVisibilityChecked(is_shown)
    node.setExpanded(is_shown)
