"""Data sets from huggingface.co."""

import re
import tarfile
import zipfile
from pathlib import Path

from uavphen.detect.checkpoints import cache_folder
from uavphen.errors import InputError
from uavphen.outputs import staged
from uavphen.paths import files_under

PREFIX = "hf:"
MAX_UNPACKED_BYTES = 200_000_000_000


def download(name: str) -> tuple[Path, str]:
    """The folder of `hf:OWNER/SET` or `hf:OWNER/SET/FOLDER`, with its archives unpacked, and its stated terms."""
    import huggingface_hub

    parts = name.removeprefix(PREFIX).strip("/").split("/")
    if len(parts) < 2 or not all(re.fullmatch(r"\w[\w .()+-]*", part) for part in parts):
        raise InputError(f"{name} is not a data set's name. Give hf:OWNER/SET, as in hf:Nirvana123/CCOD-Dataset.")
    repository, folder = "/".join(parts[:2]), cache_folder().joinpath("datasets", *parts[:2])
    try:
        card = huggingface_hub.dataset_info(repository).card_data
        huggingface_hub.snapshot_download(repository, repo_type="dataset", local_dir=folder)
    except Exception as error:  # its HTTP library's errors come through as they are
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{name} cannot be downloaded ({cause}). Check the name and the connection.") from error
    for archive in files_under(folder, {".zip", ".tar", ".tgz", ".gz"}):
        _unpack(archive)
    if not (inner := folder.joinpath(*parts[2:])).exists():
        raise InputError(f"{repository} has no {'/'.join(parts[2:])}. Its files are in {folder}.")
    return inner, f"{repository} on huggingface.co. Licence: {(card and card.license) or 'none stated'}."


def _unpack(archive: Path) -> None:
    target = archive.with_name(archive.stem.removesuffix(".tar"))
    stamp = archive.with_name(f".{archive.name}.unpacked")
    if stamp.exists() and stamp.stat().st_mtime >= archive.stat().st_mtime:
        return
    try:
        with staged(target) as (draft,):
            if archive.suffix.lower() == ".zip":
                with zipfile.ZipFile(archive) as packed:
                    _check_size(sum(member.file_size for member in packed.infolist()))
                    packed.extractall(draft, [name for name in packed.namelist() if "__MACOSX" not in name])
            elif tarfile.is_tarfile(archive):
                with tarfile.open(archive) as tar:
                    _check_size(sum(member.size for member in tar))
                    tar.extractall(draft, filter="data")
    except (zipfile.BadZipFile, tarfile.TarError, ValueError, RuntimeError, EOFError) as error:
        raise InputError(f"{archive} cannot be unpacked ({error}).") from error
    stamp.touch()


def _check_size(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise ValueError(f"it holds over {MAX_UNPACKED_BYTES // 10**9} GB")
