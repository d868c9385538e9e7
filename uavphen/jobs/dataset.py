"""Check, convert, cut and split a data set."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from uavphen.detect.boxes import Boxes
from uavphen.detect.detector import PAD_GREY
from uavphen.detect.images import to_bytes, white_level
from uavphen.detect.settings import require_between
from uavphen.errors import InputError, OutputError
from uavphen.flight.orthomosaic import Orthomosaic, is_orthomosaic
from uavphen.flight.rasters import open_raster
from uavphen.learn import agml_catalogue, hub, splits
from uavphen.learn.dataset import Dataset, Picture
from uavphen.learn.description import FACTS_FILE
from uavphen.learn.formats.labels import UNNAMED
from uavphen.learn.reading import Reading, open_dataset
from uavphen.learn.recipe import FORMATS, TILE_PX
from uavphen.learn.writing import cut_into_tiles, save_tile, write_dataset
from uavphen.outputs import check_targets, staged
from uavphen.paths import PathLike
from uavphen.progress import Progress, silent


def dataset(
    source: PathLike,
    output: PathLike | None = None,
    *,
    to: str = "yolo",
    tile: int | None = None,
    split: str | Sequence[float] | None = None,
    folds: int | None = None,
    seed: int = 0,
    labels: str | None = None,
    class_name: str = UNNAMED,
    box: float | None = None,
    fit_green: bool = False,
    terms: str | None = None,
    resolution: float | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Dataset:
    """Read and repair labelled images, frames or an orthomosaic, and write them to the folder `output` if it is given.

    The options are those of `uavphen dataset`. The source is never changed.
    """
    _check(output, to, tile, split, folds, resolution)
    reading, stated_terms = Reading(labels, class_name, box, fit_green), ""
    for catalogue in (hub, agml_catalogue):
        if str(source).startswith(catalogue.PREFIX):
            source, stated_terms = catalogue.download(str(source))
    if output is None:
        return open_dataset(source, reading, progress)
    folder = Path(output).resolve()
    _check_folder(folder, Path(source).resolve(), overwrite)
    with staged(folder) as (draft,):
        scratch = draft.with_name(f"{draft.name}.tiles")
        if is_orthomosaic(source):
            data = _orthomosaic_tiles(Path(source), tile or TILE_PX, scratch, progress)
        else:
            data = open_dataset(source, reading, progress)
            if any(picture.path.is_relative_to(folder) for picture in data.pictures):
                raise OutputError(f"{folder} holds some of the source's images. Choose another folder for the output.")
            if tile or not data.classes:
                data = cut_into_tiles(data, tile or TILE_PX, scratch, progress)
        data = replace(data, terms=terms or data.terms or stated_terms, resolution_mm=resolution or data.resolution_mm)
        if folds:
            data = data.having(replace(picture, split="") for picture in data.pictures)
        elif split or (data.classes and data.only("").pictures and not data.only("val").pictures):
            data = splits.split(data, split, seed) if split else splits.by_default(data, seed)
        write_dataset(data, draft, to, splits.folds(data, folds, seed) if folds else [], progress)
        if folder.exists():  # old files would mix with the new, and put one image in both train and val
            shutil.move(folder, draft.with_name(f"{draft.name}.old"))
    return replace(open_dataset(folder), repairs=data.repairs)


def _check(
    output: PathLike | None, to: str, tile: int | None, split: object, folds: int | None, resolution: float | None
) -> None:
    if to not in FORMATS:
        raise InputError(f"--to is {to}, but must be one of {', '.join(FORMATS)}.")
    if split and folds:
        raise InputError("Give either --split or --folds, not both.")
    if output is None and (tile or split or folds):
        raise InputError("--tile, --split and --folds make a new data set. Name its folder with -o.")
    if tile is not None:
        require_between("--tile", tile, 64, 8192)
    if resolution is not None:
        require_between("--resolution", resolution, 0.01, 1000)


def _check_folder(folder: Path, source: Path, overwrite: bool) -> None:
    check_targets([folder / FACTS_FILE] if folder.is_dir() else [folder], overwrite, [source])
    if source.is_relative_to(folder) or (source.is_dir() and folder.is_relative_to(source)):
        raise OutputError(f"{folder} and {source} lie one within the other. Choose another folder for the output.")
    if folder.exists() and not (folder / FACTS_FILE).exists() and (folder.is_file() or any(folder.iterdir())):
        raise OutputError(f"{folder} holds something that `uavphen dataset` did not write. Choose a new folder.")


def _orthomosaic_tiles(path: Path, side: int, folder: Path, progress: Progress) -> Dataset:
    """No two overlap, so each counts as a frame of its own. Tiles that are mostly blank are left out."""
    pictures = []
    with open_raster(path) as raster:
        mosaic = Orthomosaic(raster)
        white = white_level(mosaic.sample())
        starts = np.indices((-(-mosaic.size // side))[::-1]).reshape(2, -1).T[:, ::-1] * side
        for done, start in enumerate(starts, 1):
            patch = mosaic.read(np.concatenate([start, np.minimum(start + side, mosaic.size)]))
            if patch.valid.sum() >= np.minimum(mosaic.size, side).prod() / 2:
                name = f"{path.stem}_x{start[0]}_y{start[1]}"
                pixels = np.where(patch.valid[..., None], to_bytes(patch.pixels, white), np.uint8(PAD_GREY))
                save_tile(tile := folder / f"{name}.jpg", pixels)
                pictures.append(Picture(tile, name, pixels.shape[1::-1], Boxes.empty(), "", path.stem, name))
            progress("Cutting tiles", done, len(starts))
    if not pictures:
        raise InputError(f"{path} has no tile of {side} px that is at least half filled. Lower --tile.")
    return Dataset(
        path.stem, [], pictures, resolution_mm=round(1000 * mosaic.resolution, 3) if mosaic.own_crs else None
    )
