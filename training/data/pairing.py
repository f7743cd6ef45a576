"""Finds what pairs the scans with a table of lab values: their names, their files or a key."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

from app.errors import InvalidInputError, excerpt
from app.spectra.column_names import fold_name, fold_text
from app.spectra.readers import Record, file_stem
from app.spectra.readers.fields import NAME, find_fields
from app.spectra.spectrum import Spectrum
from training.data.columns import listing
from training.data.replicate_names import without_replicate

MEASUREMENT = re.compile(r"-?\d*\.\d+%?")


class Scan(NamedTuple):
    spectrum: Spectrum
    file: str


@dataclass(frozen=True)
class Pairing:
    """A name for each scan, and the references' rows by the folded name under `header`."""

    by: str
    header: str
    names: Sequence[str]
    fold: Callable[[str], str]
    rows: Mapping[str, Sequence[Record]]

    def count(self) -> int:
        return sum(self.fold(name) in self.rows for name in self.names)


def find_pairing(scans: Sequence[Scan], records: Sequence[Record], source: str) -> Pairing:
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


def _namings(scans: Sequence[Scan]) -> Iterator[tuple[str, list[str]]]:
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
    scans: Sequence[Scan], records: Sequence[Record], headers: Sequence[str]
) -> Iterator[Pairing]:
    ours = {header for scan in scans for header in scan.spectrum.columns}
    by_folded = {fold_name(header): header for header in sorted(ours)}
    for header in headers:
        if own := by_folded.get(fold_name(header)):
            keys = [scan.spectrum.columns.get(own, "") for scan in scans]
            pairing = _pair(f"the column {excerpt(header)}", header, keys, records)
            # A key tells the lab's rows apart, which a shared date or instrument does not.
            distinct = len(pairing.rows) > len(records) / 2
            if distinct and not any(map(MEASUREMENT.fullmatch, pairing.rows)):
                yield pairing


def _pair(by: str, header: str, names: Sequence[str], records: Sequence[Record]) -> Pairing:
    named = [record for record in records if header in record.cells]
    theirs = {record.cells[header] for record in named}
    # Letter case counts only in a lab that has both a1 and A1.
    fold: Callable[[str], str] = fold_text
    if len(set(map(fold_text, theirs))) < len(theirs):
        fold = str
    rows: dict[str, list[Record]] = {}
    for record in named:
        rows.setdefault(fold(record.cells[header]), []).append(record)
    return Pairing(by, header, names, fold, rows)


def _are_row_numbers(names: Sequence[str]) -> bool:
    return any(
        all(name == str(number) for number, name in enumerate(names, first)) for first in (0, 1)
    )
