"""The algorithms for maize."""

from __future__ import annotations

from typing import Any

from qgis.core import (
    QgsProcessing,
    QgsProcessingParameterFolderDestination,
    QgsProcessingParameterString,
    QgsProcessingParameterVectorLayer,
)

from ..resources import tr
from .algorithm import Recipe
from .parameters import FileOrFolder, advanced, detector, number, output, polygons

_FIGURES = ["rows", "count"]


def recipes() -> list[Recipe]:
    return [_on_map(), _in_images()]


def _on_map() -> Recipe:
    def parameters() -> list[Any]:
        return [
            QgsProcessingParameterVectorLayer("SOURCE", tr("Plants"), [QgsProcessing.SourceType.TypeVectorPoint]),
            number("MIN_GAP", tr("Shortest gap to list (m)"), 1),
            number("SEEDING_RATE", tr("Seeding rate (seeds a hectare)")),
            polygons("PLOTS", tr("Plots, if not the result's")),
            number("CENTRE_ROWS", tr("Count only so many rows in the middle of each plot"), whole=True),
            *advanced(
                number("CELL", tr("Cell size (m), if not the result's")),
                polygons("BOUNDARY", tr("Field boundary")),
                QgsProcessingParameterString("CLASS_NAME", tr("The crop's class, if there are several"), optional=True),
            ),
            output(tr("Rows")),
        ]

    about = tr(
        "Finds the rows in a layer of plants, with their gaps, spacing and plants a hectare. It needs no spacing or "
        "direction, and leaves out weeds between the rows."
    )
    layers = ["gaps", "rows", "plants", "plots", "cells"]
    return Recipe("rows", "rows", tr("Rows, gaps and stand"), about, ["SOURCE"], parameters, layers, _FIGURES)


def _in_images() -> Recipe:
    def parameters() -> list[Any]:
        return [
            FileOrFolder("SOURCE", tr("A video, an image or a folder of images")),
            number("ROW_SPACING", tr("Row spacing (m), to give the offset in metres")),
            *advanced(*detector("maize-seedlings")),
            QgsProcessingParameterFolderDestination("OUTPUT", tr("Folder for tables and overlays")),
        ]

    about = tr("Finds seedlings, their rows and a guidance line in the images of a machine's camera.")
    return Recipe("rowsinimages", "rows", tr("Rows in a camera's images"), about, ["SOURCE"], parameters, [], _FIGURES)
