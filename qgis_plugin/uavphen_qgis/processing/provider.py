"""The algorithms, each as a recipe for one command of the engine."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessing,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterCrs,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterFile,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterNumber,
    QgsProcessingParameterRasterLayer,
    QgsProcessingParameterString,
    QgsProcessingParameterVectorLayer,
    QgsProcessingProvider,
)
from qgis.PyQt.QtGui import QIcon

from ..resources import icon, tr
from .algorithm import Algorithm, Recipe

_GEOPACKAGE = "GeoPackage (*.gpkg)"
_RESULT = {"layers": ["organs", "plots", "cells"], "figures": ["count", "covered_m2", "density"]}


class Provider(QgsProcessingProvider):
    def id(self) -> str:
        return "uavphen"

    def name(self) -> str:
        return "uavphen"

    def icon(self) -> QIcon:
        return icon()

    def loadAlgorithms(self) -> None:
        for recipe in (_count(), _count_orthomosaic(), _density(), _plots(), _to_frames(), _compare(), _report()):
            self.addAlgorithm(Algorithm(recipe))


class _FileOrFolder(QgsProcessingParameterFile):
    def checkValueIsAcceptable(self, value: Any, context: Any = None) -> bool:
        return (isinstance(value, str) and value != "" and Path(value).is_dir()) or super().checkValueIsAcceptable(
            value, context
        )


def _number(name: str, title: str, default: float | None = None, whole: bool = False, required: bool = False) -> Any:
    kind = QgsProcessingParameterNumber.Type.Integer if whole else QgsProcessingParameterNumber.Type.Double
    return QgsProcessingParameterNumber(name, title, kind, default, default is None and not required, minValue=0)


def _folder(name: str, title: str) -> Any:
    return QgsProcessingParameterFile(name, title, QgsProcessingParameterFile.Behavior.Folder, optional=True)


def _polygons(name: str, title: str) -> Any:
    return QgsProcessingParameterVectorLayer(name, title, [QgsProcessing.SourceType.TypeVectorPolygon], optional=True)


def _output(title: str, kinds: str = _GEOPACKAGE) -> Any:
    return QgsProcessingParameterFileDestination("OUTPUT", title, kinds)


def _advanced(*parameters: Any) -> list[Any]:
    for parameter in parameters:
        parameter.setFlags(parameter.flags() | QgsProcessingParameterDefinition.Flag.FlagAdvanced)
    return list(parameters)


def _project() -> list[Any]:
    return [
        _FileOrFolder("SOURCE", tr("Project (Metashape .psx or XML, Pix4D .p4d, ODM reconstruction.json)")),
        QgsProcessingParameterRasterLayer("DSM", tr("DSM, if it does not lie with the project"), optional=True),
        _folder("IMAGES", tr("Folder of the frames, if they have moved")),
        *_advanced(QgsProcessingParameterString("CHUNK", tr("Metashape chunk"), optional=True)),
    ]


def _counting() -> list[Any]:
    return [
        QgsProcessingParameterString(
            "MODEL", tr("Detector: a shipped name, or the path of an .onnx or .pt file"), "cotton-bolls", optional=True
        ),
        _polygons("BOUNDARY", tr("Field boundary")),
        _polygons("PLOTS", tr("Plots")),
        _number("CELL", tr("Cell size (m)"), 5),
        _number("CONFIDENCE", tr("Confidence, if not the detector's own")),
        *_advanced(
            QgsProcessingParameterCrs("CRS", tr("CRS of the result, and of a project that names none"), optional=True)
        ),
        _output(tr("Result")),
    ]


def _count() -> Recipe:
    def parameters() -> list[Any]:
        return [
            *_project(),
            _number("ALTITUDE", tr("Height above the crop (m), instead of a DSM")),
            *_counting(),
            *_advanced(
                _number("VIEWS", tr("Views of each spot (default: 4 with plots, else 1)"), whole=True),
                QgsProcessingParameterRasterLayer("DTM", tr("Terrain model, for heights above ground"), optional=True),
                _FileOrFolder(
                    "DETECTIONS",
                    tr("Boxes made elsewhere, instead of the detector (COCO file or YOLO folder)"),
                    optional=True,
                ),
                QgsProcessingParameterBoolean("RESIZED_FRAMES", tr("Accept resized frames"), False),
                QgsProcessingParameterBoolean(
                    "TRUST_SURFACE", tr("Do not check the surface against the frames"), False
                ),
            ),
        ]

    about = tr(
        "Finds organs on a survey's raw frames and places each once on the map. Writes a GeoPackage of organs, cells "
        "and plots, with a density raster, a table and a report beside it. Without a boundary or plots, the field is "
        "the ground that the flight covers well. Ground that nobody looked at is empty, not zero."
    )
    return Recipe("count", "count", tr("Count on a flight"), about, ["SOURCE"], parameters, **_RESULT)


def _count_orthomosaic() -> Recipe:
    def parameters() -> list[Any]:
        return [QgsProcessingParameterRasterLayer("SOURCE", tr("Orthomosaic")), *_counting()]

    about = tr(
        "Finds organs on an orthomosaic, and writes the same files as a count on a flight. A mosaic blurs, doubles "
        "and erases small organs, so prefer the raw frames where you have them."
    )
    return Recipe("countorthomosaic", "count", tr("Count on an orthomosaic"), about, ["SOURCE"], parameters, **_RESULT)


def _density() -> Recipe:
    def parameters() -> list[Any]:
        cell, plots = _number("CELL", tr("Cell size (m)")), _polygons("PLOTS", tr("Plots"))
        return [
            QgsProcessingParameterVectorLayer("RESULT", tr("Any layer of a result")),
            cell,
            plots,
            _output(tr("New result")),
        ]

    about = tr("Aggregates a result's organs again, at another cell size or for other plots. It detects nothing.")
    return Recipe("density", "density", tr("Density grid and raster"), about, ["RESULT"], parameters, **_RESULT)


def _plots() -> Recipe:
    def parameters() -> list[Any]:
        return [
            QgsProcessingParameterVectorLayer("CORNERS", tr("The trial's corners: four points or one polygon")),
            _number("RANGES", tr("Ranges (first corner to fourth)"), whole=True, required=True),
            _number("ROWS", tr("Rows (first corner to second)"), whole=True, required=True),
            _number("RANGE_ALLEY", tr("Alley between ranges (m)"), 0),
            _number("ROW_ALLEY", tr("Alley between rows (m)"), 0),
            _number("BUFFER", tr("Inward buffer (m)"), 0),
            _number("FIRST", tr("Number of the first plot"), 1, whole=True),
            QgsProcessingParameterBoolean("SERPENTINE", tr("Serpentine numbering"), False),
            QgsProcessingParameterFile("FIELD_BOOK", tr("Field book (CSV or xlsx)"), optional=True),
            QgsProcessingParameterString("KEY", tr("Its column of plot numbers"), "plot"),
            _output(tr("Plots")),
        ]

    about = tr(
        "Lays out a trial's plots in true metres from its four corners, taken in order around it. Numbering starts at "
        "the first corner and runs towards the second. A field book is joined by plot number."
    )
    return Recipe("plots", "plots", tr("Lay out plots"), about, ["CORNERS"], parameters, ["plots"])


def _to_frames() -> Recipe:
    def parameters() -> list[Any]:
        places = QgsProcessingParameterVectorLayer("PLACES", tr("Plots or points"))
        return [
            *_project(),
            places,
            _number("BEST", tr("Frames for each"), 1, whole=True),
            _output(tr("Outlines"), "CSV (*.csv)"),
        ]

    about = tr(
        "Projects plots onto the raw frames that show them nearest to straight down. Writes their outlines in pixels "
        "as a table, and their crops into a folder beside it."
    )
    return Recipe("toframes", "to-frames", tr("Plots on their raw frames"), about, ["SOURCE", "PLACES"], parameters)


def _compare() -> Recipe:
    def parameters() -> list[Any]:
        return [
            QgsProcessingParameterVectorLayer("A", tr("Any layer of a result")),
            QgsProcessingParameterVectorLayer("B", tr("The reference: another result, or points that you placed")),
            _number("RADIUS", tr("How far apart a pair may lie (m)"), 0.05),
            _polygons("BOUNDARY", tr("Ground to compare on")),
            _output(tr("Comparison")),
        ]

    about = tr(
        "Matches a result's organs one to one with a reference. An omission is only in the reference, and an error "
        "only in the result. If you placed points only in patches, give those as the ground to compare on."
    )
    figures = ["f1", "omissions", "errors", "count_error"]
    return Recipe("compare", "compare", tr("Compare"), about, ["A", "B"], parameters, ["points", "cells"], figures)


def _report() -> Recipe:
    def parameters() -> list[Any]:
        return [
            QgsProcessingParameterVectorLayer("RESULT", tr("Any layer of a result")),
            _output(tr("Report"), "HTML (*.html)"),
        ]

    about = tr("Writes a result's report: maps, the area by count class, sampled detections and the coverage.")
    return Recipe("report", "report", tr("Report"), about, ["RESULT"], parameters)
