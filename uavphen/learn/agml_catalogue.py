"""AgML's public data sets. Its package phones home and writes settings on import, so it is imported only apart."""

import importlib.util
import json
import os
import re
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

from uavphen.detect.workers import WorkerError, call_apart
from uavphen.errors import InputError

PREFIX = "agml:"


def agml_datasets() -> pd.DataFrame:
    """The sets that have boxes: name, images, platform, licence and classes."""
    credits = _asset("source_citations")
    return pd.DataFrame(
        {
            "name": PREFIX + name,
            "images": int(float(about["n_images"])),
            "platform": about.get("platform", ""),
            "licence": credits.get(name, {}).get("license") or "none stated",
            "classes": ", ".join((about.get("classes") or {}).values()),
        }
        for name, about in sorted(_asset("public_datasources").items())
        if about.get("ml_task") == "object_detection"
    )


def download(name: str) -> tuple[Path, str]:
    """The folder of `agml:NAME` among AgML's own downloads, and its terms. A set that is there is not fetched again."""
    listed = agml_datasets().set_index("name")
    if name not in listed.index:
        raise InputError(f"AgML has no set of boxes named {name}. See `uavphen dataset list`.")
    own = name.removeprefix(PREFIX)
    with tempfile.TemporaryDirectory() as scratch:
        try:
            call_apart(f"{__name__}:_fetch", own, answer := Path(scratch, "folder.json"))
        except WorkerError as error:
            raise InputError(f"{name} cannot be downloaded ({error}). Check the connection.") from error
        folder = Path(json.loads(answer.read_bytes()), own)
    citation = _asset("source_citations").get(own, {}).get("citation", "")
    authors = re.search(r"author\s*=\s*\{(.*?)\}", citation, re.DOTALL)
    credit = f", by {' '.join(authors[1].split())}" if authors else ""
    return folder, f"{own} from AgML{credit}. Licence: {listed['licence'][name]}."


def _fetch(name: str, answer: Path) -> None:
    os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
    from agml.data import download_public_dataset

    answer.write_text(json.dumps(download_public_dataset(name)))


def _asset(name: str) -> dict[str, Any]:
    package = importlib.util.find_spec("agml")
    if package is None or package.origin is None:
        raise InputError("AgML's data sets need its package. Install uavphen with its agml extra.")
    return dict(json.loads((Path(package.origin).parent / "_assets" / f"{name}.json").read_bytes()))
