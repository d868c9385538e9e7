"""Find each frame's image file, wherever the project has been moved."""

from pathlib import Path, PureWindowsPath

from uavphen.errors import InputError
from uavphen.flight.flight import Flight
from uavphen.paths import IMAGE_SUFFIXES, files_under, pair_up

# Copies that photogrammetry programs make under the frames' own names.
_DERIVED_FOLDERS = {"undistorted", "undistorted_images", "thumbnails", "odm_texturing", "temp"}


def find_photos(flight: Flight, images: Path | None = None) -> list[Path | None]:
    """Each frame's file, or None. Without `images`: where the project says, else in the project's folder."""
    if images is None:
        recorded = [_recorded(photo, flight.path) for photo in flight.photos]
        if any(recorded):
            folders = {path.parent for path in recorded if path}
            return recorded if all(recorded) else _fill(recorded, flight, sorted(folders))
    elif not images.is_dir():
        raise InputError(f"{images} is not a folder. Give the folder of the flight's frames with --images.")
    folder = (images or flight.outer_folder or flight.folder).absolute()
    files = files_under(folder, IMAGE_SUFFIXES)
    files = [file for file in files if not _DERIVED_FOLDERS & set(file.relative_to(folder).parts)]
    return [None if index is None else files[index] for index in pair_up(flight.photos, files)]


def _fill(recorded: list[Path | None], flight: Flight, folders: list[Path]) -> list[Path | None]:
    """Look for the missing ones beside the others, in another letter case."""
    files = sorted({file for folder in folders for file in files_under(folder, IMAGE_SUFFIXES)})
    paired = pair_up(flight.photos, files)
    return [path or (None if index is None else files[index]) for path, index in zip(recorded, paired, strict=True)]


def _recorded(photo: str, project: Path) -> Path | None:
    share = PureWindowsPath(photo).drive
    if share.startswith("\\\\") and share.casefold() != PureWindowsPath(project.resolve()).drive.casefold():
        return None  # merely looking would make Windows offer the user's credentials to that host
    path = Path(photo)
    try:
        return path if path.is_absolute() and path.is_file() else None
    except OSError:
        return None
