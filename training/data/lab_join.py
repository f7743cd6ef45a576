"""Puts a lab's values beside the scans of the same samples, and reports those left over."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

from msgspec.structs import replace

from app.errors import InvalidInputError, excerpt
from app.spectra.readers import TableRow, file_stem
from app.spectra.readers.tables.fields import NAME, find_fields
from app.spectra.spectrum import Spectrum
from app.text.headers import header_key
from app.text.lab_values import lab_number
from app.text.names import listing, name_key, same_name
from app.text.sample_names import without_replicate

MEASUREMENT = re.compile(r"-?\d*\.\d+%?")


class FileScan(NamedTuple):
    spectrum: Spectrum
    file: str


@dataclass(frozen=True)
class Pairing:
    """A name for each scan, and the references' rows by the folded name under `header`."""

    by: str
    header: str
    names: Sequence[str]
    fold: Callable[[str], str]
    rows: Mapping[str, Sequence[TableRow]]

    def count(self) -> int:
        return sum(self.fold(name) in self.rows for name in self.names)


def join_references(
    scans: Sequence[FileScan], records: Sequence[TableRow], file_name: str
) -> tuple[list[Spectrum], list[str]]:
    """Every scan, with its lab values if it has any, and notes for the user."""
    source = excerpt(file_name)
    pairing = _find_pairing(scans, records, source)
    values = {key: _merge(rows, pairing.header, source) for key, rows in pairing.rows.items()}
    scan_counts = Counter(map(pairing.fold, pairing.names))
    spectra = []
    overruled: Counter[str] = Counter()
    for (spectrum, _), name in zip(scans, pairing.names, strict=True):
        key = pairing.fold(name)
        if key in values:
            columns = dict(spectrum.columns)
            own = {header_key(header): header for header in columns}
            for header, cell in values[key].items():
                earlier = columns.pop(own.pop(header_key(header), ""), cell)
                if header not in (pairing.header, NAME) and not _same(earlier, cell):
                    overruled[header] += 1
                # A lab's column of origins must not turn simulated scans into measured ones.
                columns[header] = earlier if name_key(earlier) == "simulated" else cell
            # Scans of one lab sample share a name, or a split could put them on both sides.
            sample = name if scan_counts[key] > 1 else spectrum.sample_id or name
            spectrum = replace(spectrum, sample_id=sample, columns=columns)
        spectra.append(spectrum)
    changes = [
        f"For {count} scans, {excerpt(header)} differs between the two files; "
        f"the value in {source} is used."
        for header, count in overruled.items()
    ]
    return spectra, _describe(pairing, records, source) + changes


def _merge(rows: Sequence[TableRow], key: str, source: str) -> dict[str, str]:
    """Rows for one sample may add to each other, but not disagree."""
    first: dict[str, TableRow] = {}
    for record in rows:
        for header, cell in record.cells.items():
            earlier = first.setdefault(header, record)
            if not _same(cell, earlier.cells[header]):
                raise InvalidInputError(
                    f"{source} gives {excerpt(record.cells[key])} two values of "
                    f"{excerpt(header)}: {excerpt(earlier.cells[header])} in row {earlier.row} "
                    f"and {excerpt(cell)} in row {record.row}.",
                    "Keep one row for each sample, with the mean of any repeat analyses.",
                )
    return {header: record.cells[header] for header, record in first.items()}


def _same(one: str, other: str) -> bool:
    number = lab_number(one)
    return same_name(one, other) or (number is not None and number == lab_number(other))


def _describe(pairing: Pairing, records: Sequence[TableRow], source: str) -> list[str]:
    scanned = set(map(pairing.fold, pairing.names)) - {""}
    no_row = (
        name or f"scan {number}"
        for number, name in enumerate(pairing.names, 1)
        if pairing.fold(name) not in pairing.rows
    )
    no_scan = (
        record.cells.get(pairing.header, f"row {record.row}")
        for record in records
        if pairing.fold(record.cells.get(pairing.header, "")) not in scanned
    )
    return [
        f"Joined {source} to {pairing.count()} of {len(pairing.names)} scans by {pairing.by}.",
        *_unmatched(f"Scanned, but not in {source}", no_row),
        *_unmatched(f"In {source}, but not scanned", no_scan),
    ]


def _unmatched(opening: str, names: Iterable[str]) -> list[str]:
    unique = dict.fromkeys(names)
    return [f"{opening} ({len(unique)}): {listing(unique, len(unique))}."] if unique else []


def _find_pairing(scans: Sequence[FileScan], records: Sequence[TableRow], source: str) -> Pairing:
    headers = list(dict.fromkeys(header for record in records for header in record.cells))
    if not headers:
        raise InvalidInputError(f"{source} holds no values.")
    name_header = find_fields(headers).get(NAME, headers[0])
    by_name = max(
        (_pair(by, name_header, names, records) for by, names in _namings(scans)), key=Pairing.count
    )
    # Two tables that each number their rows from 1 match in full, and may still differ in order.
    really_named = any(by_name.names) and not _are_row_numbers(by_name.names)
    keys = [
        pairing
        for pairing in _by_shared_columns(scans, records, headers)
        if not (really_named and _are_row_numbers(pairing.names))
    ]
    by_key = max(keys, key=lambda key: (key.count(), key.header != name_header), default=by_name)
    enough = by_key.count() / 2 if really_named else by_key.count() + 1
    best = by_name if by_name.count() >= enough else by_key
    if not best.count():
        ours = listing(dict.fromkeys(filter(None, by_name.names)), 3) or "none is named"
        theirs = listing((rows[0].cells[name_header] for rows in by_name.rows.values()), 3)
        raise InvalidInputError(
            f"No name in {source} ({theirs}) matches a scan ({ours}).",
            "Give both tables a sample_id column with the same names, or name the files so.",
        )
    return best


def _namings(scans: Sequence[FileScan]) -> Iterator[tuple[str, list[str]]]:
    """In order of preference."""
    namings = {"sample name": [scan.spectrum.sample_id or "" for scan in scans]}
    if len({scan.file for scan in scans}) > 1:
        namings["file name"] = [file_stem(scan.file) for scan in scans]
    yield from namings.items()
    if "file name" in namings:
        yield "file name", [PurePosixPath(scan.file).name for scan in scans]
        yield "file path", [scan.file for scan in scans]
    for by, names in namings.items():
        yield f"{by} without its replicate number", list(map(without_replicate, names))
    if "file name" in namings:
        yield "folder name", [PurePosixPath(scan.file).parent.name for scan in scans]


def _by_shared_columns(
    scans: Sequence[FileScan], records: Sequence[TableRow], headers: Sequence[str]
) -> Iterator[Pairing]:
    ours = {header for scan in scans for header in scan.spectrum.columns}
    by_folded = {header_key(header): header for header in sorted(ours)}
    for header in headers:
        if own := by_folded.get(header_key(header)):
            keys = [scan.spectrum.columns.get(own, "") for scan in scans]
            pairing = _pair(f"the column {excerpt(header)}", header, keys, records)
            # A key tells the lab's rows apart, which a shared date or instrument does not.
            distinct = len(pairing.rows) > len(records) / 2
            if distinct and not any(map(MEASUREMENT.fullmatch, pairing.rows)):
                yield pairing


def _pair(by: str, header: str, names: Sequence[str], records: Sequence[TableRow]) -> Pairing:
    named = [record for record in records if header in record.cells]
    theirs = {record.cells[header] for record in named}
    # Letter case counts only in a lab that has both a1 and A1.
    fold: Callable[[str], str] = name_key
    if len(set(map(name_key, theirs))) < len(theirs):
        fold = str
    rows: dict[str, list[TableRow]] = {}
    for record in named:
        rows.setdefault(fold(record.cells[header]), []).append(record)
    return Pairing(by, header, names, fold, rows)


def _are_row_numbers(names: Sequence[str]) -> bool:
    return any(
        all(name == str(number) for number, name in enumerate(names, first)) for first in (0, 1)
    )
