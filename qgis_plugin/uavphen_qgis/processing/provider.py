"""The algorithms, each as a recipe for one command of the engine."""

from __future__ import annotations

from typing import Any

from qgis.core import (
    QgsProcessingParameterBoolean,
    QgsProcessingParameterCrs,
    QgsProcessingParameterFile,
    QgsProcessingParameterRasterLayer,
    QgsProcessingParameterString,
    QgsProcessingParameterVectorLayer,
    QgsProcessingProvider,
)
from qgis.PyQt.QtGui import QIcon

from ..resources import icon, tr
from . import maize, training, wheat
from .algorithm import Algorithm, Recipe
from .parameters import FileOrFolder, advanced, detector, folder, number, output, polygons

_RESULT = {"layers": ["organs", "plots", "cells"], "figures": ["count", "covered_m2", "density"]}


class Provider(QgsProcessingProvider):
    def id(self) -> str:
        return "uavphen"

    def name(self) -> str:
        return "uavphen"

    def icon(self) -> QIcon:
        return icon()

    def loadAlgorithms(self) -> None:
        flights = _count(), _count_orthomosaic(), _density(), _plots(), _to_frames(), _compare(), _report()
        for recipe in (*flights, *wheat.recipes(), *maize.recipes(), training.recipe()):
            self.addAlgorithm(Algorithm(recipe))


def _project() -> list[Any]:
    return [
        FileOrFolder("SOURCE", tr("Project (Metashape .psx or XML, Pix4D .p4d, ODM reconstruction.json)")),
        QgsProcessingParameterRasterLayer("DSM", tr("DSM, if it does not lie with the project"), optional=True),
        folder("IMAGES", tr("Folder of the frames, if they have moved")),
        *advanced(QgsProcessingParameterString("CHUNK", tr("Metashape chunk"), optional=True)),
    ]


def _counting() -> list[Any]:
    return [
        *detector("cotton-bolls"),
        polygons("BOUNDARY", tr("Field boundary")),
        polygons("PLOTS", tr("Plots")),
        number("CELL", tr("Cell size (m)"), 5),
        *advanced(
            QgsProcessingParameterCrs("CRS", tr("CRS of the result, and of a project that names none"), optional=True)
        ),
        output(tr("Result")),
    ]


def _count() -> Recipe:
    def parameters() -> list[Any]:
        return [
            *_project(),
            number("ALTITUDE", tr("Height above the crop (m), instead of a DSM")),
            *_counting(),
            *advanced(
                number("VIEWS", tr("Views of each spot (default: 4 with plots, else 1)"), whole=True),
                QgsProcessingParameterRasterLayer("DTM", tr("Terrain model, for heights above ground"), optional=True),
                FileOrFolder(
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
        cell, plots = number("CELL", tr("Cell size (m)")), polygons("PLOTS", tr("Plots"))
        return [
            QgsProcessingParameterVectorLayer("RESULT", tr("Any layer of a result")),
            cell,
            plots,
            output(tr("New result")),
        ]

    about = tr("Aggregates a result's organs again, at another cell size or for other plots. It detects nothing.")
    return Recipe("density", "density", tr("Density grid and raster"), about, ["RESULT"], parameters, **_RESULT)


def _plots() -> Recipe:
    def parameters() -> list[Any]:
        return [
            QgsProcessingParameterVectorLayer("CORNERS", tr("The trial's corners: four points or one polygon")),
            number("RANGES", tr("Ranges (first corner to fourth)"), whole=True, required=True),
            number("ROWS", tr("Rows (first corner to second)"), whole=True, required=True),
            number("RANGE_ALLEY", tr("Alley between ranges (m)"), 0),
            number("ROW_ALLEY", tr("Alley between rows (m)"), 0),
            number("BUFFER", tr("Inward buffer (m)"), 0),
            number("FIRST", tr("Number of the first plot"), 1, whole=True),
            QgsProcessingParameterBoolean("SERPENTINE", tr("Serpentine numbering"), False),
            QgsProcessingParameterFile("FIELD_BOOK", tr("Field book (CSV or xlsx)"), optional=True),
            QgsProcessingParameterString("KEY", tr("Its column of plot numbers"), "plot"),
            output(tr("Plots")),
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
            number("BEST", tr("Frames for each"), 1, whole=True),
            output(tr("Outlines"), "CSV (*.csv)"),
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
            number("RADIUS", tr("How far apart a pair may lie (m)"), 0.05),
            polygons("BOUNDARY", tr("Ground to compare on")),
            output(tr("Comparison")),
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
            output(tr("Report"), "HTML (*.html)"),
        ]

    about = tr("Writes a result's report: maps, the area by count class, sampled detections and the coverage.")
    return Recipe("report", "report", tr("Report"), about, ["RESULT"], parameters)
