"""The key by which a batch knows that a flight's result is still the one asked for."""

import hashlib
from dataclasses import replace
from pathlib import Path

from uavphen.detect.cards import MODEL_SUFFIXES, card_path, find_model, shipped_models
from uavphen.flight.flight import Flight
from uavphen.flight.projects import find_dsm
from uavphen.jobs.options import CountOptions
from uavphen.paths import files_under


def request_key(source: Flight | Path, asked: CountOptions) -> str:
    """Changes with the settings, and with the size or date of each input but the frames, which may be archived."""
    path = source.path if isinstance(source, Flight) else source
    stamps = [
        (file.stat().st_size, file.stat().st_mtime_ns) for file in [path, *_inputs(source, asked)] if file.is_file()
    ]
    settings = replace(asked, scheduler=None, **{name: Path(file.name) for name, file in asked.input_files.items()})  # type: ignore[arg-type]
    shipped = asked.model in shipped_models() and find_model(asked.model).sha256  # an update may bring other weights
    return hashlib.sha256(ascii((path.resolve(), settings, stamps, shipped)).encode()).hexdigest()[:16]


def _inputs(source: Flight | Path, asked: CountOptions) -> list[Path]:
    files = list(asked.input_files.values())
    if isinstance(source, Flight) and not (asked.dsm or asked.altitude) and (dsm := find_dsm(source)):
        files.append(dsm)
    if asked.detections:
        files += files_under(asked.detections, (".txt", ".yaml"))
    if isinstance(asked.model, str | Path) and (model := Path(asked.model)).suffix.lower() in MODEL_SUFFIXES:
        files += [model, card_path(model)]
    return files
