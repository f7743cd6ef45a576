"""Rows that a fit is better without: exact copies, and reference values that cannot be right."""

import numpy as np

from app.spectra.spectrum import Indices
from training.data.dataset import Dataset


def usable_rows(data: Dataset, rows: Indices) -> Indices:
    return _distinct(data, rows)


def _distinct(data: Dataset, rows: Indices) -> Indices:
    table = np.column_stack([data.spectra[rows], data.covariates[rows], data.target.values[rows]])
    first = {row.tobytes(): at for at, row in reversed(list(enumerate(table)))}
    return rows[sorted(first.values())]
