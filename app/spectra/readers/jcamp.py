"""JCAMP-DX: blocks of `##LABEL= value` records, alone, linked or one after another."""

import re
from collections.abc import Iterator
from datetime import datetime

import numpy as np

from app.errors import InvalidInputError, TooLargeError, excerpt
from app.spectra.readers.captions import in_contract_unit, stated_quantity, stated_unit
from app.spectra.readers.detector_signals import without_signals
from app.spectra.readers.faults import damaged, interferogram, not_a_spectrum, other_axis
from app.spectra.readers.jcamp_values import decode_ordinates
from app.spectra.readers.reading import (
    MAX_LINE_LENGTH,
    MAX_OTHER_COLUMNS,
    MAX_SPECTRA,
    SPLIT_THE_FILE,
    Reading,
)
from app.spectra.readers.tables.cells import read_numbers
from app.spectra.spectrum import Floats, Spectrum
from app.text.encodings import encoding_of
from app.text.headers import header_key
from app.text.numbers import parse_number
from app.text.times import stated_time

MAX_NESTING = 8
MAX_RECORDS = 50 * MAX_SPECTRA
LABELS = {
    *("title", "end", "datatype", "blocks", "longdate", "date", "time", "concentrations"),
    *("xunits", "yunits", "xfactor", "yfactor", "firstx", "lastx", "firsty", "maxy", "npoints"),
    *("xydata", "xypoints", "ntuples"),
}

_RECORD_START = re.compile(rb"(?:\A(?:\xef\xbb\xbf)?|[\r\n])[ \t]*##")
_COMMENT = re.compile(r"\$\$[^\r\n]*")
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
_BETWEEN_GROUPS = re.compile(r"[\r\n;]|\)[ ,]*\(|(?<=>) +(?=<)")
_CONCENTRATION = re.compile(
    r"\(?(<[^>]+>|[^,]+), *([+-]?(?:\d+(?:\.\d*|,\d+)?|\.\d+)(?:[Ee][+-]?\d+)?) *(?:[,)]|$)"
)

Block = dict[str, str]


def read_jcamp(content: bytes, reading: Reading) -> list[Spectrum]:
    spectra = []
    for block in _blocks(content):
        if "ntuples" in block:
            raise InvalidInputError(
                "The file holds its data as NTUPLES.",
                "Export each spectrum as XYDATA.",
                code="jcamp_ntuples",
            )
        if "xydata" in block or "xypoints" in block:
            spectra.append(_read_block(block, reading))
    if not spectra:
        raise not_a_spectrum("The file holds only peak tables, structures or notes.")
    # SpectraSuite writes the dark and the reference as blocks, titled "...: DARK SPECTRUM".
    titles = [[(each.sample_id or "").rpartition(": ")[2]] for each in spectra]
    measured = without_signals(spectra, titles, reading)
    return list(measured.values()) if measured else spectra


def _records(content: bytes) -> Iterator[tuple[str, str]]:
    """Those of LABELS, which are compared without case, spaces or punctuation."""
    match, encoding = _RECORD_START.search(content), encoding_of(content)
    for _ in range(MAX_RECORDS):
        if match is None:
            return
        start, match = match.end(), _RECORD_START.search(content, match.end())
        end = match.start() if match else len(content)
        if end - start > 2 * MAX_LINE_LENGTH:
            raise TooLargeError(
                "A record is longer than {limit:,} bytes.",
                code="record_too_long",
                limit=2 * MAX_LINE_LENGTH,
            )
        record = content[start:end].decode(encoding, "backslashreplace")
        label, equals, value = _COMMENT.sub("", record).partition("=")
        if match is None and not equals and header_key(label) != "end":
            raise damaged("The file stops in the middle of a label.")
        # Labels that start with $ or . are a vendor's or a technique's own.
        if not label.startswith(("$", ".")) and (label := header_key(label)) in LABELS:
            yield label, value.strip()
    raise TooLargeError(
        "There are more than {limit:,} records.",
        SPLIT_THE_FILE,
        code="too_many_records",
        limit=MAX_RECORDS,
    )


def _blocks(content: bytes) -> Iterator[Block]:
    """Each block as it ends. A TITLE opens one, within a link block or after the last."""
    nested: list[tuple[Block, list[str]]] = []  # with the titles of the blocks inside each
    for label, value in _records(content):
        if label == "title":
            if nested and not _is_link(nested[-1][0]):
                raise damaged(f"The block {excerpt(nested[-1][0]['title'])} has no ##END=.")
            if len(nested) == MAX_NESTING:
                raise TooLargeError(
                    "Blocks are nested more than {limit} deep.",
                    code="nested_too_deeply",
                    limit=MAX_NESTING,
                )
            if nested:
                nested[-1][1].append(value)
            nested.append(({label: value}, []))
        elif not nested:
            if label in ("datatype", "blocks"):
                # FOSS leaves out the title of the link block.
                nested.append(({"title": "", label: value}, []))
            elif label != "end":
                raise damaged("A block does not start with ##TITLE=.")
        elif label == "end":
            block, inner = nested.pop()
            _check_link(block, inner)
            yield block
        elif label in ("xydata", "xypoints") and label in nested[-1][0]:
            raise damaged(f"The block {excerpt(nested[-1][0]['title'])} has two tables of data.")
        else:
            nested[-1][0][label] = value
    for block, inner in reversed(nested):
        if not _is_link(block) or not inner:
            raise damaged(f"The block {excerpt(block['title'])} has no ##END=.")
        # One spectrum taken out of a set keeps the set's header, and is whole.
        if len(inner) > 1:
            _check_link(block, inner)


def _is_link(block: Block) -> bool:
    return "blocks" in block or block.get("datatype", "").upper() == "LINK"


def _check_link(block: Block, inner: list[str]) -> None:
    if "blocks" in block and inner and len(inner) < (declared := _number(block, "blocks")):
        raise damaged(f"The file has {len(inner)} of its {declared:g} blocks.")


def _read_block(block: Block, reading: Reading) -> Spectrum:
    x_units = block.get("xunits", "")
    unit = stated_unit(x_units)
    if "interferogram" in block.get("datatype", "").lower():
        raise interferogram()
    if unit is None and x_units and "arbitrary" not in x_units.lower():
        raise other_axis(x_units)
    points = int(_number(block, "npoints"))
    if points < 2:
        raise damaged(f"NPOINTS is {points}.")
    reading.take_spectra(1, points)

    record = block.get("xydata") or block.get("xypoints", "")
    form, _, table = record.replace("\r", "\n").partition("\n")
    if any("," in block.get(label, "") for label in ("firstx", "lastx", "firsty", "maxy")):
        table = _DECIMAL_COMMA.sub(".", table)
    axis, values = (_read_even if "++" in form else _read_pairs)(block, table, points)
    values = values * _number(block, "yfactor", 1)
    return Spectrum(
        values,
        *in_contract_unit(axis, unit),
        stated_quantity(block.get("yunits", ""), values),
        sample_id=" ".join(block["title"].split()) or None,
        measured_at=_measured_at(block),
        columns=_concentrations(block.get("concentrations", "")),
    )


def _read_even(block: Block, table: str, points: int) -> tuple[Floats, Floats]:
    axis = np.linspace(_number(block, "firstx"), _number(block, "lastx"), points)
    ordinates = decode_ordinates(table, points)
    factor = _number(block, "xfactor", 1)
    # Writers round a line's position, and some give that of the point before or after.
    slack = 2 * abs(axis[1] - axis[0]) + abs(factor)
    expected = axis[np.minimum(ordinates.starts, points - 1)]
    astray = np.abs(ordinates.abscissas * factor - expected) > slack
    if astray.any():
        line = int(astray.argmax())
        raise damaged(
            f"A line starts at {ordinates.abscissas[line] * factor:g}, "
            f"where FIRSTX and LASTX put {expected[line]:g}."
        )
    return axis, ordinates.values


def _read_pairs(block: Block, table: str, points: int) -> tuple[Floats, Floats]:
    words = table.replace(",", " ").replace(";", " ").split(maxsplit=2 * points)
    if len(words) != 2 * points:
        raise damaged(f"The pairs do not number the {points} that NPOINTS gives.")
    numbers = read_numbers(words, ".", lambda at: f"Pair {at // 2 + 1}")
    return numbers[::2] * _number(block, "xfactor", 1), numbers[1::2]


def _number(block: Block, label: str, default: float | None = None) -> float:
    text = block.get(label, "").replace(",", ".")
    if (number := parse_number(text) if text else default) is None:
        raise damaged(f"The block {excerpt(block['title'])} has no number for {label.upper()}.")
    return number


def _measured_at(block: Block) -> datetime | None:
    """A DATE with a two-digit year is not used, since writers disagree on its order."""
    date = block.get("longdate") or block.get("date", "")
    if not re.search(r"\d{4}", date):
        return None
    return stated_time(date if ":" in date else f"{date} {block.get('time', '')}")


def _concentrations(record: str) -> dict[str, str]:
    """Lab values, from the groups `(<name>, value, unit)` that follow the form `(NCU)`."""
    groups = _BETWEEN_GROUPS.split(record, 2 * MAX_OTHER_COLUMNS)
    matches = (_CONCENTRATION.match(group.strip()[:500]) for group in groups)
    return {match[1].strip(" <>"): match[2].replace(",", ".") for match in matches if match}
