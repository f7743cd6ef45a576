"""Finds a column that names the samples, where the lab did not give it as --group."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from app.spectra.spectrum import Indices
from training.data.dataset import Target
from training.data.grouping import reference_ties, rows_by_key
from training.data.repeats import MANY_VALUES, MOST_SCANS
from training.data.trainability import FEWEST_SAMPLES


@dataclass(frozen=True)
class SampleColumn:
    """It is `usable` if its sets are the size of repeats, and leave enough samples to validate."""

    header: str
    samples: int
    usable: bool


def find_sample_column(
    columns: Mapping[str, Sequence[str | None]], targets: Sequence[Target], groups: Indices
) -> SampleColumn | None:
    """The finest column whose cells each go with one set of lab values, and join `groups`.

    `columns` leaves out the targets. One that merely repeats a class or a few doses is no sample.
    """
    ties = reference_ties(targets)
    numeric = not all(target.classes for target in targets)
    distinct = int(ties.max()) + 1
    fewest = distinct if numeric and distinct >= MANY_VALUES else distinct + 1
    found = []
    for header, cells in columns.items():
        sets = rows_by_key(cells)
        count = len(sets) + len(cells) - sum(map(len, sets))
        if (
            sum(map(len, sets)) > 0.9 * len(groups)
            and fewest <= count < 0.8 * (groups.max() + 1)
            and all(np.ptp(ties[rows]) == 0 for rows in sets)
        ):
            by_tie = np.bincount([ties[rows[0]] for rows in sets], minlength=distinct)
            enough = count >= FEWEST_SAMPLES if numeric else by_tie.min() > 1
            small = np.median([len(rows) for rows in sets]) <= MOST_SCANS
            found.append(SampleColumn(header, count, bool(enough and small)))
    return max(found, key=lambda column: (column.usable, column.samples), default=None)
