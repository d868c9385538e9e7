"""Each command on a small and a large input."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from harness import LABELS, flight, python
from interfaces import ROOT, Job, seconds_of, timed
from PIL import Image
from sown import sow

import uavphen
from uavphen.sample.pictures import draw_quadrat

_PHONE_PX = (4000, 3000)


def on_flights() -> Iterator[dict[str, str]]:
    small, large = ROOT / "sample_projects" / "simulated-cotton", flight("--size 103 --dsm-low 0.15 --seed 3")
    columns = {
        "Sample": partial(_flight_times, small, {"model": "cotton-bolls"}),
        "1 ha, boxes given": partial(_flight_times, large, {"detections": large / "detections"}),
    }
    return _side_by_side(columns)


def on_images() -> Iterator[dict[str, str]]:
    return _side_by_side({"Small": partial(_image_times, 1), "Ten times that": partial(_image_times, 10)})


def _side_by_side(columns: Mapping[str, Callable[[Path], dict[str, str]]]) -> Iterator[dict[str, str]]:
    times = {}
    for title, measure in columns.items():
        with tempfile.TemporaryDirectory() as scratch:
            times[title] = measure(Path(scratch))
    for name in next(iter(times.values())):
        yield {"Command": name} | {title: own[name] for title, own in times.items()}


def _flight_times(folder: Path, boxes: dict[str, Any], scratch: Path) -> dict[str, str]:
    project, field = folder / "flight.psx", folder / "field.geojson"
    result = uavphen.count(project, scratch / "result.gpkg", boundary=field, **boxes)
    pd.DataFrame(result.organs[["id", "frame", "u", "v"]]).to_csv(scratch / "pixels.csv", index=False)
    plots = scratch / "plots.gpkg"
    uavphen.plots(field, plots, ranges=20, rows=50)
    jobs = [
        Job("inspect", {"SOURCE": project}),
        Job("count", {"SOURCE": project}, {"boundary": field, **boxes}, ".gpkg", "count"),
        Job("batch", {"LIST": project}, {"boundary": field, **boxes}, ""),
        Job("density", {"RESULT": result.path}, {"cell": 0.5}, ".gpkg", "density"),
        Job("compare", {"A": result.path, "B": result.path}, {}, ".gpkg", "compare"),
        Job("report", {"RESULT": result.path}, {}, ".html", "report"),
        Job("plots", {"CORNERS": field}, {"ranges": 20, "rows": 50}, ".gpkg", "plots"),
        Job("to-frames", {"SOURCE": project, "PLACES": plots}, {}, ".csv", "toframes"),
        Job("to-map", {"SOURCE": project, "PIXELS": scratch / "pixels.csv"}, {}, ".csv"),
        Job("yield", {"RESULT": result.path}, {"grains_per_ear": 38, "thousand_grain_weight": 42}, ".gpkg", "yield"),
    ]
    times = {f"`{job.command}`": timed(job) for job in jobs}
    edit = python("-m", "uavphen", "edit", result.path, "--delete", 1)[0]
    return times | {"`edit`": f"{edit:.1f}, {seconds_of(partial(uavphen.edit, result.path, delete=[2])):.1f}"}


def _image_times(times: int, scratch: Path) -> dict[str, str]:
    wheat, maize = (
        _some(LABELS / "wheat-ears", 20 * times, scratch),
        _some(LABELS / "maize-residue", 5 * times, scratch),
    )
    (photos := scratch / "photos").mkdir()
    for seed in range(2 * times):
        draw_quadrat(path := photos / f"{seed}.jpg", seed=seed)
        photo = Image.new("RGB", _PHONE_PX, (90, 100, 60))
        photo.paste(Image.open(path).resize((_PHONE_PX[1],) * 2))
        photo.save(path, quality=92)
    plants = sow(np.random.default_rng(7), 40 * times, bend=3).xy + np.array([5e5, 46e5])
    gpd.GeoDataFrame(geometry=shapely.points(plants), crs=32615).to_file(scratch / "plants.gpkg")
    jobs = {
        "`detect`, 20 images of 640 px": Job("detect", {"IMAGES": wheat / "images"}, {"model": "wheat-ears"}, ""),
        "`dataset`, the same": Job("dataset", {"SOURCE": wheat}, {}, ""),
        "`evaluate`, the same": Job("evaluate", {"SOURCE": wheat}, {"model": "wheat-ears"}, ""),
        "`train`, the same for 6 s": Job("train", {"DATA": wheat}, {"minutes": 0.1}, ".onnx", "train"),
        "`annotate`, its first round on the same": Job("annotate", {"FOLDER": None}, {"images": wheat / "images"}),
        "`quadrat`, 2 photos of 12 MP": Job("quadrat", {"PHOTOS": photos}, {}, ".csv", "quadrat"),
        "`rows`, 5 images of 640 px": Job("rows", {"SOURCE": maize / "images"}, {}, "", "rowsinimages"),
        "`rows`, 13,000 plants": Job("rows", {"SOURCE": scratch / "plants.gpkg"}, {}, ".gpkg", "rows"),
    }
    return {name: timed(job) for name, job in jobs.items()}


def _some(labelled: Path, count: int, scratch: Path) -> Path:
    for kind in ("images", "labels"):
        (folder := scratch / labelled.name / kind).mkdir(parents=True)
        for path in sorted((labelled / "train" / kind).iterdir())[:count]:
            shutil.copy(path, folder)
    return scratch / labelled.name
