"""The algorithms for wheat."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsProcessingParameterFile, QgsProcessingParameterString, QgsProcessingParameterVectorLayer

from ..resources import tr
from .algorithm import Recipe
from .parameters import advanced, detector, folder, number, output, polygons


def recipes() -> list[Recipe]:
    return [_quadrat(), _yield()]


def _components(optional: bool) -> list[Any]:
    return [
        QgsProcessingParameterString(name, title, optional=optional)
        for name, title in (
            ("GRAINS_PER_EAR", tr("Grains per ear: a number, or a column's name")),
            ("THOUSAND_GRAIN_WEIGHT", tr("Thousand-grain weight (g): a number, or a column's name")),
        )
    ]


def _quadrat() -> Recipe:
    def parameters() -> list[Any]:
        return [
            folder("PHOTOS", tr("Folder of photos"), required=True),
            number("SIDE", tr("The frame's inner side (m)"), 0.5),
            QgsProcessingParameterFile("FIELD_BOOK", tr("Field book, with a column `image`"), optional=True),
            QgsProcessingParameterString("BY", tr("Column to take means by"), optional=True),
            *_components(optional=True),
            *advanced(
                QgsProcessingParameterFile("CORNERS", tr("Table of corners that you placed"), optional=True),
                polygons("PLOTS", tr("Plots, which the photos join by their GPS")),
                *detector("wheat-ears"),
            ),
            output(tr("Counts"), "CSV (*.csv)"),
        ]

    about = tr(
        "Finds the counting frame in each photo and counts the wheat ears inside it. Writes a table, each photo with "
        "its frame and boxes drawn, and a layer of the photos that have a GPS position. A photo without a frame gets "
        "no count, and the reason."
    )
    title = tr("Ears in quadrat photos")
    return Recipe("quadrat", "quadrat", title, about, ["PHOTOS"], parameters, ["photos"], ["photos", "counted"])


def _yield() -> Recipe:
    def parameters() -> list[Any]:
        return [
            QgsProcessingParameterVectorLayer("RESULT", tr("Any layer of a result")),
            *_components(optional=False),
            number("FACTOR", tr("From visible ears to true ones"), 1),
            output(tr("Yield")),
        ]

    about = tr("Turns the ears of a result's cells and plots into tonnes of grain a hectare.")
    return Recipe("yield", "yield", tr("Grain yield"), about, ["RESULT"], parameters, ["plots", "cells"])
