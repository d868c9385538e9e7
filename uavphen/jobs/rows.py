"""Crop rows, on a map of plants or in a camera's images."""

import inspect
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uavphen.errors import refuse_unknown
from uavphen.paths import IMAGE_SUFFIXES, VIDEO_SUFFIXES, PathLike, files_under, split_layer
from uavphen.progress import Progress, silent

if TYPE_CHECKING:
    from uavphen.jobs.rows_in_images import Guidance
    from uavphen.results.stands import Stand


def rows(
    source: Any, output: PathLike | None = None, *, overwrite: bool = False, progress: Progress = silent, **options: Any
) -> "Stand | Guidance":
    """Find the rows in a layer of points or a result, or else in an image, a folder of images or a video.

    The options are those of `uavphen rows`, with underscores.
    """
    path = split_layer(source)[0] if isinstance(source, str | Path) else None
    if path and (
        path.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES or (path.is_dir() and files_under(path, IMAGE_SUFFIXES))
    ):
        from uavphen.jobs.rows_in_images import rows_in_images

        return rows_in_images(path, output, overwrite, progress, **options)
    from uavphen.jobs.rows_on_map import rows_on_map

    refuse_unknown(options.keys() - inspect.signature(rows_on_map).parameters.keys(), "rows", "a map of plants")
    return rows_on_map(source, output, overwrite, progress, **options)
