"""The HTML report: one file that needs no other, and no network."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd

from uavphen.flight.crs import describe, parse_crs
from uavphen.results.crops import sample_crops
from uavphen.results.grades import UNSEEN_COLOUR, Grades, class_colour, ramp
from uavphen.results.maps import STEEP_DEGREES, Maps, data_url
from uavphen.results.result import Result
from uavphen.results.templating import render


def report_html(result: Result) -> str:
    with ThreadPoolExecutor(1) as thread:  # frames are decoded while the maps are drawn
        crops = thread.submit(sample_crops, result.census)
        parts = _parts(result)
    return render("report.html", **parts, crops=[(data_url(crop.pixels, "jpeg"), crop) for crop in crops.result()])


def _parts(result: Result) -> dict[str, Any]:
    census, maps = result.census, Maps(result)
    grades = Grades.of(result.cells, result.grid.size**2)
    counts = census.organs["class"].value_counts()
    plots = None
    if result.plots is not None:
        plot_grades = Grades.of(result.plots)
        picture = maps.plots(plot_grades, result.plots.geometry.to_numpy(), result.plots["density"].to_numpy(float))
        plots = {"map": picture, "grades": plot_grades, "count": len(result.plots)}
    angles = np.linspace(0, STEEP_DEGREES, 4)
    return {
        "result": result,
        "facts": census.provenance,
        "crs": describe(parse_crs(census.crs)),
        "classes": [(name, counts.get(name, 0), class_colour(index)) for index, name in enumerate(census.classes)],
        "scale_bar": maps.scale_bar,
        "dot_map": maps.dots(),
        "cell_map": maps.cells(grades),
        "grades": grades,
        "areas": _area_by_grade(result.cells, grades),
        "plots": plots,
        "coverage_map": maps.coverage(),
        "angles": list(zip(angles, ramp(angles / STEEP_DEGREES), strict=True)),
        "quality": result.cells[["resolution_mm", "view_angle", "sharpness"]].median().dropna().to_dict(),
        "unseen": UNSEEN_COLOUR,
    }


def _area_by_grade(cells: pd.DataFrame, grades: Grades) -> list[float]:
    grade = grades.index(cells["density"].to_numpy(float))
    return np.bincount(grade[grade >= 0], cells["covered_m2"][grade >= 0], len(grades.labels)).tolist()
