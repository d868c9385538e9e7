"""The flights of a batch, from a TOML file, a table, or patterns of paths."""

import difflib
import glob
import os
import re
import tomllib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from uavphen.dates import iso_dates
from uavphen.detect.cards import MODEL_SUFFIXES
from uavphen.errors import InputError
from uavphen.jobs.options import NUMBER_TYPES, OPTION_TYPES
from uavphen.paths import PathLike
from uavphen.tables import TABLE_SUFFIXES, numbers, read_table

_PATHS = ("source", "detections", "dsm", "dtm", "images", "boundary", "plots")
_TYPES = OPTION_TYPES | {"shift_east": float, "shift_north": float}
_FLAGS = dict.fromkeys(("true", "yes", "1"), True) | dict.fromkeys(("false", "no", "0"), False)
_RESERVED = ("season", "flights", "rasters")


@dataclass(frozen=True)
class Entry:
    name: str  # safe as a file's name
    source: Path
    date: str | None
    options: dict[str, Any]


def read_flight_list(lists: Sequence[PathLike], defaults: dict[str, Any]) -> list[Entry]:
    """A list's own options beat `defaults`. In a path, `{folder}` is the folder of that flight's project."""
    rows = []
    for given in map(Path, lists):
        if given.suffix.lower() in (".toml", *TABLE_SUFFIXES) and not given.name.endswith("parameters.txt"):
            own = _from_toml(given) if given.suffix.lower() == ".toml" else _from_table(given)
            rows += [_resolved(row, given.parent) for row in own]
        else:
            found = [given] if given.exists() else sorted(glob.glob(str(given), recursive=True))  # noqa: PTH207
            if not found:
                raise InputError(f"{given} matches nothing. Give a .toml or .csv list, or a pattern of projects.")
            rows += [{"source": source} for source in found]
    if not rows:
        raise InputError(f"{lists[0]} lists no flights.")
    sources = [Path(row["source"]).absolute() for row in rows]
    names = [
        re.sub(r"[^\w.-]+", "_", unicodedata.normalize("NFC", str(row.get("name") or name))).strip(".")[:120]
        for row, name in zip(rows, _names(sources), strict=True)
    ]
    for index, name in enumerate(names):
        if name.casefold() in (*_RESERVED, "", *map(str.casefold, names[:index])):
            raise InputError(
                f'The name "{name}" of the flight {sources[index]} is taken. Give it a `name` in the list.'
            )
    dates = iso_dates({name: str(row["date"]) for name, row in zip(names, rows, strict=True) if "date" in row})
    return [
        Entry(name, source, dates.get(name), _options(source, row, defaults))
        for name, source, row in zip(names, sources, rows, strict=True)
    ]


def _options(source: Path, row: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    own = {key: value for key, value in row.items() if key not in ("name", "source", "date")}
    for either in (("model", "detections"), ("dsm", "altitude")):
        if own.keys() & set(either):
            defaults = {key: value for key, value in defaults.items() if key not in either}
    folder = str(source if source.is_dir() else source.parent)
    return {
        k: str(v).replace("{folder}", folder) if k in _PATHS and isinstance(v, str | Path) else v
        for k, v in (defaults | own).items()
    }


def _names(sources: list[Path]) -> list[str]:
    """Each project's name, or its folder's where the projects are named alike."""
    parts = [source.with_suffix("").parts if source.is_file() else source.parts for source in sources]
    for depth in range(1, min(map(len, parts)) + 1):
        if len({own[-depth].casefold() for own in parts}) == len(parts):
            return [own[-depth] for own in parts]
    shared = len(os.path.commonprefix(parts))  # noqa: RUF071 - of tuples of parts, not of letters
    return ["_".join(own[shared:]) for own in parts]


def _resolved(row: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Paths in a list start from the list's folder."""

    def is_path(key: str, value: Any) -> bool:
        return key in _PATHS or (key == "model" and str(value).lower().endswith(MODEL_SUFFIXES))

    return {
        k: folder / str(v).replace("\\", "/") if is_path(k, v) and "{folder}" not in str(v) else v
        for k, v in row.items()
    }


def _from_toml(path: Path) -> list[dict[str, Any]]:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        flights, defaults = document.pop("flight"), document.pop("defaults", {})
        rows = [{key.replace("-", "_"): value for key, value in (document | defaults | own).items()} for own in flights]
        return [row | {"source": row["source"]} for row in rows]
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise InputError(
            f"Cannot read {path} ({error}). It needs a [[flight]] with a `source` for each flight."
        ) from error


def _from_table(path: Path) -> list[dict[str, Any]]:
    table = read_table(path, ["source"])
    table.columns = pd.Index([name.casefold().replace("-", "_").replace(" ", "_") for name in table.columns])
    known = {"name", "source", "date", *_TYPES}
    for column in table.columns.difference(list(known)):  # such as remarks, unless it is a slip of the pen
        if meant := difflib.get_close_matches(column, known, 1, 0.8):
            raise InputError(f"{path} has a column {column}. Name it {meant[0]}, or something unlike any option.")
    table, rows = table[[name for name in table.columns if name in known]], []
    for line, cells in table.iterrows():
        row = cells[cells != ""].to_dict()
        if "source" not in row:
            raise InputError(f"{path}, line {line}: source is empty. Name the flight's project.")
        row = {name: _typed(table.loc[[line], [name]], path) for name in row}
        if row.keys() & {"shift_east", "shift_north"}:
            row["shift"] = row.pop("shift_east", 0.0), row.pop("shift_north", 0.0)
        rows.append(row)
    return rows


def _typed(cell: pd.DataFrame, path: Path) -> Any:
    """As the number or flag that its option takes: the text `no` would count as true."""
    name, text = cell.columns[0], cell.iloc[0, 0]
    kind = _TYPES.get(name)
    if kind is bool:
        if text.casefold() not in _FLAGS:
            raise InputError(f"{path}, line {cell.index[0]}: {name} is {text}, but must be yes or no.")
        return _FLAGS[text.casefold()]
    if kind in (int, int | None):
        return int(numbers(cell, [name], path).item())
    return numbers(cell, [name], path).item() if kind in NUMBER_TYPES else text
