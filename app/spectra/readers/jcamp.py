"""JCAMP-DX: blocks of `##LABEL= value` records, alone, linked or one after another."""

import re
from collections.abc import Iterator

import numpy as np

from app.errors import InvalidInputError, TooLargeError, excerpt
from app.spectra.readers.captions import in_contract_unit, stated_quantity, stated_unit
from app.spectra.readers.faults import damaged, not_a_spectrum
from app.spectra.readers.jcamp_values import decode_ordinates
from app.spectra.readers.limits import (
    MAX_LINE_LENGTH,
    MAX_OTHER_COLUMNS,
    MAX_SPECTRA,
    SPLIT_THE_FILE,
    Allowance,
)
from app.spectra.readers.tables.cells import read_numbers
from app.spectra.readers.tables.fields import zoned_time
from app.spectra.spectrum import Floats, Spectrum
from app.text.headers import header_key
from app.text.numbers import parse_number

MAX_NESTING = 8
MAX_RECORDS = 50 * MAX_SPECTRA
LABELS = {
    *("title", "end", "datatype", "blocks", "longdate", "concentrations"),
    *("xunits", "yunits", "xfactor", "yfactor", "firstx", "lastx", "firsty", "maxy", "npoints"),
    *("xydata", "xypoints", "ntuples"),
}

_RECORD_START = re.compile(rb"(?:\A(?:\xef\xbb\xbf)?|[\r\n])[ \t]*##")
_COMMENT = re.compile(r"\$\$[^\r\n]*")
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
_CONCENTRATION = re.compile(
    r"\(?(<[^>]+>|[^,]+), *(-?\d+(?:[.,]\d+)?(?:[Ee][+-]?\d+)?) *(?:[,)]|$)"
)

Block = dict[str, str]


def read_jcamp(content: bytes, allowance: Allowance) -> list[Spectrum]:
    spectra = []
    for block in _blocks(content):
        if "ntuples" in block:
            raise InvalidInputError(
                "The file holds its data as NTUPLES.", "Export each spectrum as XYDATA."
            )
        if "xydata" in block or "xypoints" in block:
            spectra.append(_read_block(block, allowance))
    if not spectra:
        raise not_a_spectrum("only peak tables, structures or notes")
    return spectra


def _records(content: bytes) -> Iterator[tuple[str, str]]:
    """Those of LABELS, which are compared without case, spaces or punctuation."""
    match = _RECORD_START.search(content)
    for _ in range(MAX_RECORDS):
        if match is None:
            return
        start, match = match.end(), _RECORD_START.search(content, match.end())
        end = match.start() if match else len(content)
        if end - start > 2 * MAX_LINE_LENGTH:
            raise TooLargeError(f"A record is longer than {2 * MAX_LINE_LENGTH:,} bytes.")
        record = content[start:end].decode("utf-8", "backslashreplace")
        label, equals, value = _COMMENT.sub("", record).partition("=")
        if match is None and not equals and header_key(label) != "end":
            raise damaged("The file stops in the middle of a label.")
        # Labels that start with $ or . are a vendor's or a technique's own.
        if not label.startswith(("$", ".")) and (label := header_key(label)) in LABELS:
            yield label, value.strip()
    raise TooLargeError(f"There are more than {MAX_RECORDS:,} records.", SPLIT_THE_FILE)


def _blocks(content: bytes) -> Iterator[Block]:
    """Each block as it ends. A TITLE opens one, within a link block or after the last."""
    nested: list[tuple[Block, list[str]]] = []  # with the titles of the blocks inside each
    for label, value in _records(content):
        if label == "title":
            if nested and not _is_link(nested[-1][0]):
                raise damaged(f"The block {excerpt(nested[-1][0]['title'])} has no ##END=.")
            if len(nested) == MAX_NESTING:
                raise TooLargeError(f"Blocks are nested more than {MAX_NESTING} deep.")
            if nested:
                nested[-1][1].append(value)
            nested.append(({label: value}, []))
        elif not nested:
            if label != "end":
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


def _read_block(block: Block, allowance: Allowance) -> Spectrum:
    x_units = block.get("xunits", "")
    unit = stated_unit(x_units)
    if "interferogram" in block.get("datatype", "").lower():
        raise not_a_spectrum("an interferogram")
    if unit is None and x_units and "arbitrary" not in x_units.lower():
        raise not_a_spectrum(f"values over {excerpt(x_units)}")
    points = int(_number(block, "npoints"))
    if points < 2:
        raise damaged(f"NPOINTS is {points}.")
    allowance.take_spectra(1, points)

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
        measured_at=zoned_time(block.get("longdate", "")),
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


def _concentrations(record: str) -> dict[str, str]:
    """Lab values, from lines of `(<name>, value, unit)` under the form `(NCU)`."""
    lines = record.splitlines()[1:MAX_OTHER_COLUMNS]
    matches = (_CONCENTRATION.match(line.strip()) for line in lines)
    return {match[1].strip(" <>"): match[2].replace(",", ".") for match in matches if match}
