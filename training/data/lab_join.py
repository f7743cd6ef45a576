"""Puts a lab's values beside the scans of the same samples, and reports those left over."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from msgspec.structs import replace

from app.errors import InvalidInputError, excerpt
from app.spectra.readers import LabSheet, file_stem
from app.spectra.readers.tables.fields import NAME, find_fields
from app.spectra.readers.tables.row_times import TIME_HEADERS
from app.spectra.spectrum import Spectrum
from app.text.headers import header_key
from app.text.lab_values import lab_number
from app.text.names import listing, name_key, same_name
from app.text.sample_names import lab_keys, loosest_key, scans_meant, without_replicate

MEASUREMENT = re.compile(r"-?\d*\.\d+%?")


@dataclass(frozen=True)
class LabRow:
    where: str
    cells: Mapping[str, str]


@dataclass(frozen=True)
class Pairing:
    """Each scan's own name, and the lab's name for it under `header`, or None where it has none."""

    by: str
    header: str
    names: Sequence[str]
    partners: Sequence[str | None]
    rows: Mapping[str, Sequence[LabRow]]

    def count(self) -> int:
        return sum(partner is not None for partner in self.partners)


def join_references(
    scans: Sequence[Spectrum], sheets: Sequence[LabSheet], file_name: str, *, in_order: bool = False
) -> tuple[list[Spectrum], list[str]]:
    """Every scan, with its lab values if it has any, and notes for the user."""
    source = excerpt(file_name)
    rows = _lab_rows(sheets)
    if not rows:
        raise InvalidInputError(f"{source} holds no values.")
    pairing = _in_order(scans, sheets, source) if in_order else _find_pairing(scans, rows, source)
    values = {name: _merge(name, each, source) for name, each in pairing.rows.items()}
    names_of: dict[str | None, list[str]] = {}
    for name, partner in zip(pairing.names, pairing.partners, strict=True):
        names_of.setdefault(partner, []).append(name)
    spectra = []
    overruled: Counter[str] = Counter()
    for spectrum, name, partner in zip(scans, pairing.names, pairing.partners, strict=True):
        if partner is not None:
            columns = dict(spectrum.columns)
            own = {header_key(header): header for header in columns}
            for header, cell in values[partner].items():
                earlier = columns.pop(own.pop(header_key(header), ""), cell)
                if header not in (pairing.header, NAME) and not _same(earlier, cell):
                    overruled[header] += 1
                # A lab's column of origins must not turn simulated scans into measured ones.
                columns[header] = earlier if name_key(earlier) == "simulated" else cell
            # Scans of one lab sample share a name, or a split could put them on both sides.
            sample = spectrum.sample_id or name
            if len(shared := names_of[partner]) > 1:
                sample = name if shared.count(name) == len(shared) else partner
            spectrum = replace(spectrum, sample_id=sample or None, columns=columns)
        spectra.append(spectrum)
    changes = [
        f"For {count} scans, {excerpt(header)} differs between the two files; "
        f"the value in {source} is used."
        for header, count in overruled.items()
    ]
    summaries = [
        f"In {source}, {_where(sheet, row.row, len(sheets) > 1)} sums up others, and was left out."
        for sheet in sheets
        for row in sheet.summaries
    ]
    return spectra, _describe(pairing, [] if in_order else rows, source) + summaries + changes


def _lab_rows(sheets: Sequence[LabSheet]) -> list[LabRow]:
    """The rows of all sheets, with the names under the first sheet's header for them."""
    naming = [find_fields(sheet.headers).get(NAME) for sheet in sheets]
    first = next(filter(None, naming), NAME)
    return [
        LabRow(
            _where(sheet, row.row, len(sheets) > 1),
            {first if header == own else header: cell for header, cell in row.cells.items()},
        )
        for sheet, own in zip(sheets, naming, strict=True)
        for row in sheet.rows
    ]


def _where(sheet: LabSheet, row: int, one_of_several: bool) -> str:
    return f"row {row} of {excerpt(sheet.name)}" if one_of_several else f"row {row}"


def _merge(name: str, rows: Sequence[LabRow], source: str) -> dict[str, str]:
    """Rows for one sample may add to each other, but not disagree, except on their date."""
    first: dict[str, LabRow] = {}
    for row in rows:
        for header, cell in row.cells.items():
            earlier = first.setdefault(header, row)
            if not _same(cell, earlier.cells[header]) and not find_fields([header], TIME_HEADERS):
                raise InvalidInputError(
                    f"{source} gives {excerpt(name)} two values of "
                    f"{excerpt(header)}: {excerpt(earlier.cells[header])} in {earlier.where} "
                    f"and {excerpt(cell)} in {row.where}.",
                    "Keep one row for each sample, with the mean of any repeat analyses.",
                )
    return {header: row.cells[header] for header, row in first.items()}


def _same(one: str, other: str) -> bool:
    if same_name(one, other):
        return True
    number = lab_number(one)
    return number is not None and number == lab_number(other)


def _describe(pairing: Pairing, rows: Sequence[LabRow], source: str) -> list[str]:
    pairs = enumerate(zip(pairing.names, pairing.partners, strict=True), 1)
    no_row = (name or f"scan {number}" for number, (name, partner) in pairs if partner is None)
    scanned = set(pairing.partners)
    no_scan = (
        row.cells.get(pairing.header, row.where)
        for row in rows
        if row.cells.get(pairing.header, "") not in scanned
    )
    return [
        f"Joined {source} to {pairing.count()} of {len(pairing.names)} scans by {pairing.by}.",
        *_unmatched(f"Scanned, but not in {source}", no_row),
        *_unmatched(f"In {source}, but not scanned", no_scan),
    ]


def _unmatched(opening: str, names: Iterable[str]) -> list[str]:
    unique = dict.fromkeys(names)
    return [f"{opening} ({len(unique)}): {listing(unique, len(unique))}."] if unique else []


def _in_order(scans: Sequence[Spectrum], sheets: Sequence[LabSheet], source: str) -> Pairing:
    """The first scan gets the first row. An empty row stands for a scan without lab values."""
    sheet, *others = sheets
    if others:
        raise InvalidInputError(
            f"{source} has {len(sheets)} sheets of lab values, so their order is not clear.",
            "Keep one, or hide the others.",
        )
    numbers = [row.row for row in sheet.rows]
    if len(numbers) < len(scans):
        numbers = list(range(numbers[0], numbers[-1] + 1))
    if len(numbers) != len(scans):
        raise InvalidInputError(
            f"There are {len(scans)} scans, but {source} has {len(sheet.rows)} rows of values.",
            "To be joined in order, each scan needs one row, and the first and last need a value.",
        )
    rows = {str(row.row): [LabRow(f"row {row.row}", row.cells)] for row in sheet.rows}
    partners = [str(number) if str(number) in rows else None for number in numbers]
    naming = find_fields(sheet.headers).get(NAME, "")
    names = [rows[partner][0].cells.get(naming, "") if partner else "" for partner in partners]
    return Pairing("their order", naming, names, partners, rows)


def _find_pairing(scans: Sequence[Spectrum], rows: Sequence[LabRow], source: str) -> Pairing:
    headers = list(dict.fromkeys(header for row in rows for header in row.cells))
    name_header = find_fields(headers).get(NAME, headers[0])
    by_name = max(
        (_pair(by, name_header, names, rows) for by, names in _namings(scans)), key=Pairing.count
    )
    # Two tables that each number their rows from 1 match in full, and may still differ in order.
    really_named = any(by_name.names) and not _are_row_numbers(by_name.names)
    keys = [
        pairing
        for pairing in _by_shared_columns(scans, rows, headers)
        if not (really_named and _are_row_numbers(pairing.names))
    ]
    by_key = max(keys, key=lambda key: (key.count(), key.header != name_header), default=by_name)
    enough = by_key.count() / 2 if really_named else by_key.count() + 1
    best = by_name if by_name.count() >= enough else by_key
    if not best.count():
        ours = listing(dict.fromkeys(filter(None, by_name.names)), 3) or "none is named"
        raise InvalidInputError(
            f"No name in {source} ({listing(by_name.rows, 3)}) matches a scan ({ours}).",
            "Give both tables a sample_id column with the same names, or name the files so. "
            "If the rows are in the order of the scans, add --join-in-order.",
        )
    return best


def _namings(scans: Sequence[Spectrum]) -> Iterator[tuple[str, list[str]]]:
    """In order of preference."""
    yield "sample name", [scan.sample_id or "" for scan in scans]
    if len({scan.file for scan in scans}) > 1:
        yield "file name", [file_stem(scan.file) for scan in scans]
        yield "file name", [PurePosixPath(scan.file).name for scan in scans]
        yield "file path", [scan.file for scan in scans]
        yield "folder name", [PurePosixPath(scan.file).parent.name for scan in scans]


def _by_shared_columns(
    scans: Sequence[Spectrum], rows: Sequence[LabRow], headers: Sequence[str]
) -> Iterator[Pairing]:
    ours = {header_key(header): header for header in sorted({h for s in scans for h in s.columns})}
    for header in headers:
        if own := ours.get(header_key(header)):
            keys = [scan.columns.get(own, "") for scan in scans]
            pairing = _pair(f"the column {excerpt(header)}", header, keys, rows, loosely=False)
            # A key tells the lab's rows apart, which a shared date or instrument does not.
            distinct = len(pairing.rows) > len(rows) / 2
            if distinct and not any(map(MEASUREMENT.fullmatch, pairing.rows)):
                yield pairing


def _pair(
    by: str, header: str, names: Sequence[str], rows: Sequence[LabRow], *, loosely: bool = True
) -> Pairing:
    """Each of the lab's names takes the scans that it means, where that is clear."""
    by_name: dict[str, list[LabRow]] = {}
    for row in rows:
        if header in row.cells:
            by_name.setdefault(row.cells[header], []).append(row)
    near: dict[str, list[str]] = {}
    for name in dict.fromkeys(filter(None, names)):
        for key in lab_keys(name) if loosely else {name_key(name), loosest_key(name)}:
            near.setdefault(key, []).append(name)

    offers: dict[str, list[tuple[int, str]]] = {}
    for theirs in by_name:
        key = name_key(theirs)
        nearby = dict.fromkeys([*near.get(key, ()), *near.get(loosest_key(key), ())])
        samples = scans_meant(theirs, nearby)
        # Beside a scan of the very name, `name (2)` is its replicate, and must share its split.
        replicates = (name for name in nearby if same_name(without_replicate(name), theirs))
        for name in {*(samples[0] if len(samples) == 1 else ()), *replicates}:
            keys = [*lab_keys(name), key]
            # Letter case counts only in a lab that has both a1 and A1.
            offers.setdefault(name, []).append((-1 if name == theirs else keys.index(key), theirs))

    def partner(name: str) -> str | None:
        first, second, *_ = [*sorted(offers.get(name, ())), (99, None), (100, None)]
        return first[1] if first[0] < second[0] else None

    return Pairing(by, header, names, list(map(partner, names)), by_name)


def _are_row_numbers(names: Sequence[str]) -> bool:
    return any(
        all(name == str(number) for number, name in enumerate(names, first)) for first in (0, 1)
    )
