"""Gathers all that a table says about which of its scans are one sample."""

from app.errors import excerpt
from app.spectra.column_names import fold_text
from app.spectra.readers.fields import SAMPLE_HEADERS, plain_header
from app.spectra.spectrum import Indices
from training.data.dataset import Dataset
from training.data.grouping import describe_groups, group_scans, reference_ties
from training.data.replicate_names import replicate_stems
from training.data.sample_column import find_sample_column
from training.data.scan_table import SAME_NAME, Table
from training.data.trainability import FEWEST_SAMPLES

# Each reason for which scans are one sample, with a key for each scan.
Labels = dict[str, list[str | None]]


def find_samples(table: Table, data: Dataset, rows: Indices) -> tuple[Indices, Labels]:
    """The sample of each scan in `data`, which holds the table's `rows`. Adds to its notes."""
    labels = {reason: [keys[row] for row in rows] for reason, keys in table.sample_labels()}
    searching = bool(data.targets) and not table.group
    # A lab that gives its repeats one name has already said what a sample is.
    names = list(filter(None, labels[SAME_NAME]))
    unnamed = len(names) - len(set(names)) < len(rows) / 2
    if searching and unnamed:
        numeric = not all(target.classes for target in data.targets)
        labels["names that differ only in a replicate number"] = replicate_stems(
            labels[SAME_NAME], reference_ties(data.targets), numeric=numeric
        )
    columns = _other_columns(table, rows) if searching else {}
    for header, cells in columns.items():
        # Scans may have names of their own, beside the lab's names for the samples.
        if plain_header(header) in SAMPLE_HEADERS and len(set(cells) - {None}) >= FEWEST_SAMPLES:
            labels[f"the column {excerpt(header)}"] = cells
    groups, reasons = group_scans(data.spectra, data.targets, labels)

    advice = []
    if columns and (column := find_sample_column(columns, data.targets, groups)):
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
        header: [fold_text(scan.get(header, "")) or None for scan in scans]
        for header in table.columns.headers
        if header not in skipped and not (grading and grading.applies_to(header))
    }
