"""`python render_in_qgis.py RESULT.gpkg FOLDER` draws each layer as QGIS does when it is dropped onto the map."""

import json
import sys
from pathlib import Path

from qgis.core import QgsApplication, QgsMapRendererSequentialJob, QgsMapSettings, QgsRasterLayer, QgsVectorLayer
from qgis.PyQt.QtCore import QSize


def render(result, folder):
    layers = {name: QgsVectorLayer(f"{result}|layername={name}") for name in ("organs", "cells", "plots", "frames")}
    layers["raster"] = QgsRasterLayer(str(result.with_suffix(".density.tif")))
    for name, layer in layers.items():
        settings = QgsMapSettings()
        settings.setLayers([layer])
        settings.setDestinationCrs(layer.crs())
        settings.setOutputSize(QSize(600, 400))
        settings.setExtent(layers["cells"].extent())
        job = QgsMapRendererSequentialJob(settings)
        job.start()
        job.waitForFinished()
        job.renderedImage().save(str(folder / f"{name}.png"))
    return {name: [layer.renderer().type(), layer.crs().authid()] for name, layer in layers.items()}


if __name__ == "__main__":
    application = QgsApplication([], False)
    application.initQgis()
    sys.stdout.write(json.dumps(render(Path(sys.argv[1]), Path(sys.argv[2]))))
    application.exitQgis()
