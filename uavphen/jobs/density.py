"""Use a stored result again: open it, aggregate it anew, or report on it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from uavphen.errors import InputError
from uavphen.flight.areas import name_of, place, read_features
from uavphen.outputs import check_targets, staged
from uavphen.paths import PathLike
from uavphen.progress import Progress, silent
from uavphen.results.files import check_result_files, write_result
from uavphen.results.geopackage import read_geopackage, result_file
from uavphen.results.report import report_html
from uavphen.results.result import Result
from uavphen.traits.zones import own_columns


def open_result(path: PathLike) -> Result:
    """Read the GeoPackage that `count` wrote."""
    return read_geopackage(Path(path))


def density(
    result: PathLike,
    output: PathLike | None = None,
    *,
    cell: float | None = None,
    plots: Any = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Result:
    """Write a new result from the organs of an old one. Without `output` it lies beside it, as `NAME_1m.gpkg`."""
    if cell is None and plots is None:
        raise InputError("Give --cell, --plots or both.")
    source = result_file(result)
    path = Path(output or source.with_stem(f"{source.stem}_{'plots' if cell is None else f'{cell:g}m'}"))
    check_result_files(path, overwrite, [plots if isinstance(plots, str | Path) else None])
    old = read_geopackage(source)
    census, zones = old.census, None if old.plots is None else own_columns(old.plots)
    if plots is not None:
        placed = place(read_features(plots), name_of(plots), census.crs, census.field.envelope, [])
        facts = census.provenance
        additions = {
            "inputs": facts["inputs"] | {"plots": name_of(plots)},
            "notes": list(dict.fromkeys(facts["notes"] + placed.notes + placed.datum_changes)),
            "datum_changes": list(dict.fromkeys(facts["datum_changes"] + placed.datum_changes)),
        }
        census, zones = replace(census, provenance=facts | additions), placed.features
    new = Result.of(path, census, old.grid.size if cell is None else cell, zones)
    write_result(new, overwrite, progress)
    return new


def report(result: PathLike, output: PathLike, *, overwrite: bool = False) -> None:
    """Write a result's HTML report again."""
    check_targets([Path(output)], overwrite, [result_file(result)])
    page = report_html(read_geopackage(result_file(result)))
    with staged(Path(output)) as (draft,):
        draft.write_text(page, encoding="utf-8")
