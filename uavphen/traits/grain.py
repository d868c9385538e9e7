"""Grain yield from its three components."""

from typing import Any

import numpy as np
import pandas as pd

from uavphen.errors import InputError, some_of

_LIMITS = {"--grains-per-ear": (1, 1500), "--thousand-grain-weight": (1, 1000)}
_T_HA_PER_G_M2 = 0.01


def yield_t_ha(table: pd.DataFrame, grains_per_ear: Any, thousand_grain_weight: Any) -> pd.Series:
    """From the ears a square metre in `density`. The other two are each a number, or the name of a column."""
    grains, grams = (
        _component(table, *given) for given in zip(_LIMITS, (grains_per_ear, thousand_grain_weight), strict=True)
    )
    return (table["density"].astype(float) * grains * grams / 1000 * _T_HA_PER_G_M2).round(3)


def is_number(given: Any) -> bool:
    return bool(np.isfinite(_as_numbers(pd.Series([given]))[0]))


def _component(table: pd.DataFrame, option: str, given: Any) -> np.ndarray:
    if given is None:
        raise InputError(f"Yield needs {option} too.")
    column = next((name for name in table if str(name).casefold() == str(given).casefold()), None)
    if column is None and not is_number(given):
        raise InputError(f"{option} is {given}, which is neither a number nor a column of: {some_of(list(table), 8)}.")
    cells = pd.Series([given]) if column is None else table[column]
    values, (low, high) = _as_numbers(cells), _LIMITS[option]
    if (is_wrong := cells.notna().to_numpy() & ~((values >= low) & (values <= high))).any():
        raise InputError(
            f"{option} is {cells[is_wrong].iloc[0]}, but must be from {low} to {high}. Weights are in grams."
        )
    return values


def _as_numbers(cells: pd.Series) -> np.ndarray:
    """A comma is decimal: no component is so large that it could mark thousands."""
    return pd.to_numeric(cells.astype(str).str.replace(",", "."), errors="coerce").to_numpy(float)
