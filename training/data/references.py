"""Joins a table of lab values to the scans, by sample name or by a column that both have."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

from msgspec.structs import replace

from app.errors import InvalidInputError, excerpt
from app.spectra.readers import Record, file_stem
from app.spectra.readers.fields import NAME, find_fields
from app.spectra.spectrum import Spectrum
from training.data.columns import fold_name, fold_text, listing

# As in wheat-7_2, or MicroNIR's wheat-7-2.sam.
REPLICATE_SUFFIX = re.compile(r"(?:[-_. ](?:rep|scan)?\d{1,3}| ?\(\d{1,3}\))(?:\.sam)?$", re.I)


class Scan(NamedTuple):
    spectrum: Spectrum
    file: str


@dataclass(frozen=True)
class Join:
    """One way to pair the two: a name for each scan, looked up under `header` in the references."""

    by: str
    header: str
    names: Sequence[str]
    fold: Callable[[str], str]
    rows: Mapping[str, Sequence[Record]]

    def matches(self) -> list[Sequence[Record]]:
        return [self.rows.get(self.fold(name), ()) for name in self.names]


def join_references(
    scans: Sequence[Scan], records: Sequence[Record], source: str
) -> tuple[list[Spectrum], list[str]]:
    """The scans with their lab values, and notes that name all that found no partner."""
    joins = list(_possible_joins(scans, records))
    join = max(joins, key=lambda join: _merit(join, scans))
    matches = join.matches()
    if not any(matches):
        ours = listing(dict.fromkeys(filter(None, joins[0].names)), 3)
        theirs = listing((rows[0].cells[joins[0].header] for rows in joins[0].rows.values()), 3)
        raise InvalidInputError(
            f"No name in {excerpt(source)} ({theirs}) matches a scan ({ours or 'none is named'}).",
            "Give both tables a sample_id column with the same names, or name the files so.",
        )
    merged = {key: _merge(rows, join.header, source) for key, rows in join.rows.items()}
    shared = Counter(map(join.fold, join.names))
    spectra = []
    replaced: Counter[str] = Counter()
    for (spectrum, _), name in zip(scans, join.names, strict=True):
        if cells := merged.get(join.fold(name)):
            replaced.update(_disagreements(spectrum.columns, cells, join.header))
            # Scans of one lab sample must share a name, or they could fall on both sides of a split.
            renamed = shared[join.fold(name)] > 1 or spectrum.sample_id is None
            spectrum = replace(
                spectrum,
                sample_id=name if renamed else spectrum.sample_id,
                columns=_combine(spectrum.columns, cells),
            )
        spectra.append(spectrum)
    notes = _notes(join, records, excerpt(source))
    notes += [
        f"For {count} scans, {excerpt(header)} differs between the two files; "
        f"the value in {excerpt(source)} is used."
        for header, count in replaced.items()
    ]
    return spectra, notes


def _possible_joins(scans: Sequence[Scan], records: Sequence[Record]) -> Iterator[Join]:
    """In order of preference."""
    headers = list(dict.fromkeys(header for record in records for header in record.cells))
    if not headers:
        raise InvalidInputError("The table of references holds no values.")
    name_header = find_fields(headers).get(NAME, headers[0])
    names = [scan.spectrum.sample_id or "" for scan in scans]
    namings = {"sample name": names}
    if len({scan.file for scan in scans}) > 1:
        namings["file name"] = [file_stem(scan.file) for scan in scans]
        namings["whole file name"] = [PurePosixPath(scan.file).name for scan in scans]
        namings["file path"] = [scan.file for scan in scans]
    for by, each in namings.items():
        yield _join(by, name_header, each, records)

    ours = {fold_name(header): header for scan in scans for header in scan.spectrum.columns}
    for header in headers:
        if own := ours.get(fold_name(header)):
            keys = [scan.spectrum.columns.get(own, "") for scan in scans]
            join = _join(f"the column {excerpt(header)}", header, keys, records)
            # A key tells the lab's rows apart, which a shared date or instrument does not.
            if len(join.rows) > len(records) / 2:
                yield join
    for by in ("sample name", "file name"):
        if by in namings:
            stems = [REPLICATE_SUFFIX.sub("", name) for name in namings[by]]
            yield _join(f"{by} without its replicate number", name_header, stems, records)


def _join(by: str, header: str, names: Sequence[str], records: Sequence[Record]) -> Join:
    named = [record for record in records if header in record.cells]
    theirs = {record.cells[header] for record in named}
    # Letter case counts only in a lab that has both a1 and A1.
    fold: Callable[[str], str] = fold_text
    if len(set(map(fold_text, theirs))) < len(theirs):
        fold = str
    rows: dict[str, list[Record]] = {}
    for record in named:
        rows.setdefault(fold(record.cells[header]), []).append(record)
    return Join(by, header, names, fold, rows)


def _merit(join: Join, scans: Sequence[Scan]) -> tuple[int, int]:
    """The most scans paired, then the fewest contradictions: row numbers pair all, but wrongly."""
    pairs = [(scan, rows[0]) for scan, rows in zip(scans, join.matches(), strict=True) if rows]
    contradicted = sum(
        any(header != NAME for header in _disagreements(scan.spectrum.columns, row.cells, ""))
        for scan, row in pairs
    )
    return len(pairs), -contradicted


def _merge(rows: Sequence[Record], key: str, source: str) -> dict[str, str]:
    """Rows for one sample may add to each other, but not disagree."""
    first: dict[str, Record] = {}
    for record in rows:
        for header, cell in record.cells.items():
            earlier = first.setdefault(header, record)
            if not _same(cell, earlier.cells[header]):
                raise InvalidInputError(
                    f"{excerpt(source)} gives {excerpt(record.cells[key])} two values of "
                    f"{excerpt(header)}: {excerpt(earlier.cells[header])} in row {earlier.row} "
                    f"and {excerpt(cell)} in row {record.row}.",
                    "Keep one row for each sample, with the mean of any repeat analyses.",
                )
    return {header: record.cells[header] for header, record in first.items()}


def _same(one: str, other: str) -> bool:
    try:
        return float(one) == float(other)
    except ValueError:
        return fold_text(one) == fold_text(other)


def _disagreements(columns: Mapping[str, str], cells: Mapping[str, str], key: str) -> list[str]:
    ours = {fold_name(header): cell for header, cell in columns.items()}
    return [
        header
        for header, cell in cells.items()
        if header != key and not _same(cell, ours.get(fold_name(header), cell))
    ]


def _combine(columns: Mapping[str, str], cells: Mapping[str, str]) -> dict[str, str]:
    theirs = set(map(fold_name, cells))
    kept = {header: cell for header, cell in columns.items() if fold_name(header) not in theirs}
    return {**kept, **cells}


def _notes(join: Join, records: Sequence[Record], source: str) -> list[str]:
    scanned = set(map(join.fold, join.names))
    matches = join.matches()
    paired = sum(map(bool, matches))
    no_row = (
        name or f"scan {number}"
        for number, (name, rows) in enumerate(zip(join.names, matches, strict=True), 1)
        if not rows
    )
    no_scan = (
        record.cells.get(join.header, f"row {record.row}")
        for record in records
        if join.header not in record.cells or join.fold(record.cells[join.header]) not in scanned
    )
    return [
        f"Joined {source} to {paired} of {len(matches)} scans by {join.by}.",
        *_unmatched(f"Scanned, but not in {source}", no_row),
        *_unmatched(f"In {source}, but not scanned", no_scan),
    ]


def _unmatched(opening: str, names: Iterable[str]) -> list[str]:
    unique = dict.fromkeys(names)
    return [f"{opening} ({len(unique)}): {listing(unique, len(unique))}."] if unique else []
