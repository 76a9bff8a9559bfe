"""A growable table of NumPy columns, and vectorized operations on runs of its rows."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

type Indexes = NDArray[np.intp]
type Mask = NDArray[np.bool_]


class ColumnTable:
    def __init__(self, **column_types: DTypeLike) -> None:
        self._columns = {name: np.empty(0, dtype) for name, dtype in column_types.items()}
        self._row_count = 0

    def __len__(self) -> int:
        return self._row_count

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._columns[name][: self._row_count]

    def append_rows(self, count: int, **values: ArrayLike) -> Indexes:
        """Add `count` rows, with zeros in the columns that `values` omits, and return their indexes."""
        start = self._row_count
        self._row_count += count
        for name, column in self._columns.items():
            if len(column) < self._row_count:
                self._columns[name] = np.zeros((self._row_count * 3 // 2, *column.shape[1:]), column.dtype)
                self._columns[name][:start] = column[:start]
            if name in values:
                self[name][start:] = values[name]
        return np.arange(start, self._row_count)

    def zero_rows(self, rows: Indexes) -> None:
        for column in self._columns.values():
            column[rows] = 0


def expand_runs(starts: NDArray[Any], counts: NDArray[Any]) -> Indexes:
    """Concatenate `range(start, start + count)` for each pair of `starts` and `counts`."""
    indexes: Indexes = np.repeat(starts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
    return indexes


def compute_run_maxima(values: NDArray[np.float32], counts: NDArray[Any]) -> NDArray[np.float32]:
    """Return the maximum of each run of `counts` values along the last axis, or 0 for an empty run."""
    maxima = np.zeros((*values.shape[:-1], len(counts)), np.float32)
    is_nonempty = counts > 0
    if is_nonempty.any():
        starts = np.cumsum(counts) - counts
        maxima[..., is_nonempty] = np.maximum.reduceat(values, starts[is_nonempty], axis=-1)
    return maxima


def find_top_with_ties(scores: NDArray[Any], limit: int) -> Indexes:
    """Return the indexes of the `limit` highest scores and of all that equal the last of them, in ascending order."""
    if not 0 < limit < len(scores):
        return np.arange(min(limit, len(scores)))
    return np.flatnonzero(scores >= np.partition(scores, -limit)[-limit])


def find_top_sorted(scores: NDArray[Any], limit: int) -> Indexes:
    """Return the indexes of the `limit` highest scores, highest first."""
    indexes = np.argpartition(-scores, limit)[:limit] if limit < len(scores) else np.arange(len(scores))
    sorted_indexes: Indexes = indexes[np.argsort(-scores[indexes], kind="stable")]
    return sorted_indexes
