"""Puts a lab's values beside the scans of the same samples, and reports those left over."""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from app.errors import InvalidInputError, excerpt
from app.spectra.column_names import fold_name, fold_text
from app.spectra.readers import Record
from app.spectra.readers.fields import NAME
from app.spectra.spectrum import Spectrum
from training.data.columns import listing
from training.data.pairing import Pairing, Scan, find_pairing


def join_references(
    scans: Sequence[Scan], records: Sequence[Record], file_name: str
) -> tuple[list[Spectrum], list[str]]:
    """Every scan, with its lab values if it has any, and notes for the user."""
    source = excerpt(file_name)
    pairing = find_pairing(scans, records, source)
    values = {key: _merge(rows, pairing.header, source) for key, rows in pairing.rows.items()}
    scan_counts = Counter(map(pairing.fold, pairing.names))
    spectra = []
    overruled: Counter[str] = Counter()
    for (spectrum, _), name in zip(scans, pairing.names, strict=True):
        key = pairing.fold(name)
        if key in values:
            columns = dict(spectrum.columns)
            own = {fold_name(header): header for header in columns}
            for header, cell in values[key].items():
                earlier = columns.pop(own.pop(fold_name(header), ""), cell)
                if header not in (pairing.header, NAME) and not _same(earlier, cell):
                    overruled[header] += 1
                # A lab's column of origins must not turn simulated scans into measured ones.
                columns[header] = earlier if fold_text(earlier) == "simulated" else cell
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


def _merge(rows: Sequence[Record], key: str, source: str) -> dict[str, str]:
    """Rows for one sample may add to each other, but not disagree."""
    first: dict[str, Record] = {}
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
    if fold_text(one) == fold_text(other):
        return True
    try:
        return float(one) == float(other)
    except ValueError:
        return False


def _describe(pairing: Pairing, records: Sequence[Record], source: str) -> list[str]:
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
