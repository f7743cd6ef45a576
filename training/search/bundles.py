"""Which targets can share a search, and which rows it fits."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from app.spectra.spectrum import Indices
from training.data.dataset import Dataset, Mask, Target
from training.recipe import classifies

# Each blank adds to a target's cost, so a target with more than this many is better off alone.
MOST_BLANKS = 64
# The kernels are tuned on the rows that have every value, which must be at least this share.
COMPLETE_SHARE = 0.7
# In a small table, a fold might be left with no complete row.
FEWEST_SAMPLES = 12


def bundles(data: Dataset, targets: Sequence[Target]) -> Iterator[tuple[Indices, Dataset]]:
    """(rows, `data` with only those rows and some targets). Each target is in one bundle.

    Values that were measured on nearly the same scans go together. A class target is alone.
    """
    found: list[list[Target]] = []
    for target in targets:
        home = next((each for each in found if _can_share([*each, target], data)), None)
        if home is None:
            found.append([target])
        else:
            home.append(target)
    for together in found:
        rows = np.flatnonzero(_known(together).any(axis=0))
        yield rows, replace(data, targets=tuple(together)).take(rows)


def distinct_rows(data: Dataset) -> Indices:
    """The first of each set of identical rows, whose agreement would pass for a lack of noise."""
    values = [target.values for target in data.targets]
    table = np.column_stack([data.spectra, data.covariates, *values, data.groups])
    first = {row.tobytes(): at for at, row in reversed(list(enumerate(table)))}
    return np.sort(list(first.values()))


def _can_share(targets: Sequence[Target], data: Dataset) -> bool:
    if any(map(classifies, targets)):
        return False
    known = _known(targets)
    rows = known.any(axis=0).sum()
    few_blanks = rows - known.sum(axis=1).min() <= MOST_BLANKS
    complete = data.groups[known.all(axis=0)]
    enough = len(complete) >= COMPLETE_SHARE * rows and len(set(complete)) >= FEWEST_SAMPLES
    return bool(few_blanks and enough)


def _known(targets: Sequence[Target]) -> Mask:
    return ~np.isnan([target.values for target in targets])
