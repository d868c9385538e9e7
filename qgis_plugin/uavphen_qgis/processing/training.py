"""The algorithm that trains a detector."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsProcessingParameterString

from ..resources import tr
from .algorithm import Recipe
from .parameters import advanced, folder, number, output


def recipe() -> Recipe:
    def parameters() -> list[Any]:
        return [
            folder("DATA", tr("Folder of labelled images"), required=True),
            number("ORGAN_SIZE", tr("A typical organ's length (m)")),
            number("MINUTES", tr("Minutes to train"), 10),
            *advanced(
                QgsProcessingParameterString("START", tr("Starting weights, or a detector"), "agricultural"),
                QgsProcessingParameterString("DEVICE", tr("Device: cpu or cuda"), "cpu"),
            ),
            output(tr("Detector"), "ONNX (*.onnx)"),
        ]

    about = tr(
        "Trains a detector on labelled images, such as those that the dock saves. The engine needs PyTorch for this: "
        "add it under Raster > uavphen > Engine. A cancelled run goes on when it is started again."
    )
    figures = ["confidence", "ap50", "counting_error"]
    return Recipe("train", "train", tr("Train a detector"), about, ["DATA"], parameters, [], figures)
