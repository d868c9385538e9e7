"""The figures of evaluations and studies."""

import io

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

_INK = "#1b6ca8"


class _Shown(Figure):
    """A notebook shows it even if pyplot has never been used there."""

    def _repr_png_(self) -> bytes:
        self.savefig(picture := io.BytesIO(), format="png", dpi=90)
        return picture.getvalue()


def new_figure(panels: int = 1, width: float = 5.0, height: float = 4.2) -> tuple[Figure, list]:
    """Not through pyplot, which would need a screen and keep the figure."""
    figure = _Shown((width * panels, height), 120, layout="constrained")
    axes = list(figure.subplots(1, panels, squeeze=False)[0])
    for one in axes:
        one.spines[["top", "right"]].set_visible(False)
    return figure, axes


def as_text(label: object) -> str:
    """Matplotlib would take what stands between two dollars for a formula."""
    return str(label).replace("$", r"\$")


def confidence_curves(curves: pd.DataFrame, confidence: float) -> Figure:
    figure, (boxes, counts, tradeoff) = new_figure(3)
    for axes, names in ((boxes, ["precision", "recall", "f1"]), (counts, ["counting_error", "bias"])):
        for name in names:
            axes.plot(curves["confidence"], curves[name], label=name.replace("_", " "))
        axes.axvline(confidence, color="grey", linestyle=":", label=f"used: {confidence:g}")
        axes.set(xlabel="confidence", xlim=(0, 1))
        axes.legend(frameon=False)
    counts.axhline(0, color="black", linewidth=0.6)
    boxes.set(ylim=(0, 1), title="Boxes")
    counts.set(ylim=(-0.6, 0.6), title="Counts")
    tradeoff.plot(curves["recall"], curves["precision"])
    tradeoff.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02), title="Precision against recall")
    return figure


def counted_against_true(true: np.ndarray, counted: np.ndarray, names: tuple[str, str] = ("true", "counted")) -> Figure:
    """Each point's colour tells how crowded its place is."""
    figure, (axes,) = new_figure()
    top = 1.05 * max(true.max(initial=1), counted.max(initial=1))
    cells = (np.column_stack([true, counted]) / top * 20).astype(int)
    _, cell, crowds = np.unique(cells, axis=0, return_inverse=True, return_counts=True)
    order = np.argsort(crowds[cell])
    figure.colorbar(axes.scatter(true[order], counted[order], 18, crowds[cell][order], vmin=0), label="points nearby")
    axes.plot([0, top], [0, top], color="grey", linewidth=0.8)
    axes.set(xlabel=names[0], ylabel=names[1], xlim=(0, top), ylim=(0, top), aspect="equal")
    return figure


def bars(table: pd.DataFrame, label: str, columns: list[str]) -> Figure:
    """A panel a column, with its `_sd` as whiskers if the table has that."""
    figure, panels = new_figure(len(columns), 4.2, 1.2 + 0.3 * len(table))
    for axes, column in zip(panels, columns, strict=True):
        places = np.arange(len(table))
        axes.errorbar(table[column], places, xerr=table.get(f"{column}_sd"), fmt="o", color=_INK, capsize=3)
        axes.set_yticks(places, map(as_text, table[label]) if axes is panels[0] else [""] * len(table))
        axes.set(xlabel=column.replace("_", " "), ylim=(len(table) - 0.5, -0.5))
        axes.grid(color="#e6e6e6")
    return figure


def lines(table: pd.DataFrame, along: str, group: str | None, columns: list[str]) -> Figure:
    figure, panels = new_figure(len(columns))
    for axes, column in zip(panels, columns, strict=True):
        for name, rows in table.groupby(group, sort=False) if group else [("", table)]:
            rows = rows.sort_values(along)
            axes.errorbar(rows[along], rows[column], rows[f"{column}_sd"], marker="o", capsize=3, label=as_text(name))
        axes.set(xlabel=along.replace("_", " "), ylabel=column.replace("_", " "))
    if group:
        panels[0].legend(frameon=False)
    return figure
