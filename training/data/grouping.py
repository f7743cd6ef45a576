"""Decides which scans are one sample, so that no split can put them on both sides."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np

from app.spectra.spectrum import Floats, Indices, scan_digest
from training.data.dataset import Target
from training.data.repeats import find_repeats

Keys = Sequence[Hashable | None]


def group_scans(
    spectra: Floats, targets: Sequence[Target], labels: Mapping[str, Keys]
) -> tuple[Indices, list[str]]:
    """Each scan's sample, numbered in order of appearance, and the reasons that joined any.

    `labels` maps a reason to a key for each scan; None is no key. All the reasons add up.
    """
    samples = np.arange(len(spectra))
    reasons = []

    def join(reason: str, sets: Iterable[Indices]) -> None:
        joined = False
        for rows in sets:
            members = np.unique(samples[rows])
            if len(members) > 1:
                samples[np.isin(samples, members)] = members[0]
                joined = True
        if joined:
            reasons.append(reason)

    for reason, keys in labels.items():
        join(reason, rows_by_key(keys))
    named = len(np.unique(samples)) <= len(samples) / 2
    join("an identical spectrum", rows_by_key([scan_digest(scan) for scan in spectra]))
    if targets:
        numeric = not all(target.classes for target in targets)
        repeats = find_repeats(spectra, reference_ties(targets), numeric=numeric, named=named)
        join("near-identical spectra with the same reference values", repeats)
    return np.unique(samples, return_inverse=True)[1], reasons


def reference_ties(targets: Sequence[Target]) -> Indices:
    """Scans get the same number where all their reference values, blanks included, are equal."""
    table = np.nan_to_num(np.column_stack([target.values for target in targets]), nan=np.inf)
    return np.unique(table, axis=0, return_inverse=True)[1].ravel()


def describe_groups(groups: Indices, reasons: Sequence[str]) -> str:
    if not reasons:
        return f"No repeat scans were found: each of the {len(groups)} scans counts as a sample."
    return (
        f"The {len(groups)} scans were grouped as {groups.max() + 1} samples, by "
        f"{', and by '.join(reasons)}. Repeat scans of a sample stay together in every split."
    )


def rows_by_key(keys: Keys) -> list[Indices]:
    """The rows of each key that occurs more than once."""
    rows = defaultdict(list)
    for row, key in enumerate(keys):
        if key is not None:
            rows[key].append(row)
    return [np.array(each) for each in rows.values() if len(each) > 1]
