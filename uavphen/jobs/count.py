"""The main job: a flight or an orthomosaic in, a map of counted organs out."""

import platform
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from uavphen import __version__
from uavphen.errors import InputError
from uavphen.jobs.options import CountOptions
from uavphen.paths import PathLike
from uavphen.progress import Progress, silent

if TYPE_CHECKING:
    from uavphen.detect.slicing import SlicedDetector
    from uavphen.results.result import Result
    from uavphen.traits.census import Census

_LIBRARIES = ("numpy", "scipy", "pyproj", "rasterio", "shapely", "sahi", "openvino")


def count(source: Any, output: PathLike, *, progress: Progress = silent, **options: Any) -> "Result":
    """Count the organs of a project or an orthomosaic, and write the result's files.

    `source` is a path, a `Flight`, or EasyIDP's `Metashape` or `Pix4D`. The options are those of `uavphen count`,
    with underscores: `count("a.psx", "a.gpkg", model="cotton-bolls", dsm="dsm.tif", cell=1)`.
    """
    asked, path = CountOptions.of(**options), Path(output)
    with ThreadPoolExecutor(1) as thread:
        detector = None if asked.model is None else _start_loading(asked, thread)
        # Imported here, so that the model compiles on another core meanwhile.
        from uavphen.flight.orthomosaic import is_orthomosaic
        from uavphen.flight.projects import open_flight
        from uavphen.jobs.count_flight import count_flight
        from uavphen.jobs.edit import carried_over, earlier_edits
        from uavphen.results.files import check_result_files, write_result
        from uavphen.results.result import Result

        check_result_files(path, asked.overwrite, asked.input_files.values())
        flight = None if is_orthomosaic(source) else open_flight(source, chunk=asked.chunk)
        origin = source if flight is None else flight.path
        earlier_edits(path, origin, asked.shift)  # refuse another flight's before the long work
        if flight is None:
            from uavphen.jobs.count_orthomosaic import count_orthomosaic

            if detector is None:
                raise InputError(f"{source} is an orthomosaic, which needs --model. --detections is for raw frames.")
            census, field = count_orthomosaic(Path(source), path, asked, detector.result(), progress)
        else:
            census, field = count_flight(flight, path, asked, detector, progress)
    # The edits are read again, since someone may have made more during the count.
    census = carried_over(replace(census, provenance=_provenance(census, asked)), path, origin, asked.shift)
    result = Result.of(path, census, asked.cell, field.plots)
    write_result(result, asked.overwrite, progress)
    return result


def _start_loading(options: CountOptions, thread: ThreadPoolExecutor) -> "Future[SlicedDetector]":
    from uavphen.detect.slicing import SlicedDetector

    return thread.submit(SlicedDetector, options.model, options.model_settings, options.slicing)


def _provenance(census: "Census", options: CountOptions) -> dict[str, Any]:
    facts = census.provenance
    settings = {
        "views": 1 if facts.get("is_orthomosaic") else options.view_count,
        "altitude": options.altitude,
        "confidence": options.model_settings.confidence,
        "shift": list(options.shift),
        "request": options.request,
        "trust_surface": options.trust_surface,
        "resized_frames": options.resized_frames,
    }
    versions = {"uavphen": __version__, "python": platform.python_version()}
    changes = list(dict.fromkeys(facts["datum_changes"]))
    moved = "The flight was moved by {:+.2f} m east and {:+.2f} m north.".format(*options.shift)
    return facts | {
        "inputs": {name: str(value) for name, value in (facts["inputs"] | options.input_files).items() if value},
        "settings": facts.get("settings", {}) | settings,
        "versions": versions | {name: metadata.version(name) for name in _LIBRARIES},
        "made": datetime.now(UTC).isoformat(timespec="seconds"),
        "datum_changes": changes,
        "notes": [
            *facts["notes"],
            *changes,
            *_score_notes(census, options),
            *_strangeness_notes(census, options),
            *[moved] * any(options.shift),
        ],
    }


def _score_notes(census: "Census", options: CountOptions) -> list[str]:
    doubtful = (census.sightings["score"] < 0.1).mean()
    if options.model_settings.confidence is not None or not doubtful > 0.05:
        return []
    return [f"{doubtful:.0%} of the boxes given score under 0.1, and all were counted. Set a limit with --confidence."]


def _strangeness_notes(census: "Census", options: CountOptions) -> list[str]:
    """Whether the boxes are unlike those that the model was validated on."""
    model, boxes, notes = census.provenance["model"] or {}, census.sightings, []
    if len(boxes) < 20:
        return []
    sides = boxes[["u_max", "v_max"]].to_numpy() - boxes[["u_min", "v_min"]].to_numpy()
    side, score = np.median(sides.max(axis=1)) * model.get("scale", 1), boxes["score"].median()
    if (suits := model.get("box_px")) and not suits[0] <= side <= suits[1]:
        notes.append(
            f"The boxes are about {side:.0f} px long, and the model was checked on {suits[0]:g} to {suits[1]:g} px. "
            "Its counts may be biased at this resolution: fly at another altitude, or try --scale."
        )
    is_own_limit = options.model_settings.confidence is None
    if is_own_limit and (usual := model.get("median_score")) and score < usual[0]:
        notes.append(
            f"The boxes' median score is {score:.2f}, against {usual[0]:g} to {usual[1]:g} in the model's validation. "
            "This crop or light is strange to it, so measure its bias with `uavphen check`."
        )
    return notes
