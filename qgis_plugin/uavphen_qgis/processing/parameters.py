"""Parameters that several algorithms take."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessing,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterFile,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterNumber,
    QgsProcessingParameterString,
    QgsProcessingParameterVectorLayer,
)

from ..resources import tr

GEOPACKAGE = "GeoPackage (*.gpkg)"


class FileOrFolder(QgsProcessingParameterFile):
    def checkValueIsAcceptable(self, value: Any, context: Any = None) -> bool:
        return (isinstance(value, str) and value != "" and Path(value).is_dir()) or super().checkValueIsAcceptable(
            value, context
        )


def number(name: str, title: str, default: float | None = None, whole: bool = False, required: bool = False) -> Any:
    kind = QgsProcessingParameterNumber.Type.Integer if whole else QgsProcessingParameterNumber.Type.Double
    return QgsProcessingParameterNumber(name, title, kind, default, default is None and not required, minValue=0)


def folder(name: str, title: str, required: bool = False) -> Any:
    return QgsProcessingParameterFile(name, title, QgsProcessingParameterFile.Behavior.Folder, optional=not required)


def detector(default: str) -> list[Any]:
    title = tr("Detector: a shipped name, or the path of a model file")
    return [
        QgsProcessingParameterString("MODEL", title, default, optional=True),
        number("CONFIDENCE", tr("Confidence, if not the detector's own")),
    ]


def polygons(name: str, title: str) -> Any:
    return QgsProcessingParameterVectorLayer(name, title, [QgsProcessing.SourceType.TypeVectorPolygon], optional=True)


def output(title: str, kinds: str = GEOPACKAGE) -> Any:
    return QgsProcessingParameterFileDestination("OUTPUT", title, kinds)


def advanced(*parameters: Any) -> list[Any]:
    for parameter in parameters:
        parameter.setFlags(parameter.flags() | QgsProcessingParameterDefinition.Flag.FlagAdvanced)
    return list(parameters)
