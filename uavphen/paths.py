"""Pair the names that one file records with the files, or names, found elsewhere."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from uavphen.errors import InputError

PathLike = str | os.PathLike[str]
IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp", ".heic", ".heif"})
VIDEO_SUFFIXES = frozenset({".mp4", ".mov", ".avi", ".mkv", ".m4v", ".webm"})
_KNOWN_SUFFIXES = IMAGE_SUFFIXES | {".txt", ".dng"}
MAX_FILES_SEARCHED = 2_000_000


def files_under(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """Files in a folder and below it, in order, without the hidden ones that operating systems leave."""
    found: list[Path] = []
    searched = 0
    for root, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        paths = (Path(root, name) for name in names if not name.startswith("."))
        found += (path for path in paths if path.suffix.lower() in suffixes)
        searched += len(names)
        if searched > MAX_FILES_SEARCHED:
            raise InputError(f"{folder} holds over {MAX_FILES_SEARCHED:,} files. Name a folder further down.")
    return sorted(found)


def split_layer(source: PathLike) -> tuple[Path, str | None]:
    """`FILE|layername=NAME`, as QGIS names a layer, into the file and any layer's name."""
    path, _, layer = os.fspath(source).partition("|layername=")
    return Path(path), layer or None


def split_name(path: PathLike) -> tuple[list[str], str]:
    """A path from any system as its parts, innermost first and in one letter case, and its suffix."""
    parts = unicodedata.normalize("NFC", os.fspath(path)).casefold().replace("\\", "/").split("/")[::-1]
    stem, dot, ending = parts[0].rpartition(".")
    if dot + ending in _KNOWN_SUFFIXES:
        return [stem, *parts[1:]], dot + ending
    return parts, ""


def without_suffix(name: str) -> str:
    """`DJI_0001.JPG` without its `.JPG`. The dot of `plot 13.1` is no suffix, and stays."""
    return name[: len(name) - len(split_name(name)[1])]


def best_matches(wanted: Sequence[PathLike], offered: Sequence[PathLike]) -> list[list[int]]:
    """For each wanted path, the offered ones of its name that share the most folders with it, then its suffix."""
    by_stem = defaultdict(list)
    for index, (parts, suffix) in enumerate(map(split_name, offered)):
        by_stem[parts[0]].append((index, parts, suffix))
    matches = []
    for parts, suffix in map(split_name, wanted):
        fits = {i: (_shared(parts, other), suffix == ending) for i, other, ending in by_stem.get(parts[0], [])}
        best = max(fits.values(), default=None)
        matches.append([index for index, fit in fits.items() if fit == best])
    return matches


def pair_up(frames: Sequence[str], files: Sequence[PathLike]) -> list[int | None]:
    """Each frame's index in `files`, or None. A choice that would be a guess is an error."""
    claimants = best_matches(files, frames)
    paired: list[int | None] = []
    for frame, candidates in enumerate(best_matches(frames, files)):
        candidates = [file for file in candidates if frame in claimants[file]]
        if len(candidates) > 1:
            first, second = (os.fspath(files[file]) for file in candidates[:2])
            raise InputError(
                f"Both {first} and {second} could belong to the frame {frames[frame]}. "
                "Name a folder that holds only this flight's files."
            )
        if candidates and len(rivals := claimants[candidates[0]]) > 1:
            raise InputError(
                f"{os.fspath(files[candidates[0]])} could belong to {frames[rivals[0]]} or to {frames[rivals[1]]}. "
                "Keep the files in folders named as the project's are."
            )
        paired.append(candidates[0] if candidates else None)
    return paired


def _shared(first: list[str], second: list[str]) -> int:
    pairs = list(zip(first, second, strict=False))
    return next((depth for depth, (a, b) in enumerate(pairs) if a != b), len(pairs))
