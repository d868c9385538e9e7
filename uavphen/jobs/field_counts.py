"""A result's plots against counts made in the field: the factor from visible organs to true ones."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from uavphen.errors import InputError, some_of
from uavphen.learn import charts
from uavphen.learn.metrics import count_figures
from uavphen.outputs import staged
from uavphen.results.geopackage import read_geopackage, result_file
from uavphen.results.result import Result
from uavphen.tables import as_table, numbers, summary_html, write_csv
from uavphen.traits.bias import ratio_of_sums
from uavphen.traits.zones import rows_of_plots

FILES = ("plots.csv", "metrics.csv", "counts.png")
_LEAST_PLOTS = 3
_NOT_COUNTED = ("", "na", "n/a", "nan", ".", "-")


@dataclass(frozen=True)
class FieldComparison:
    plots: pd.DataFrame  # a row for each count made in the field
    summary: dict[str, Any]
    notes: list[str]

    def plot(self) -> Figure:
        counts = self.plots["field"].to_numpy(), self.plots["visible"].to_numpy()
        return charts.counted_against_true(*counts, ("counted in the field", "visible from above"))

    def save(self, folder: Path) -> None:
        with staged(*(folder / name for name in FILES)) as (plots, metrics, picture):
            write_csv(self.plots.round(3), plots)
            write_csv(pd.DataFrame([self.summary]), metrics)
            self.plot().savefig(picture)

    def _repr_html_(self) -> str:
        return summary_html(str(self).partition("\n")[0], self.notes, self.plots)

    def __str__(self) -> str:
        factor = "True organs are {factor:.3f} times the visible ones (95% interval {low:.3f} to {high:.3f})."
        figures = (
            f"{name:<20} {value}" for name, value in self.summary.items() if name not in ("factor", "low", "high")
        )
        return "\n".join([factor.format(**self.summary), *figures])


def compare_with_field(result: Any, field: Any, key: str) -> FieldComparison:
    """The table has `key` and `count`, and `area_m2` if only that much of each plot was counted."""
    result = result if isinstance(result, Result) else read_geopackage(result_file(result))
    if result.plots is None:
        raise InputError(f"{result.path} has no plots. Add them with `uavphen density --plots`.")
    whole, name = as_table(field, [key, "count"], ["area_m2"])
    table = whole[~whole["count"].astype(object).fillna("").astype(str).str.lower().isin(_NOT_COUNTED)]
    plots = result.plots.iloc[rows_of_plots(result.plots, key, table[key], name)]
    counts = numbers(table, ["count"], name)[:, 0]
    areas = numbers(table, ["area_m2"], name)[:, 0] if "area_m2" in table else plots["area_m2"].to_numpy()
    if (counts < 0).any() or (areas <= 0).any():
        raise InputError(f"{name} has a count under 0 or an area of 0 or less. Leave a missing count empty.")
    pairs = pd.DataFrame({key: table[key].to_numpy(), "area_m2": areas, "field": counts})
    pairs["visible"] = plots["density"].to_numpy(float) * areas
    notes = [f"{len(whole) - len(table)} rows of {name} have no count."] * (len(table) < len(whole))
    if unseen := pairs[key][pairs["visible"].isna()].tolist():
        notes.append(f"The flight did not see these plots, which were left out: {some_of(unseen)}.")
    pairs = pairs.dropna()
    sums = pairs.groupby(plots.index[pairs.index])[
        ["field", "visible"]
    ].sum()  # samples of one plot are not independent
    if len(sums) < _LEAST_PLOTS or not sums["visible"].sum():
        raise InputError(f"{name} and the result share {len(sums)} plots with organs. A factor needs {_LEAST_PLOTS}.")
    true, visible = sums.to_numpy().T
    factor, margin = ratio_of_sums(true, visible)
    figures = {"factor": factor, "low": factor - margin, "high": factor + margin} | count_figures(true, visible)
    figures["error_after_factor"] = count_figures(true, factor * visible)["counting_error"]
    summary = {"plots": len(sums)} | {k: round(float(v), 4) if np.isfinite(v) else None for k, v in figures.items()}
    return FieldComparison(pairs.assign(corrected=factor * pairs["visible"]), summary, notes)
