"""Decides which scans are one sample, so that no split can put them on both sides."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from app.errors import excerpt
from app.spectra.readers.tables.fields import SAMPLE_HEADERS
from app.spectra.spectrum import Floats, Indices, scan_digest
from app.text.headers import header_key
from app.text.names import name_key
from app.text.sample_names import without_replicate
from training.data.dataset import Dataset, Target
from training.data.repeats import MANY_VALUES, MOST_SCANS, find_repeats
from training.data.scan_table import SAME_NAME, Table
from training.data.trainability import FEWEST_SAMPLES

Keys = Sequence[Hashable | None]
# Each reason for which scans are one sample, with a key for each scan.
Labels = dict[str, list[str | None]]
# Below this share of stems with one set of lab values, the suffix numbers samples, not repeats.
AGREEING = 0.9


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


def find_samples(table: Table, data: Dataset, rows: Indices) -> tuple[Indices, Labels]:
    """The sample of each scan in `data`, which holds the table's `rows`. Adds to its notes."""
    labels = {reason: [keys[row] for row in rows] for reason, keys in table.sample_labels()}
    searching = bool(data.targets) and not table.group
    # A lab that gives its repeats one name has already said what a sample is.
    names = list(filter(None, labels[SAME_NAME]))
    unnamed = len(names) - len(set(names)) < len(rows) / 2
    if searching and unnamed:
        numeric = not all(target.classes for target in data.targets)
        labels["names that differ only in a replicate number"] = _replicate_stems(
            labels[SAME_NAME], reference_ties(data.targets), numeric=numeric
        )
    columns = _other_columns(table, rows) if searching else {}
    for header, cells in columns.items():
        # Scans may have names of their own, beside the lab's names for the samples.
        if header_key(header) in SAMPLE_HEADERS and len(set(cells) - {None}) >= FEWEST_SAMPLES:
            labels[f"the column {excerpt(header)}"] = cells
    groups, reasons = group_scans(data.spectra, data.targets, labels)

    advice = []
    if columns and (column := _find_sample_column(columns, data.targets, groups)):
        name = excerpt(column.header)
        if column.usable and unnamed:
            labels[f"the column {name}"] = columns[column.header]
            groups, reasons = group_scans(data.spectra, data.targets, labels)
            advice.append(f"The column {name} was taken to name samples. --group names another.")
        else:
            advice.append(
                f"The column {name} looks like the names of {column.samples} samples. If it is, "
                "give it as --group, or the stated error will be too small."
            )
    table.notes += [describe_groups(groups, reasons), *advice]
    return groups, labels


def _other_columns(table: Table, rows: Indices) -> Labels:
    """All but the targets, the covariates, and percentages that a grade is made of."""
    layout, grading = table.layout, table.layout.grading
    used = map(table.columns.find, (*layout.targets, *layout.covariates))
    skipped = {column.header for column in used if column}
    scans = [table.spectra[row].columns for row in rows]
    return {
        header: [name_key(scan.get(header, "")) or None for scan in scans]
        for header in table.columns.headers
        if header not in skipped and not (grading and grading.applies_to(header))
    }


def _replicate_stems(
    names: Sequence[str | None], ties: Indices, *, numeric: bool
) -> list[str | None]:
    """Each scan's name without its suffix, where the lab values show that the stem is a sample.

    `ties` numbers the distinct rows of reference values. `corn_1` to `corn_9` stay nine samples of
    the class corn, since one stem would be the whole class.
    """
    stems = [name and without_replicate(name) for name in names]
    values: dict[str, set[int]] = defaultdict(set)
    for stem, tie in zip(stems, ties.tolist(), strict=True):
        if stem:
            values[stem].add(tie)
    sizes = Counter(filter(None, stems))
    shared = [stem for stem, size in sizes.items() if size > 1]
    samples = {stem for stem in shared if len(values[stem]) == 1 and sizes[stem] <= MOST_SCANS}
    stems_by_tie = Counter(tie for each in values.values() for tie in each)
    enough = len(sizes) >= FEWEST_SAMPLES if numeric else min(stems_by_tie.values(), default=0) > 1
    if not enough or len(samples) < AGREEING * len(shared):
        samples = set()
    return [stem if stem in samples else None for stem in stems]


@dataclass(frozen=True)
class SampleColumn:
    """It is `usable` if its sets are the size of repeats, and leave enough samples to validate."""

    header: str
    samples: int
    usable: bool


def _find_sample_column(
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
