"""Rows and a guidance line, from the images or video of a machine's camera."""

import functools
import itertools
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from uavphen.detect.boxes import Boxes
from uavphen.detect.exif import read_upright
from uavphen.detect.guessing import SAMPLES, samples_of, suit_by_organs
from uavphen.detect.settings import as_choice, require_between
from uavphen.detect.slicing import SlicedDetector
from uavphen.detect.videos import Video, VideoWriter
from uavphen.errors import DamagedImageError, refuse_unknown
from uavphen.jobs.options import detection_settings
from uavphen.outputs import check_targets, staged
from uavphen.paths import IMAGE_SUFFIXES, VIDEO_SUFFIXES, PathLike, files_under
from uavphen.progress import Progress
from uavphen.results.overlays import rows_overlay, save_overlay
from uavphen.tables import summary_html, write_csv
from uavphen.threads import in_order
from uavphen.traits.rows.clusterers import Clusterer
from uavphen.traits.rows.converging import ImageRows, rows_in_image

_TABLES = ("guidance", "rows", "plants")
Frame = tuple[str | int, Callable[[], np.ndarray]]  # its name or number, and how to get its pixels


@dataclass(frozen=True)
class Guidance:
    guidance: pd.DataFrame  # a row an image
    rows: pd.DataFrame
    plants: pd.DataFrame
    notes: list[str]

    def __str__(self) -> str:
        return f"{len(self.plants):,} plants in {len(self.rows):,} rows on {len(self.guidance):,} images"

    def _repr_html_(self) -> str:
        return summary_html(str(self), self.notes, self.guidance)


def rows_in_images(
    source: Path,
    output: PathLike | None,
    overwrite: bool,
    progress: Progress,
    *,
    model: Any = "maize-seedlings",
    clusterer: str = Clusterer.PEAKS,
    row_spacing: float | None = None,
    overlay: bool = True,
    **settings: Any,
) -> Guidance:
    detection, kind = detection_settings(settings), as_choice("--clusterer", clusterer, Clusterer)
    refuse_unknown(settings, "rows", "images")
    if row_spacing is not None:
        require_between("--row-spacing (in metres)", row_spacing, 0.05, 10)
    folder, overlay = None if output is None else Path(output).resolve(), overlay and output is not None
    if folder is not None:
        check_targets(
            [folder / name for name in (*(f"{one}.csv" for one in _TABLES), "overlays", "overlay.mp4")],
            overwrite,
            [source],
        )
    video = Video(source) if source.suffix.lower() in VIDEO_SUFFIXES else None
    files = [] if video else _files(source, folder)
    frames = _video_frames(video) if video else _file_frames(files, source if source.is_dir() else source.parent)
    detector, found = SlicedDetector(model, *detection), {name: list[dict[str, Any]]() for name in _TABLES}

    first = itertools.islice(Video(source), 0, 5 * SAMPLES, 5) if video else samples_of(files)
    notes = suit_by_organs(detector, first)

    with ExitStack() as stack:
        draft = stack.enter_context(staged(folder))[0] if folder else Path()
        film = stack.enter_context(VideoWriter(draft / "overlay.mp4", video.rate)) if video and overlay else None

        def look(frame: Frame) -> tuple[dict[str, dict[str, Any]], np.ndarray | None]:
            try:
                pixels = frame[1]()
            except DamagedImageError as error:
                return {"guidance": {"image": [frame[0]], "problem": [str(error)]}}, None
            boxes = detector.detect(pixels)
            rows = rows_in_image(boxes.centres, float(np.median(boxes.sizes)) if len(boxes) else 1.0, kind)
            drawn = rows_overlay(pixels, boxes, rows) if overlay else None
            if drawn is not None and film is None:
                save_overlay(draft / "overlays", str(frame[0]), drawn)
            return _columns(frame[0], pixels.shape[1::-1], boxes, rows, row_spacing), drawn

        for done, (parts, drawn) in enumerate(in_order(look, frames), 1):
            for name, columns in parts.items():
                found[name].append(columns)
            if film is not None and drawn is not None:
                film.add(drawn)
            progress("Finding rows", done, max(done, video.length if video else len(files)))
        if not found["rows"]:
            raise DamagedImageError(
                found["guidance"][0]["problem"][0] if found["guidance"] else f"{source} has no frames."
            )
        tables = [pd.concat(map(pd.DataFrame, found[name]), ignore_index=True).round(3) for name in _TABLES]
        if folder is not None:
            draft.mkdir(exist_ok=True)
            for name, table in zip(_TABLES, tables, strict=True):
                write_csv(table, draft / f"{name}.csv")
    notes += tables[0]["problem"].dropna().tolist() if "problem" in tables[0] else []
    if video and len(tables[0]) < 0.98 * video.length - 1:
        notes.append(f"{source} ends after {len(tables[0])} of its {video.length} frames. It may be damaged.")
    return Guidance(tables[0], tables[1], tables[2], notes)


def _files(source: Path, output: Path | None) -> list[Path]:
    files = files_under(source, IMAGE_SUFFIXES) if source.is_dir() else [source]
    return [file for file in files if not (output and file.resolve().is_relative_to(output / "overlays"))]


def _file_frames(files: list[Path], root: Path) -> Iterator[Frame]:
    return ((file.relative_to(root).as_posix(), functools.partial(read_upright, file)) for file in files)


def _video_frames(video: Video) -> Iterator[Frame]:
    return ((number, functools.partial(np.asarray, pixels)) for number, pixels in enumerate(video, 1))


def _columns(
    image: str | int, size: tuple[int, int], boxes: Boxes, rows: ImageRows, spacing_m: float | None
) -> dict[str, dict[str, Any]]:
    """Offsets and headings are positive to the right."""
    bottom, top, apart = rows.guidance(size) or (complex(np.nan), complex(np.nan), np.nan)
    offset, count = bottom.real - size[0] / 2, len(rows.middles)
    guidance = {
        "image": [image],
        "plants": len(boxes),
        "rows": count,
        "offset_px": offset,
        "offset_rows": offset / apart,
    }
    guidance |= {"offset_m": offset / apart * spacing_m} if spacing_m else {}
    lines = {"row": np.arange(1, count + 1), "count": np.bincount(rows.row + 1, minlength=count + 1)[1:]}
    plants = {"x": boxes.centres[:, 0], "y": boxes.centres[:, 1], "score": boxes.scores}
    return {
        "guidance": guidance | {"heading_deg": np.angle(1j * (top - bottom), deg=True)},
        "rows": {"image": image, **lines, "x": rows.middles.real, "y": rows.middles.imag}
        | {"heading_deg": np.angle(1j * rows.headings, deg=True)},
        "plants": {"image": image, **plants, "row": pd.arrays.IntegerArray(rows.row + 1, rows.row < 0)},
    }
