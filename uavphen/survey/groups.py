"""Sums and ranks within groups of rows."""

import numpy as np


def group_sums(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Sums (count,) or (count, k) of values (n,) or (n, k)."""
    if values.ndim == 1:
        return np.bincount(groups, values, count).astype(float)
    return np.column_stack([group_sums(groups, column, count) for column in values.T])


def group_ranks(groups: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Each row's place in its group, from 0 for the lowest cost."""
    order = np.lexsort((costs, groups))
    sizes = np.bincount(groups)
    ranks = np.empty(len(groups), int)
    ranks[order] = np.arange(len(groups)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return ranks


def spans(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every integer of every range, and the range that each came from."""
    lengths = stops - starts
    which = np.repeat(np.arange(len(starts)), lengths)
    return np.arange(len(which)) + (starts - np.cumsum(lengths) + lengths)[which], which


def best_disjoint(group: np.ndarray, item: np.ndarray, scores: np.ndarray, item_count: int) -> np.ndarray:
    """Which groups with a positive score remain, when they are taken best first and no item is used twice."""
    rank = np.empty(len(scores), int)
    rank[np.argsort(-scores, kind="stable")] = np.arange(len(scores))
    won, is_open = np.zeros(len(scores), bool), scores > 0
    while is_open.any():
        group, item = group[is_open[group]], item[is_open[group]]
        best = np.full(item_count, len(scores))
        np.minimum.at(best, item, rank[group])
        is_beaten = np.bincount(group, best[item] != rank[group], len(scores)) > 0
        won |= is_open & ~is_beaten
        is_taken = np.zeros(item_count, bool)
        is_taken[item[won[group]]] = True
        is_open &= np.bincount(group, is_taken[item], len(scores)) == 0
    return won
