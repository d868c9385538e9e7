import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from made_up import square
from PIL import Image

from uavphen.results.grades import CLASS_COLOURS, UNSEEN_COLOUR, Grades


@pytest.mark.skipif(importlib.util.find_spec("qgis") is None, reason="needs QGIS: run `make test`")
def test_a_result_opens_styled(made_up, tmp_path):
    plots = made_up.write_layer("plots.gpkg", [square(2, -2), square(2, 2), square(1, 14)])
    result = made_up.count(plots=plots, boundary=None, cell=1)
    command = [sys.executable, Path(__file__).with_name("render_in_qgis.py"), result.path, tmp_path]
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen", "QGIS_CUSTOM_CONFIG_PATH": str(tmp_path)}
    shown = json.loads(subprocess.run(command, env=environment, capture_output=True, check=True).stdout)
    kinds = ["categorizedSymbol", "graduatedSymbol", "graduatedSymbol", "singleSymbol", "singlebandpseudocolor"]
    assert list(shown.values()) == [[kind, "EPSG:32632"] for kind in kinds]

    def colours(layer):
        return set(map(tuple, np.asarray(Image.open(tmp_path / f"{layer}.png").convert("RGB")).reshape(-1, 3).tolist()))

    grades = Grades.of(result.cells, 1)
    used = grades.colours[np.unique(grades.index(result.cells["density"].dropna().to_numpy()))]
    assert {*map(tuple, used.tolist()), UNSEEN_COLOUR} <= colours("cells")
    assert UNSEEN_COLOUR in colours("plots")
    assert min(np.abs(np.subtract(colour, CLASS_COLOURS[0])).max() for colour in colours("organs")) < 40
